"""`loopctl remote`: show, name or drop the remote that loops are published to, or delete a loop from it."""

from enum import StrEnum
from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.common import DryRunFlag, JsonFlag, TakeOverFlag, open_repository, working_directory
from loopctl.cli.render.progress import Terminal
from loopctl.cli.render.remote import named_json, named_lines, remote_json, remote_lines
from loopctl.errors import UsageError
from loopctl.operations.remote.conversation_lease import keep_lease_for_conversation
from loopctl.operations.remote.forget import forget
from loopctl.operations.remote.set_remote import set_remote
from loopctl.remote.address import find_remote, has_remote, require_remote, unname_remote
from loopctl.system.printable import argument

EXAMPLES = (
    "loopctl remote set ~/backups/project.git",
    "loopctl remote set git@example.com:me/project-loops.git",
    "loopctl remote",
    "loopctl remote forget dark-mode",
    "loopctl remote unset",
)


class Action(StrEnum):
    SET = "set"
    UNSET = "unset"
    FORGET = "forget"


def command(
    action: Annotated[
        Action | None, typer.Argument(metavar="[set|unset|forget]", help="Without one, the remote is shown.")
    ] = None,
    what: Annotated[
        str | None, typer.Argument(metavar="[URL|PATH|ID]", help="For set, the remote; for forget, the loop.")
    ] = None,
    take_over: TakeOverFlag = False,
    keep_lease: Annotated[str | None, typer.Option(hidden=True)] = None,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Publish loops to a git remote, so that they outlive this clone and can move."""
    if keep_lease:
        repo, config = open_repository()
        keep_lease_for_conversation(repo, config, require_remote(repo, config), keep_lease)
        return
    if take_over and action is not Action.FORGET:
        raise UsageError("--take-over is for `remote forget`", "Leave it out.")
    match action, what:
        case None, _:
            _show(as_json=as_json)
        case Action.SET, str(url):
            _set(url, dry_run=dry_run, as_json=as_json)
        case Action.UNSET, None:
            _unset(dry_run=dry_run, as_json=as_json)
        case Action.FORGET, str(name):
            _forget(name, take_over=take_over, dry_run=dry_run, as_json=as_json)
        case _:
            hint = "Write `loopctl remote set URL|PATH`, `loopctl remote unset` or `loopctl remote forget ID`."
            raise UsageError(f"`remote {action}` takes {'one argument' if what is None else 'no argument'}", hint)


def _show(*, as_json: bool) -> None:
    remote = find_remote(*open_repository())
    if as_json:
        output.emit_json(remote_json(remote))
    else:
        output.say(*remote_lines(remote))


def _set(url: str, *, dry_run: bool, as_json: bool) -> None:
    repo, config = open_repository()
    named = set_remote(repo, config, url, working_directory(), dry_run=dry_run)
    output.say_unless_json(*named_lines(named, dry_run=dry_run), as_json=as_json)
    if as_json:
        output.emit_json({**named_json(named), "dry_run": dry_run})


def _unset(*, dry_run: bool, as_json: bool) -> None:
    repo, _ = open_repository(despite_config=True)
    had_remote = has_remote(repo)
    if not dry_run:
        unname_remote(repo)
    if as_json:
        output.emit_json({"unset": had_remote, "dry_run": dry_run})
    elif not had_remote:
        output.say("No remote is set")
    else:
        output.say(f"{'Would stop' if dry_run else 'Stopped'} publishing. What the remote has stays there")


def _forget(name: str, *, take_over: bool, dry_run: bool, as_json: bool) -> None:
    repo, config = open_repository()
    remote = require_remote(repo, config)
    card, kept_as = forget(repo, remote, name, Terminal(), take_over=take_over, dry_run=dry_run)
    if as_json:
        output.emit_json({"id": card.name, "remote_id": card.id, "kept_as": kept_as or None, "dry_run": dry_run})
        return
    output.say(f"{'Would delete' if dry_run else 'Deleted'} {card.name} from the remote")
    if kept_as:
        undo = f"git push {argument(remote.shown)} {kept_as}:{remote.prefix}{card.id}"
        output.note(f"This clone did not have that copy, and keeps it. To put it back: `{undo}`")
    output.note("A host may go on serving its files to whoever knows their IDs, until it collects its garbage.")
