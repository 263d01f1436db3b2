"""`loopctl config` shows and changes settings."""

from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.common import DryRunFlag, JsonFlag, working_directory
from loopctl.cli.render import settings as render
from loopctl.config import clone_file, user_file
from loopctl.errors import LoopctlError, UsageError
from loopctl.operations.settings import change_setting, list_settings, require_setting
from loopctl.repository import Repository, find_repository

EXAMPLES = (
    "loopctl config",
    "loopctl config --global agent codex",
    "loopctl config claude_args '--model opus'",
    "loopctl config --unset notify",
)


def command(
    key: Annotated[str | None, typer.Argument(metavar="[KEY]", help="Without one, all settings are listed.")] = None,
    value: Annotated[str | None, typer.Argument(metavar="[VALUE]", help="Without one, the value is printed.")] = None,
    for_user: Annotated[bool, typer.Option("--global", help="Change your own file, not this clone's.")] = False,
    unset: Annotated[bool, typer.Option("--unset", help="Remove KEY from the file.")] = False,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Show or change settings. Comments in the files are kept."""
    if key and value is None and "=" in key:
        key, value = key.split("=", 1)
    if unset and (not key or value is not None):
        raise UsageError("--unset takes a key and no value", "As in `loopctl config --unset notify`.")
    if key and not unset:
        require_setting(key)

    if key and (unset or value is not None):
        _change(key, value, for_user=for_user, dry_run=dry_run, as_json=as_json)
    else:
        _show(key, for_user=for_user, as_json=as_json)


def _change(key: str, value: str | None, *, for_user: bool, dry_run: bool, as_json: bool) -> None:
    path = user_file() if for_user else clone_file(find_repository(working_directory()))
    change = change_setting(path, key, value, dry_run=dry_run)
    if as_json:
        output.emit_json(render.change_as_json(change))
    else:
        output.say(render.change_line(change))


def _show(key: str | None, *, for_user: bool, as_json: bool) -> None:
    repo = None if for_user else _repository_if_any()
    listing = list_settings(repo, only_key=key)
    output.note(*render.warning_lines(listing))
    if as_json:
        output.emit_json(render.listing_as_json(listing))
    elif key:
        output.say(*map(render.value_line, listing.settings))
    else:
        output.say(*map(render.setting_line, listing.settings))


def _repository_if_any() -> Repository | None:
    try:
        return find_repository(working_directory())
    except LoopctlError:
        return None
