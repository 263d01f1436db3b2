"""What `status` says of one loop, of troubled worktrees and of failed hooks, in words and in JSON."""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from loopctl.cli import output
from loopctl.cli.render.findings import findings_in_brief, findings_json
from loopctl.cli.render.messages import message_lines, messages_json
from loopctl.cli.render.situation import next_command, why
from loopctl.cli.render.wrapping import hanging, terminal_width
from loopctl.loops.history.findings import Finding, Kind
from loopctl.loops.model import Loop
from loopctl.loops.record.holder import LoopctlHolder
from loopctl.loops.record.parts import Grants
from loopctl.operations.situation import Cause, State
from loopctl.operations.status import LoopStatus, RemoteCopy, TroubledWorktree
from loopctl.repository import Repository
from loopctl.system.printable import argument, moment_text
from loopctl.system.process_identity import is_alive, pid_of

if TYPE_CHECKING:
    from loopctl.operations.review import Review

_PROSE = ("Why", "Warnings")


def loop_json(repo: Repository, status: LoopStatus, review: "Review | None" = None) -> dict[str, Any]:
    entry = status.entry
    record, loop = entry.record, entry.loop
    keys = {
        "id": entry.id,
        "format": record.seen.format,
        "state": status.situation.state,
        "status": loop.status if loop else None,
        "why": _reasons(status),
        "waiting_until": status.situation.until,
        "progress": record.seen.progress_text,
        "tokens": status.tokens,
        "cost": round(record.progress.cost, 6),
        "last_checkpoint": status.last_checkpoint,
        "next": next_command(entry, status.situation),
        "agent": _agent(status) or None,
        "agent_at_work": record.agent_at_work or None,
        "fallback": None if record.grants.fallback is None else list(record.grants.fallback),
        "max_usage": record.grants.max_usage or None,
        "worktree": entry.worktree,
        "branch": entry.branch or None,
        "state_file": os.path.join(repo.root, record.seen.state_file),
        "pr_url": _pull_request(status) or None,
        "verify": record.grants.verify or None,
        "step_verify": dict(record.grants.step_verify),
        "warnings": _warnings(loop) if loop else [],
        "findings": findings_json(status.findings),
        "remote": _remote_copy_json(status.remote_copy),
        **messages_json(repo, entry),
    }
    if review is None:
        return keys
    from loopctl.cli.render.review import review_json  # The table of all loops is spared these imports.

    return keys | review_json(review)


def _remote_copy_json(copy: RemoteCopy | None) -> dict[str, Any] | None:
    if copy is None:
        return None
    return {"id": copy.id or None, "sent_at": copy.sent_at, "problem": copy.problem or None}


def worktree_json(worktree: TroubledWorktree, working_directory: str) -> dict[str, str]:
    if worktree.damage is None:
        return {"path": worktree.path, "state": "orphaned", "why": "no loop uses it", "next": "loopctl clean"}
    shortest_path = min(os.path.relpath(worktree.path, working_directory), worktree.path, key=len)
    recover = f"loopctl recover {argument(shortest_path)}"
    return {"path": worktree.path, "state": "damaged", "why": worktree.damage, "next": recover}


def show_details(repo: Repository, status: LoopStatus, review: "Review") -> None:
    from loopctl.cli.render.review import review_lines, verdict_text  # The table is spared these imports.

    entry = status.entry
    record = entry.record
    fields = {
        "Loop": entry.id,
        "State": status.situation.state,
        "Why": _reasons_with_time(status),
        "Warnings": _warnings_in_brief(status, review.findings),
        "Progress": progress_text(status),
        "Review": verdict_text(review.verdict) if review.verdict else _review_to_come(record.grants),
        "Tokens": f"{status.tokens:,}" if status.tokens else "",
        "Cost": cost_text(status) if record.progress.cost else "",
        "Checkpoint": saved_text(status),
        "Sent": sent_text(status) if status.remote_copy else "",
        "Agent": _agent(status),
        "Fallback": ", ".join(record.grants.fallback or ()),
        "Max usage": f"{record.grants.max_usage * 100:g}%" if record.grants.max_usage else "",
        "Worktree": repo.shown(entry.worktree),
        "Branch": entry.branch,
        "Base": review.base if entry.branch else "",
        "Plan": record.grants.plan_file,
        "State file": repo.shown(os.path.join(repo.root, record.seen.state_file)),
        "PR": _pull_request(status),
        "Verify": record.grants.verify,
    }
    for step_name, command in record.grants.step_verify.items():
        fields[f"Verify {step_name.replace(':', ' ')}"] = command
    width = terminal_width()
    for label, value in fields.items():
        if value:
            # A path or a command stays in one piece, so that it can be copied.
            output.say(*hanging(_label(label), value, width if label in _PROSE else sys.maxsize))
    output.say(*review_lines(review, entry.id, width))
    output.say(*message_lines(repo, entry, width))
    if entry.loop:
        output.warn(*_warnings(entry.loop))
    output.say("", _label("Next") + next_command(entry, status.situation))


