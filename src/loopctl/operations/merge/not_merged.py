"""Why a merge did not land."""

from enum import StrEnum

from loopctl.errors import LoopctlError


class Why(StrEnum):
    """The values are printed in JSON, as the error's `kind`."""

    REFUSED = "not_mergeable"
    CONFLICT = "conflict"
    VERIFY_FAILED = "verify_failed"
    IN_THE_WAY = "uncommitted_changes"
    BASE_KEPT_MOVING = "base_moved"


class NotMergedError(LoopctlError):
    """The base is as it was."""

    def __init__(self, why: Why, message: str, hint: str) -> None:
        super().__init__(message, hint)
        self.kind = why
