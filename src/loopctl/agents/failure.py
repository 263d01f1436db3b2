"""Name the ways in which a turn can fail. Each calls for a different answer from the driver."""

from enum import StrEnum


class Failure(StrEnum):
    USAGE_LIMIT = "usage limit"
    CONTEXT = "context exhausted"
    SERVER = "server error"
    CRASH = "agent crashed"
    ACCOUNT = "authentication or billing failed"
    LOST_CONVERSATION = "conversation not found"
    REFUSED = "agent refused to start"
    """The cause is a bad flag or an untrusted folder, so trying again can't help."""
    FAILED_TURN = "turn failed"
    """It counts against the step, like a turn without the promise."""


def failure_for_status(status: float) -> Failure | None:
    """Say what an HTTP status from a model's API means."""
    if status == 429:
        return Failure.USAGE_LIMIT
    if status in (401, 402, 403):
        return Failure.ACCOUNT
    if status == 413:
        return Failure.CONTEXT
    if status == 404:  # The model doesn't exist.
        return Failure.REFUSED
    if status in (408, 499) or 500 <= status < 600:
        return Failure.SERVER
    return None