def _review_to_come(grants: Grants) -> str:
    if not grants.reviews:
        return ""
    return f"none yet; {grants.reviewer or 'a fresh conversation'} does it after the last task"


def _label(name: str) -> str:
    return f"{name + ':':11} "


def _warnings(loop: Loop) -> list[str]:
    return [warning for warning in (*loop.warnings, loop.gate_warning) if warning]


def show_worktree(repo: Repository, worktree: TroubledWorktree, working_directory: str) -> None:
    words = worktree_json(worktree, working_directory)
    output.say("", f"{repo.shown(worktree.path)} is {words['state']}: {words['why']}", f"  {words['next']}")


def show_hook_failures(failures: list[str]) -> None:
    if failures:
        output.say("", f"Hook failures in the last day: {len(failures)}. The latest: {failures[-1]}")
        output.say("  loopctl doctor")


def show_older_hooks(agent_names: list[str]) -> None:
    if agent_names:
        output.say("", f"The hooks for {', '.join(agent_names)} don't save before prompts and commands. To add that:")
        output.say("  loopctl install-hooks")


def why_text(status: LoopStatus) -> str:
    reasons, warnings = _reasons_with_time(status), _warnings_in_brief(status, status.findings)
    if reasons and warnings:
        return f"{reasons} ({warnings})"
    return reasons or warnings


def _warnings_in_brief(status: LoopStatus, findings: Sequence[Finding]) -> str:
    """Uncommitted work is no news while an agent is at work, and of a loop that is done the reasons name it."""
    work = status.situation.work
    if status.situation.state is State.RUNNING or (work and work.has_uncommitted):
        findings = [finding for finding in findings if finding.kind is not Kind.UNCOMMITTED]
    return "; ".join([*_agent_left_running(status), *_not_published(status), *findings_in_brief(findings)])


def _not_published(status: LoopStatus) -> list[str]:
    copy = status.remote_copy
    if copy is None or not copy.problem or copy.problem in status.situation.detail:
        return []
    return [f"not sent to the remote: {copy.problem}"]


def _agent_left_running(status: LoopStatus) -> list[str]:
    holder = status.entry.record.holder
    if status.situation.cause is Cause.DRIVER_DIED and isinstance(holder, LoopctlHolder) and is_alive(holder.child):
        return [f"its agent is still running, as pid {pid_of(holder.child)}"]
    return []


def _reasons_with_time(status: LoopStatus) -> str:
    until = status.situation.until
    if not until:
        return _reasons(status)
    return f"until {moment_text(until)}: {_reasons(status)}"


def progress_text(status: LoopStatus) -> str:
    return status.entry.record.seen.progress_text or "-"


def cost_text(status: LoopStatus) -> str:
    cost = status.entry.record.progress.cost
    return f"${cost:.2f}" if cost else "-"


def saved_text(status: LoopStatus) -> str:
    return output.ago(status.last_checkpoint) if status.last_checkpoint else "never"


def sent_text(status: LoopStatus) -> str:
    copy = status.remote_copy
    return output.ago(copy.sent_at) if copy and copy.sent_at else "never"


def _reasons(status: LoopStatus) -> str:
    reasons = [why(status.entry, status.situation)]
    if status.lacks_worktree:
        reasons.append("its worktree is missing")
    if status.lacks_documents:
        reasons.append("its session directory is missing")
    return "; ".join(reason for reason in reasons if reason)


def _agent(status: LoopStatus) -> str:
    grants = status.entry.record.grants
    return grants.agent_command or grants.agent


def _pull_request(status: LoopStatus) -> str:
    return status.entry.loop.pull_request if status.entry.loop else ""
