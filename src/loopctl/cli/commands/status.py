"""`loopctl status`."""

from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.common import JsonFlag, open_repository, working_directory
from loopctl.cli.loop_argument import LoopId, choose_loop
from loopctl.cli.render.stale_lock import warn_of_stale_lock
from loopctl.cli.render.status import (
    loop_json,
    show_details,
    show_hook_failures,
    show_older_hooks,
    show_worktree,
    worktree_json,
)
from loopctl.cli.render.status_table import show_table
from loopctl.errors import UsageError
from loopctl.hooks.failure_log import recent_failures
from loopctl.install.older_hooks import agents_with_older_hooks
from loopctl.loops.discovery import find_loops
from loopctl.operations.status import loop_statuses, troubled_worktrees
from loopctl.remote.address import has_remote, require_remote

EXAMPLES = (
    "loopctl status",
    "loopctl status dark-mode",
    "loopctl status --watch",
    "loopctl status --remote",
    "loopctl status --json",
)


def command(
    loop_id: LoopId = None,
    watch: Annotated[
        bool, typer.Option("-w", "--watch", help="Keep it up to date, until q or Ctrl-C. A pipe gets each change.")
    ] = False,
    of_remote: Annotated[bool, typer.Option("--remote", help="List the remote's loops, and who holds them.")] = False,
    as_json: JsonFlag = False,
) -> int:
    """Show every loop, or one in detail: where it is, why it stopped, and what to type next."""
    if watch and as_json:
        raise UsageError("--watch and --json can't be used together", "Run `loopctl status --json` at intervals.")
    if watch and of_remote:
        raise UsageError("--watch and --remote can't be used together", "Run `loopctl status --remote` at intervals.")
    if watch:
        return _watch(loop_id)
    if of_remote:
        _show_remote(loop_id, as_json=as_json)
    else:
        _show_once(loop_id, as_json=as_json)
    return 0


def _show_remote(loop_id: str | None, *, as_json: bool) -> None:
    from loopctl.cli.render.remote import cards_json, show_cards  # The plain table is spared these imports.
    from loopctl.operations.remote.choose import list_remote

    repo, config = open_repository()
    remote = require_remote(repo, config)
    cards = list_remote(repo, remote, loop_id)
    if as_json:
        output.emit_json(cards_json(remote, cards))
    else:
        show_cards(remote, cards)


def _watch(loop_id: str | None) -> int:
    # rich is slow to import, and the plain table does without it.
    from loopctl.cli.watch import watch
    from loopctl.operations.watch import Watcher

    repo, _ = open_repository()
    only = None if loop_id is None else choose_loop(repo, loop_id)
    return watch(Watcher(repo, only))


def _show_once(loop_id: str | None, *, as_json: bool) -> None:
    repo, config = open_repository()
    entries = find_loops(repo)
    if loop_id is None:
        statuses = loop_statuses(repo, entries)
        worktrees = troubled_worktrees(repo, entries)
        review = None
    else:
        from loopctl.operations.review import review_loop  # The table is spared its imports.

        statuses = loop_statuses(repo, [choose_loop(repo, loop_id, entries)])
        worktrees = []
        review = review_loop(repo, config, statuses[0])
    failures = recent_failures(repo)
    with_older_hooks = agents_with_older_hooks(repo)

    warn_of_stale_lock(repo)
    if as_json:
        output.emit_json(
            {
                "loops": [loop_json(repo, status, review) for status in statuses],
                "worktrees": [worktree_json(worktree, working_directory()) for worktree in worktrees],
                "hook_failures": failures,
                "older_hooks": with_older_hooks,
            }
        )
        return
    if review:
        show_details(repo, statuses[0], review)
    elif statuses:
        show_table(statuses)
    else:
        output.say("No loop session found. Begin one with `loopctl start`.")
        if has_remote(repo):
            output.note("`loopctl status --remote` lists the remote's.")
    for worktree in worktrees:
        show_worktree(repo, worktree, working_directory())
    show_hook_failures(failures)
    show_older_hooks(with_older_hooks)
