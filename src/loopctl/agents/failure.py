"""Name the ways in which a turn can fail. Each calls for a different answer from the driver."""

from enum import StrEnum
from typing import NamedTuple


class Failure(StrEnum):
    USAGE_LIMIT = "usage limit"
    MAX_USAGE = "usage passed --max-usage"
    """loopctl itself ended the turn."""
    CONTEXT = "context exhausted"
    SERVER = "server error"
    BUSY = "service busy"
    """It turns requests away for a short while, and names no time to come back."""
    CRASH = "agent crashed"
    ACCOUNT = "authentication or billing failed"
    NO_LOGIN = "not logged in"
    """The agent found no credentials, which may be there at the next try: under cron a Keychain can be locked."""
    LOST_CONVERSATION = "conversation not found"
    BAD_CONVERSATION = "conversation rejected"
    """The service refuses something in this conversation, and will for as long as it lasts."""
    REFUSED = "agent refused to start"
    """The cause is a bad flag, a model that isn't on offer or an untrusted folder, so trying again can't help."""
    FAILED_TURN = "turn failed"
    """It counts against the step, like a turn without the promise."""


class Outcome(NamedTuple):
    """How a turn ended. One with no failure is a success."""

    failure: Failure | None = None
    detail: str = ""
    resets_at: float | None = None


def failure_for_status(status: float) -> Failure | None:
    """Say what an HTTP status from a model's API means, when the error's words say no more."""
    if status == 429:
        return Failure.BUSY
    if status in (401, 402, 403):
        return Failure.ACCOUNT
    if status == 413:
        return Failure.CONTEXT
    if status == 404:  # The model doesn't exist.
        return Failure.REFUSED
    if status in (408, 499) or 500 <= status < 600:
        return Failure.SERVER
    return None
