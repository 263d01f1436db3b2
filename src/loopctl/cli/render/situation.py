"""The words for why a loop stands where it does, and the command to type next."""

from typing import assert_never

from loopctl.loops.discovery import LoopEntry
from loopctl.operations.situation import Cause, NextMove, Situation, Work
from loopctl.system.printable import argument

_SHORT_ID = 10
_COMMANDS = {
    NextMove.FOLLOW: "loopctl logs {id} -f",
    NextMove.RESUME: "loopctl resume {id}",
    NextMove.ANSWER: "loopctl resume {id} -m ANSWER",
    NextMove.APPROVE: "loopctl resume {id} --approve",
    NextMove.REOPEN: "loopctl resume {id} --reopen",
    NextMove.FORCE: "loopctl resume {id} --force",
    NextMove.GIVE_VERIFY: "loopctl resume {id} --verify CMD",
    NextMove.GIVE_VERIFY_AND_FORCE: "loopctl resume {id} --verify CMD --force",
    NextMove.RESUME_EARLIER: "loopctl resume {earlier}",
    NextMove.BRING_WORK_IN: "loopctl resume {id} -m 'Bring in your work from {commit}'",
    NextMove.MERGE: "loopctl merge {id}",
    NextMove.MERGE_INTO: "loopctl merge {id} --into BRANCH",
    NextMove.PUBLISH: "loopctl pr {id}",
    NextMove.VIEW_PULL_REQUEST: "gh pr view {url}",
    NextMove.CLEAN: "loopctl clean {id}",
    NextMove.ASK_REMOTE: "loopctl status --remote",
    NextMove.UPGRADE: "upgrade loopctl",
}


def next_command(entry: LoopEntry, situation: Situation) -> str:
    work = situation.work or Work(base="")
    return _COMMANDS[situation.next_move].format(
        id=argument(entry.id),
        earlier=argument(situation.earlier_loop),
        url=argument(work.pull_request),
        commit=work.commit_elsewhere[:_SHORT_ID],
    )


def why(entry: LoopEntry, situation: Situation) -> str:
    match situation.cause:
        case Cause.STATED:
            return situation.detail
        case Cause.DRIVEN:
            return _driven_by(entry, situation)
        case Cause.ASKS_IN_CONVERSATION:
            return f"answer in {situation.driver}: {situation.detail}"
        case Cause.ERROR_IN_CONVERSATION:
            return f"go on in {situation.driver}, which met an error: {situation.detail}"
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
        case Cause.FINISHED:
            assert situation.work
            return "; ".join(part for part in (situation.detail, *_where_work_stands(situation.work)) if part)
        case _:
            assert_never(situation.cause)


def _driven_by(entry: LoopEntry, situation: Situation) -> str:
    record = entry.record
    is_other_agent = record.is_held and record.grants.agent and record.agent_at_work != record.grants.agent
    return f"driven by {situation.driver}" + (f", with {record.agent_at_work} at work" if is_other_agent else "")


def _where_work_stands(work: Work) -> list[str]:
    if work.is_in_mid_merge:
        return ["a merge is under way, or was cut off"]
    uncommitted = ["work is left uncommitted"] if work.has_uncommitted else []
    if work.has_unlanded_commits:
        return [_where_commits_wait(work), *uncommitted]
    if uncommitted:
        return uncommitted
    return [f"merged into {work.base}" if work.made_commits else "nothing to merge"]


def _where_commits_wait(work: Work) -> str:
    if work.pull_request and work.is_pushed:
        return f"in a pull request, and not in {work.base} yet"
    if work.pull_request:
        return f"its last commits are not pushed to {work.pull_request}"
    if work.wants_pull_request:
        return "it has no pull request yet"
    if work.missing_base:
        return f"not merged yet, and there is no local branch {work.missing_base} for it"
    return f"not in {work.base} yet"
