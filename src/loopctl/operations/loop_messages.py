"""What `tell`, `resume -m` and `status` share: a loop's own messages, and the question that a new one answers."""

from loopctl.loops.checkpoint_note import discard_note
from loopctl.loops.messages import Messages, discard_messages, read_messages
from loopctl.loops.model import Loop, Standing, Stop
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository


def messages_of(repo: Repository, loop: Loop | None, record: Record) -> Messages:
    """Return the loop's messages, which those of an ended loop with the same name are not."""
    if not record.key or (loop and record.is_of_earlier_loop(loop)):
        return Messages()
    return read_messages(repo, record.key)


def forget_earlier_loop(loop: Loop, record: Record) -> None:
    """Start afresh if `loop` has taken the name of an ended one. The caller holds the loop's write lock."""
    if record.is_of_earlier_loop(loop):
        discard_messages(loop.repo, record.key)
        discard_note(loop.repo, record.key)
        record.forget_earlier_loop(loop)


def open_question(loop: Loop, record: Record) -> str:
    """Return what the agent is blocked on, if it is blocked."""
    stop = record.progress.stop
    if stop is Stop.BLOCKED and loop.standing in (Standing.ACTIVE, Standing.BLOCKED):
        return record.progress.reason
    # A task session calls a stall blocked too, for want of another word.
    if loop.standing is Standing.BLOCKED and stop is not Stop.STALLED:
        return loop.reason
    return ""
