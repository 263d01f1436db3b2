"""`loopctl status`."""

import os
from typing import Any

from loopctl.checkpoints.history import newest_times
from loopctl.cli import output
from loopctl.cli.common import JsonFlag, open_repository, working_directory
from loopctl.cli.loop_argument import LoopId, choose_loop
from loopctl.cli.render.status import print_details, print_table
from loopctl.driver.liveness import Drivers
from loopctl.hooks.failure_log import recent_failures
from loopctl.loops.discovery import Entry, find_loops
from loopctl.operations.orphaned_worktrees import orphaned_worktrees
from loopctl.operations.status import situation_of
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose.diagnose import damaged_worktrees

EXAMPLES = ("loopctl status", "loopctl status dark-mode", "loopctl status --json")


def command(loop_id: LoopId = None, as_json: JsonFlag = False) -> None:
    """Show every loop, or one in detail: where it is, why it stopped, and what to type next."""
    repo, _ = open_repository()
    entries = find_loops(repo)
    drivers, saved = Drivers(repo), newest_times(repo)
    shown = entries if loop_id is None else [choose_loop(repo, loop_id, entries)]
    loops = [_described(repo, entry, drivers, saved) for entry in shown]
    worktrees = _troubled_worktrees(repo, entries) if loop_id is None else []
    failures = recent_failures(repo)
    if as_json:
        output.emit_json({"loops": loops, "worktrees": worktrees, "hook_failures": failures})
        return
    if loop_id is not None:
        print_details(repo, loops[0])
    elif loops:
        print_table(loops)
    else:
        output.say("No loop session found. Begin one with `loopctl start`.")
    for worktree in worktrees:
        output.say(
            "", f"{repo.shown(worktree['path'])} is {worktree['state']}: {worktree['why']}", f"  {worktree['next']}"
        )
    if failures:
        output.say(
            "", f"Hook failures in the last day: {len(failures)}. The latest: {failures[-1]}", "  loopctl doctor"
        )


def _described(repo: Repository, entry: Entry, drivers: Drivers, saved: dict[str, float]) -> dict[str, Any]:
    situation, record, loop = situation_of(repo, entry, drivers), entry.record, entry.loop
    lost = []
    if not entry.finished and loop:
        folders = {"worktree": entry.worktree, "session directory": loop.documents and loop.documents.folder}
        lost = [f"its {name} is missing" for name, path in folders.items() if path and not os.path.isdir(path)]
    return {
        "id": entry.id,
        "format": record.format,
        "state": situation.state,
        "status": loop.status if loop else None,
        "why": "; ".join(filter(None, (situation.why, *lost))),
        "waiting_until": situation.until,
        "progress": record.progress,
        "tokens": max(record.tokens, loop.tokens if loop else 0),
        "cost": round(record.cost, 6),
        "last_checkpoint": saved.get(entry.worktree),
        "next": situation.next_command,
        "agent": record.agent_command or record.agent or None,
        "worktree": entry.worktree,
        "branch": entry.branch or None,
        "state_file": os.path.join(repo.root, record.state),
        "pr_url": (loop and loop.pull_request) or None,
        "verify": record.verify or None,
        "step_verify": record.step_verify,
        "warnings": loop.warnings if loop else [],
    }


def _troubled_worktrees(repo: Repository, entries: list[Entry]) -> list[dict[str, str]]:
    damaged = {found.path: found.summary for found in damaged_worktrees(repo)}
    orphaned = [path for path in orphaned_worktrees(repo, entries) if path not in damaged]
    return [
        *(
            {"path": path, "state": "damaged", "why": why, "next": f"loopctl recover {argument(_typed(path))}"}
            for path, why in damaged.items()
        ),
        *({"path": path, "state": "orphaned", "why": "no loop uses it", "next": "loopctl clean"} for path in orphaned),
    ]


def _typed(path: str) -> str:
    """The shorter way to name it from here."""
    return min(os.path.relpath(path, working_directory()), path, key=len)
