"""The words for why a loop stands where it does, and the command to type next."""

from typing import assert_never

from loopctl.loops.discovery import LoopEntry
from loopctl.operations.situation import Cause, NextMove, Situation
from loopctl.system.printable import argument

_COMMANDS = {
    NextMove.FOLLOW: "loopctl logs {id} -f",
    NextMove.RESUME: "loopctl resume {id}",
    NextMove.APPROVE: "loopctl resume {id} --approve",
    NextMove.REOPEN: "loopctl resume {id} --reopen",
    NextMove.FORCE: "loopctl resume {id} --force",
    NextMove.GIVE_VERIFY: "loopctl resume {id} --verify CMD",
    NextMove.GIVE_VERIFY_AND_FORCE: "loopctl resume {id} --verify CMD --force",
    NextMove.CLEAN: "loopctl clean {id}",
    NextMove.UPGRADE: "upgrade loopctl",
}


def next_command(entry: LoopEntry, situation: Situation) -> str:
    return _COMMANDS[situation.next_move].format(id=argument(entry.id))


def why(entry: LoopEntry, situation: Situation) -> str:
    match situation.cause:
        case Cause.STATED:
            return situation.detail
        case Cause.DRIVEN:
            return f"driven by {situation.driver}"
        case Cause.ASKS_IN_CONVERSATION:
            return f"answer in {situation.driver}: {situation.detail}"
        case Cause.DRIVER_DIED:
            return "its driver died"
        case Cause.CONVERSATION_ENDED:
            return f"its conversation ended: {situation.detail or 'the agent died'}"
        case Cause.PROCESS_UNKNOWN:
            return "handed to a conversation whose process is unknown"
        case Cause.NO_DRIVER:
            return "no driver found"
        case Cause.STATE_CORRUPT:
            assert entry.state_problem
            line = f"line {entry.state_problem.line}: " if entry.state_problem.line else ""
            return f"{entry.record.seen.state_file}: {line}{entry.state_problem.problem}"
        case Cause.STATE_VANISHED:
            return "outcome unknown: its state file has vanished"
        case Cause.STATE_OVERWRITTEN:
            return "outcome unknown: its state file was overwritten by another loop"
        case Cause.RECORD_DAMAGED:
            assert entry.record_problem
            return f"loopctl's record of it {entry.record_problem.problem}; there is a good copy"
        case Cause.RECORD_LOST:
            assert entry.record_problem
            return f"loopctl's record of it, which held its verify command, {entry.record_problem.problem}"
        case Cause.LATER_FORMAT:
            return f"a later loopctl began it, in the format `{entry.record.seen.format}`"
        case _:
            assert_never(situation.cause)
