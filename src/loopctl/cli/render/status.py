"""What `status` says of one loop, of troubled worktrees and of failed hooks, in words and in JSON."""

import os
import time
from typing import Any

from loopctl.cli import output
from loopctl.cli.render.situation import next_command, why
from loopctl.loops.model import Loop
from loopctl.operations.status import LoopStatus, TroubledWorktree
from loopctl.repository import Repository
from loopctl.system.printable import argument

_DAY_SECONDS = 86400


def loop_json(repo: Repository, status: LoopStatus) -> dict[str, Any]:
    entry = status.entry
    record, loop = entry.record, entry.loop
    return {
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
        "worktree": entry.worktree,
        "branch": entry.branch or None,
        "state_file": os.path.join(repo.root, record.seen.state_file),
        "pr_url": _pull_request(status) or None,
        "verify": record.grants.verify or None,
        "step_verify": dict(record.grants.step_verify),
        "warnings": _warnings(loop) if loop else [],
    }


def worktree_json(worktree: TroubledWorktree, working_directory: str) -> dict[str, str]:
    if worktree.damage is None:
        return {"path": worktree.path, "state": "orphaned", "why": "no loop uses it", "next": "loopctl clean"}
    shortest_path = min(os.path.relpath(worktree.path, working_directory), worktree.path, key=len)
    recover = f"loopctl recover {argument(shortest_path)}"
    return {"path": worktree.path, "state": "damaged", "why": worktree.damage, "next": recover}


def show_details(repo: Repository, status: LoopStatus) -> None:
    entry = status.entry
    record = entry.record
    fields = {
        "Loop": f"{entry.id} ({record.seen.format})",
        "State": _state_with_files_word(status),
        "Why": why_text(status),
        "Progress": progress_text(status),
        "Tokens": f"{status.tokens:,}",
        "Cost": cost_text(status),
        "Checkpoint": saved_text(status),
        "Agent": _agent(status),
        "Worktree": repo.shown(entry.worktree),
        "Branch": entry.branch,
        "Plan": record.grants.plan_file,
        "State file": repo.shown(os.path.join(repo.root, record.seen.state_file)),
        "PR": _pull_request(status),
        "Verify": record.grants.verify,
    }
    for step_name, command in record.grants.step_verify.items():
        fields[f"Verify {step_name}"] = command
    fields["Next"] = next_command(entry, status.situation)
    for label, value in fields.items():
        if value:
            output.say(f"{label + ':':11} {value}")
    if entry.loop:
        output.warn(*_warnings(entry.loop))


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
    until = status.situation.until
    if not until:
        return _reasons(status)
    time_format = "%H:%M" if until - time.time() < _DAY_SECONDS else "%a %H:%M"
    return f"until {time.strftime(time_format, time.localtime(until))}: {_reasons(status)}"


def progress_text(status: LoopStatus) -> str:
    return status.entry.record.seen.progress_text or "-"


def cost_text(status: LoopStatus) -> str:
    cost = status.entry.record.progress.cost
    return f"${cost:.2f}" if cost else "-"


def saved_text(status: LoopStatus) -> str:
    return output.ago(status.last_checkpoint) if status.last_checkpoint else "never"


def _reasons(status: LoopStatus) -> str:
    reasons = [why(status.entry, status.situation)]
    if status.lacks_worktree:
        reasons.append("its worktree is missing")
    if status.lacks_documents:
        reasons.append("its session directory is missing")
    return "; ".join(reason for reason in reasons if reason)


def _state_with_files_word(status: LoopStatus) -> str:
    state, loop = status.situation.state, status.entry.loop
    if loop and loop.status != state:
        return f"{state} (the file says {loop.status})"
    return state


def _agent(status: LoopStatus) -> str:
    grants = status.entry.record.grants
    return grants.agent_command or grants.agent


def _pull_request(status: LoopStatus) -> str:
    return status.entry.loop.pull_request if status.entry.loop else ""
