"""The part of `resume` that a remote adds: find the loop there too, and take it up before it is driven."""

from collections.abc import Callable

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.cli import output
from loopctl.cli.loop_argument import choose_loop
from loopctl.cli.render.progress import Terminal
from loopctl.config import Config
from loopctl.driver.options import Options
from loopctl.git.version import require_supported_git
from loopctl.loops.discovery import LoopEntry
from loopctl.operations.remote.choose import choose_loop_anywhere
from loopctl.operations.remote.take_up import Arrival, TakeUp
from loopctl.operations.resume_all import use_remembered_path
from loopctl.remote.address import Remote
from loopctl.remote.incoming.place_work import Destination, check_destination
from loopctl.repository import Repository
from loopctl.system.printable import time_text


def resume_from_remote(
    repo: Repository,
    config: Config,
    remote: Remote,
    name: str | None,
    options: Options,
    resume_here: Callable[[LoopEntry], int],
    *,
    dry_run: bool,
    as_json: bool,
) -> int:
    wanted = choose_loop_anywhere(repo, remote, name, lambda: choose_loop(repo, name))
    if options.unattended and wanted.entry:
        use_remembered_path(wanted.entry)  # The user's git and credential helper are found on it.
    require_supported_git()
    take_up = TakeUp(repo, config, remote, options, Terminal())
    planned = take_up.plan(wanted, dry_run=dry_run)
    if isinstance(planned, Arrival) and dry_run:
        _refuse_what_is_in_the_way(repo, config, planned)
        _show_arrival(repo, planned, as_json=as_json)
        return 0
    with take_up.carry_out(planned) as entry:
        return resume_here(entry)


def _refuse_what_is_in_the_way(repo: Repository, config: Config, arrival: Arrival) -> None:
    """The main checkout is left out, since only a save tells whether it has work of its own."""
    arriving = arrival.arriving
    if arriving.loop.worktree != repo.root:
        store = WorktreeStore(repo, arriving.loop.worktree)
        destination = Destination(store, arriving.branch, arrival.link, is_users_own=False)
        check_destination(config, destination, arriving.contents)


def _show_arrival(repo: Repository, arrival: Arrival, *, as_json: bool) -> None:
    card, loop = arrival.card, arrival.arriving.loop
    actions = [f"wait out the lease of {card.writer.machine}, {time_text(card.term)}"] if arrival.must_wait else []
    actions += [f"ask you to accept the {command.purpose}: {command.text}" for command in arrival.commands]
    actions.append(
        f"take up {card.name} from {card.writer.machine}, at {loop.progress}, in {repo.shown(loop.worktree)}"
    )
    if not as_json:
        output.say(*(f"Would {action}" for action in actions))
        return
    output.emit_json(
        {
            "id": loop.id,
            "format": loop.format,
            "worktree": loop.worktree,
            "branch": loop.branch or None,
            "commands": [{"purpose": command.purpose, "command": command.text} for command in arrival.commands],
            "dry_run": True,
            "actions": actions,
        }
    )
