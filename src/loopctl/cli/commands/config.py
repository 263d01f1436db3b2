"""`loopctl config`."""

import json
import shlex
from typing import Annotated

import tomlkit
import typer

from loopctl.agents.registry import AGENTS
from loopctl.cli import output
from loopctl.cli.common import DryRunFlag, JsonFlag, working_directory
from loopctl.config import DEFAULTS, Config, Value, clone_file, convert, load_config, parse_toml, user_file
from loopctl.errors import LoopctlError, UsageError
from loopctl.repository import Repository, find_repository
from loopctl.system import printable
from loopctl.system.atomic_files import write_atomic
from loopctl.system.locks import Lock
from loopctl.system.text_files import TextFile, read_text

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
    if key and key not in DEFAULTS and not unset:
        raise UsageError(f"`{key}` is not a setting", "`loopctl config` lists them.")
    if unset and (not key or value is not None):
        raise UsageError("--unset takes a key and no value", "As in `loopctl config --unset notify`.")
    if not key or (value is None and not unset):
        _show(load_config(None if for_user else _repository_if_any()), key, as_json=as_json)
        return
    path = user_file() if for_user else clone_file(find_repository(working_directory()))
    typed = None if value is None else _typed(key, value)
    if dry_run:
        _changed(path, key, typed)
    else:
        with Lock(f"{path}.lock", "the settings", wait=30):
            write_atomic(path, _changed(path, key, typed))
    if as_json:
        output.emit_json({"key": key, "value": typed, "file": path, "dry_run": dry_run})
    else:
        change = f"unset {key}" if typed is None else f"set {key} = {_written(typed)}"
        output.say(f"Would {change} in {path}" if dry_run else f"{change[0].upper()}{change[1:]} in {path}")


def _repository_if_any() -> Repository | None:
    try:
        return find_repository(working_directory())
    except LoopctlError:
        return None


def _show(config: Config, key: str | None, *, as_json: bool) -> None:
    output.note(*(f"Warning: {problem.message}" for problem in config.problems))
    values = {name: getattr(config, name) for name in ([key] if key else DEFAULTS)}
    if as_json:
        output.emit_json({"settings": values, "files": {name: config.sources.get(name) for name in values}})
    elif key:
        output.say(values[key] if isinstance(values[key], str) else _written(values[key]))
    else:
        sources = {name: f"  # {path}" for name, path in config.sources.items()}
        output.say(*(f"{name} = {_written(value)}{sources.get(name, '')}" for name, value in values.items()))


def _written(value: Value) -> str:
    return json.dumps(_plain(value), ensure_ascii=False)


def _plain(value: Value) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _typed(key: str, text: str) -> Value:
    """A list is given as in TOML, or as shell words."""
    try:
        if text != printable.encodable(text):
            raise ValueError("The value is not UTF-8 text")
        if key == "agent" and text not in AGENTS:
            raise ValueError(f"`agent` must be one of {', '.join(AGENTS)}")
        if not isinstance(DEFAULTS[key], tuple):
            return convert(key, text)
        return convert(key, tomlkit.value(text).unwrap() if text.startswith("[") else shlex.split(text))
    except ValueError as error:
        raise UsageError(str(error), f"`loopctl config {key}` shows the present value.") from None


def _changed(path: str, key: str, value: Value | None) -> bytes:
    try:
        file = read_text(path)
    except FileNotFoundError:
        file = TextFile(path)
    parse_toml(file)
    document = tomlkit.parse(file.text)
    if value is None:
        document.pop(key, None)
    else:
        document[key] = list(value) if isinstance(value, tuple) else _plain(value)
    return file.encode(tomlkit.dumps(document))
