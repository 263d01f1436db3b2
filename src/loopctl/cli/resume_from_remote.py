"""The part of `resume` that a remote adds: find the loop there too, and take it up before it is driven."""

from collections.abc import Callable

from loopctl.cli import output
from loopctl.cli.loop_argument import choose_loop
from loopctl.cli.render.progress import Terminal
from loopctl.cli.render.situation import next_command
from loopctl.config import Config
from loopctl.driver.options import Options
from loopctl.driver.plan_following import follow, read_plan_of
from loopctl.git.version import require_supported_git
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.locked_editing import reread
from loopctl.loops.model import ResumeChoice, Standing, Stop
from loopctl.loops.planned_tasks import Moment
from loopctl.operations.remote.choose import choose_loop_anywhere
from loopctl.operations.remote.moved_worktree import find_move, follow_move
from loopctl.operations.remote.take_up import TakeUp
from loopctl.operations.remote.take_up_plan import Arrival, Vanished, plan_take_up
from loopctl.operations.resume_all import use_remembered_path
from loopctl.operations.status import find_with_situation
from loopctl.remote.address import Remote
from loopctl.remote.incoming.destination import check_destination
from loopctl.repository import Repository
from loopctl.system.printable import argument, time_text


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
    if dry_run:
        planned = plan_take_up(repo, config, remote, wanted, options)
        if isinstance(planned, Arrival):
            _refuse_what_is_in_the_way(repo, config, planned)
            _show_arrival(repo, planned, as_json=as_json)
            return 0
        return resume_here(planned.entry if isinstance(planned, Vanished) else planned)
    if wanted.entry:
        wanted = wanted._replace(entry=follow_move(repo, config, wanted.entry, Terminal()))
    planned = plan_take_up(repo, config, remote, wanted, options)
    with TakeUp(repo, config, remote, options, Terminal()).carry_out(planned) as entry:
        if isinstance(planned, Arrival) and _has_nothing_left_to_do(entry, options):
            _show_done(repo, entry, as_json=as_json)
            return 0
        return resume_here(entry)


def _has_nothing_left_to_do(entry: LoopEntry, options: Options) -> bool:
    asks_for_more = options.message is not None or options.reviews or options.choice != ResumeChoice()
    return entry.record.seen.standing is Standing.DONE and not asks_for_more and not _has_new_task(entry)


def _has_new_task(entry: LoopEntry) -> bool:
    assert entry.loop
    loop = reread(entry.loop.repo, entry.record)  # Following a plan changes the loop in memory.
    present, _ = read_plan_of(loop, entry.record, typed=True)
    return present is not None and follow(loop, entry.record, present, Moment.BETWEEN_TASKS).has_new_task


def _show_done(repo: Repository, entry: LoopEntry, *, as_json: bool) -> None:
    """Bringing it here was all that there was to ask for."""
    now = find_with_situation(repo, entry.record.key)
    following = next_command(*now) if now else ""
    if as_json:
        where = {"id": entry.id, "format": entry.record.seen.format, "worktree": entry.worktree, "branch": entry.branch}
        output.emit_json({**where, "outcome": Stop.DONE, "exit_code": 0, "next": following})
    else:
        output.say(f"Loop {entry.id} is done")
        output.note(f"Review: loopctl status {argument(entry.id)}", f"Next: {following}")


def _refuse_what_is_in_the_way(repo: Repository, config: Config, arrival: Arrival) -> None:
    """The main checkout is left out, since only a save tells whether it has work of its own."""
    has_moved = arrival.entry is not None and find_move(repo, arrival.entry) is not None
    if not arrival.destination.is_users_own and not has_moved:
        check_destination(config, arrival.destination, arrival.arriving.contents)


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
