"""The reasons in a loop's record that tell of the remote. They are stored, so their words can't change."""

HANDED_OFF = "handed off to the remote"
"""The loop is paused here, and queued for every other machine."""

REMOTE_WENT_BACK = "the remote's copy went back to an older one"

_TAKEN_OVER = "taken over by"
_AWAITS_REMOTE = "paused until the remote answers"


def taken_over_by(machine: str) -> str:
    return f"{_TAKEN_OVER} {machine or 'another machine'}"


def awaiting_remote(cause: str) -> str:
    return f"{_AWAITS_REMOTE}: {cause}"


def says_loop_has_left(reason: str) -> bool:
    return reason.startswith((HANDED_OFF, _TAKEN_OVER))


def says_loop_awaits_remote(reason: str) -> bool:
    return reason.startswith(_AWAITS_REMOTE)
