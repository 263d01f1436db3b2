"""`loopctl handoff`."""

import os
from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository, working_directory
from loopctl.cli.loop_argument import choose_loop, complete_id
from loopctl.cli.render.handoff import handoff_json, show_handoff
from loopctl.loops.discovery import LoopEntry, find_loops
from loopctl.operations.remote.handoff import hand_off_loop
from loopctl.operations.remote.worktree_handoff import hand_off_worktree
from loopctl.remote.address import require_remote
from loopctl.repository import Repository
from loopctl.worktrees.diagnose.branches import holder_of

EXAMPLES = ("loopctl handoff", "loopctl handoff dark-mode", "loopctl handoff my-branch")


def command(
    target: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID|PATH|BRANCH]", help="A loop, or a worktree that has none.", autocompletion=complete_id
        ),
    ] = None,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Stop a loop, publish it and release it, for another machine to take up."""
    repo, config = open_repository()
    remote = require_remote(repo, config)
    chosen = _choose(repo, target)
    if isinstance(chosen, LoopEntry):
        handed_off = hand_off_loop(repo, config, remote, chosen, dry_run=dry_run)
    else:
        handed_off = hand_off_worktree(repo, config, remote, chosen, dry_run=dry_run)
    if as_json:
        output.emit_json({**handoff_json(handed_off), "dry_run": dry_run})
    else:
        show_handoff(remote, handed_off, dry_run=dry_run)


def _choose(repo: Repository, target: str | None) -> LoopEntry | str:
    """Return a loop, or the path of a worktree that no loop uses."""
    entries = find_loops(repo)
    if any(entry.id == target for entry in entries):
        return choose_loop(repo, target, entries)
    worktree = _worktree_meant(repo, target, entries)
    if not worktree:
        return choose_loop(repo, target, entries)
    its_loops = [entry for entry in entries if entry.worktree == worktree and entry.loop]
    if worktree == repo.root:
        its_loops = [entry for entry in its_loops if not entry.finished]
    return choose_loop(repo, None, its_loops) if its_loops else worktree


def _worktree_meant(repo: Repository, target: str | None, entries: list[LoopEntry]) -> str:
    if target is None:
        stands_in_main_checkout = repo.checkout in (None, repo.root)
        has_unfinished_loop = any(entry.loop and not entry.finished for entry in entries)
        return "" if stands_in_main_checkout and has_unfinished_loop else repo.checkout or ""
    path = repo.resolve(os.path.join(working_directory(), target))
    return path if target and path in repo.checkouts() else holder_of(repo, target)
