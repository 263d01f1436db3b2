"""The words for why a loop has not begun. Its log, its record and `status` share them."""

from loopctl.loops.predecessor import Fate, Predecessor
from loopctl.system.printable import argument

_WORDS = {
    Fate.DONE: "is done",
    Fate.QUEUED: "is queued",
    Fate.NEEDS_PERSON: "needs you",
    Fate.INTERRUPTED: "is interrupted",
    Fate.UNREADABLE: "can't be read",
    Fate.FAILED: "failed",
    Fate.CANCELLED: "was cancelled",
    Fate.REMOVED: "was removed unfinished",
    Fate.ELSEWHERE: "is another machine's",
}


def why_it_waits(predecessor: Predecessor) -> str:
    """Return words that follow "it" or a loop's ID."""
    fate = predecessor.fate
    if fate is Fate.RUNNING:
        return f"waits for {predecessor.id}"
    verb = "comes after" if fate is Fate.DONE or fate.ends_the_wait else "waits for"
    subject = f"and {predecessor.held_up_by} before that" if predecessor.held_up_by else "which"
    reason = f"{verb} {predecessor.id}, {subject} {_WORDS[fate]}"
    if fate is Fate.REMOVED:
        return f"{reason}; --force begins it all the same"
    if fate.ends_the_wait:
        culprit = argument(predecessor.held_up_by or predecessor.id)
        return f"{reason}; resume {culprit} and then this loop, or begin all the same with --force"
    return reason
