"""List the settings in force, and change one in its file without disturbing the rest."""

import shlex
from dataclasses import dataclass

import tomlkit

from loopctl.agents.registry import AGENT_NAMES
from loopctl.config import Value, convert, defaults_with_agents, load_config, parse_toml
from loopctl.errors import BadFileError, UsageError
from loopctl.repository import Repository
from loopctl.system import printable
from loopctl.system.atomic_files import write_atomic
from loopctl.system.locks import Lock
from loopctl.system.text_files import TextFile, read_text

_DEFAULTS = defaults_with_agents(AGENT_NAMES)
_LOCK_SECONDS = 30


@dataclass(frozen=True)
class Setting:
    key: str
    value: Value
    file: str | None
    """The file that sets it; None for a default."""


@dataclass(frozen=True)
class Listing:
    settings: list[Setting]
    problems: list[BadFileError]


@dataclass(frozen=True)
class Change:
    key: str
    value: Value | None
    """None removes the key."""
    file: str
    dry_run: bool


def require_setting(key: str) -> None:
    if key not in _DEFAULTS:
        raise UsageError(f"`{key}` is not a setting", "`loopctl config` lists them.")


def list_settings(repo: Repository | None, only_key: str | None = None) -> Listing:
    config = load_config(repo, AGENT_NAMES)
    values = _DEFAULTS | config.chosen
    keys = [only_key] if only_key else list(_DEFAULTS)
    return Listing([Setting(key, values[key], config.sources.get(key)) for key in keys], config.problems)


def change_setting(path: str, key: str, text: str | None, *, dry_run: bool) -> Change:
    """Set the key to the value that was typed as `text`. With no text, remove the key, even one that is no setting."""
    value = None if text is None else parse_value(key, text)
    if dry_run:
        _content_with(path, key, value)  # It refuses a broken file, as the real run would.
    else:
        with Lock(f"{path}.lock", "the settings", wait=_LOCK_SECONDS):
            write_atomic(path, _content_with(path, key, value))
    return Change(key, value, path, dry_run)


def parse_value(key: str, text: str) -> Value:
    """Read a value as it is typed on the command line."""
    try:
        if text != printable.encodable(text):
            raise ValueError("The value is not UTF-8 text")
        if isinstance(_DEFAULTS[key], tuple):
            return convert(key, _parse_list(text), _DEFAULTS)
        return convert(key, text, _DEFAULTS)
    except ValueError as error:
        raise UsageError(str(error), f"`loopctl config {key}` shows the present value.") from None


def as_written(value: Value) -> object:
    """Return a value as a person would write it in the file: a list for a tuple, and 30 for 30.0."""
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def _parse_list(text: str) -> object:
    """Read a list that is given as in TOML, or as shell words."""
    if text.startswith("["):
        return tomlkit.value(text).unwrap()
    return shlex.split(text)


def _content_with(path: str, key: str, value: Value | None) -> bytes:
    try:
        file = read_text(path)
    except FileNotFoundError:
        file = TextFile(path)
    parse_toml(file)  # It refuses a broken file in the words that every other command uses.
    document = tomlkit.parse(file.text)
    if value is None:
        document.pop(key, None)
    else:
        document[key] = as_written(value)
    return file.encode(tomlkit.dumps(document))
