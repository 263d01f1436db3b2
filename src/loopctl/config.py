"""Load the settings: the defaults, then the user's file, then this clone's. No file that a clone brings is read."""

from __future__ import annotations

import os

from loopctl.errors import BadFileError
from loopctl.repository import Repository
from loopctl.system.text_files import TextFile, read_text
from loopctl.system.versioned_json import read_cache, write_cache

Value = bool | int | float | str | tuple[str, ...]

TYPE_CHECKING = False  # Importing typing would slow every hook.
if TYPE_CHECKING:
    from typing import TypeVar

    SomeValue = TypeVar("SomeValue", bound=Value)

DEFAULTS: dict[str, Value] = {}
"""`Config` fills this with its keys, in order. `defaults_with_agents` adds those that are named after an agent."""

_ARGUMENTS_SUFFIX = "_args"
_NO_STRINGS: tuple[str, ...] = ()
_MAX_NUMBER = 1e12

# fmt: off
_SECRET_PATTERNS: tuple[str, ...] = (
    ".env*", "!.env.example", "!.env.sample", "!.env.template",
    "*.env", "!example.env", "!sample.env", ".dev.vars", "*.tfstate", "*.tfstate.backup", "client_secret*.json",
    "*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk",
    "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519",
    "credentials", "credentials.json", ".credentials.json", ".git-credentials", "service-account*.json",
    "secrets.json", "secrets.yaml", "secrets.yml", "secrets.toml", ".netrc", ".npmrc", ".pypirc", ".pgpass",
)
# fmt: on


class _SettingAttribute:
    """Gives the value that a file chose for a key, or else the default."""

    def __init__(self, key: str) -> None:
        self._key = key

    def __get__(self, config: Config | None, _owner: object) -> Value:
        if config is not None and self._key in config.chosen:
            return config.chosen[self._key]
        return DEFAULTS[self._key]


def _setting(key: str, default: SomeValue) -> SomeValue:
    """Declare a key of the files. Its values must have the type of its default."""
    DEFAULTS[key] = default
    return _SettingAttribute(key)  # type: ignore[return-value]  # Reading the attribute gives the value.


class Config:
    """The settings in force. docs/configuration.md explains each."""

    agent = _setting("agent", "")
    setup = _setting("setup", "")
    notify = _setting("notify", "")

    turns_per_step = _setting("turns_per_step", 20)
    idle_turns = _setting("idle_turns", 5)
    silence_seconds = _setting("silence_seconds", 1800.0)
    command_seconds = _setting("command_seconds", 3600.0)
    error_retries = _setting("error_retries", 6)
    backoff_seconds = _setting("backoff_seconds", 5.0)
    limit_wait_seconds = _setting("limit_wait_seconds", 900.0)

    checkpoint_seconds = _setting("checkpoint_seconds", 30.0)
    max_file_mib = _setting("max_file_mib", 10.0)
    max_new_files = _setting("max_new_files", 20_000)
    max_new_mib = _setting("max_new_mib", 500.0)
    secret_patterns = _setting("secret_patterns", _SECRET_PATTERNS)
    always_save = _setting("always_save", _NO_STRINGS)
    keep_recent = _setting("keep_recent", 50)
    keep_days = _setting("keep_days", 30)

    hook_throttle_seconds = _setting("hook_throttle_seconds", 30)
    auto_recover = _setting("auto_recover", True)

    def __init__(self) -> None:
        self.chosen: dict[str, Value] = {}
        """The values that the files set, by key."""
        self.sources: dict[str, str] = {}
        """The file that set each of them."""
        self.problems: list[BadFileError] = []
        """What was passed over. Commands refuse to run with any; hooks log them and still save."""

    def agent_arguments(self, agent_name: str) -> tuple[str, ...]:
        arguments = self.chosen.get(agent_name + _ARGUMENTS_SUFFIX)
        return arguments if isinstance(arguments, tuple) else ()


def defaults_with_agents(agent_names: tuple[str, ...]) -> dict[str, Value]:
    """Return every key with its default, in the order in which they are listed: each `NAME_args` follows `agent`."""
    agents_arguments = {name + _ARGUMENTS_SUFFIX: _NO_STRINGS for name in agent_names}
    return {"agent": DEFAULTS["agent"], **agents_arguments, **DEFAULTS}


def user_file() -> str:
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.join(folder, "loopctl", "config.toml")


def clone_file(repo: Repository) -> str:
    return repo.data("config.toml")


def load_config(repo: Repository | None, agent_names: tuple[str, ...] | None = None, *, cache: str = "") -> Config:
    """Read the user's file, and the clone's if there is a repository.

    Code that lies below the agents' registry gives no `agent_names`, and then any `NAME_args` is a setting.
    Hooks name a `cache` file for the parsed tables, because importing tomllib would add half to their time.
    """
    config = Config()
    paths = [user_file()]
    if repo:
        paths.append(clone_file(repo))
    for path in paths:
        try:
            file = read_text(path)
            table = _parse_cached(file, cache) if cache else parse_toml(file)
        except FileNotFoundError:
            continue
        except BadFileError as problem:
            config.problems.append(problem)
            continue
        defaults = defaults_with_agents(agent_names or _agents_named_in(table))
        _take_settings(config, file, table, defaults)
    return config


def parse_toml(file: TextFile) -> dict[str, object]:
    import tomllib

    try:
        return tomllib.loads(file.text)
    except ValueError as error:
        cause = str(error)
    except RecursionError:
        cause = "it is nested too deeply"
    raise BadFileError(file.path, f"is not valid TOML: {cause}", hint="Correct it in an editor.")


def convert(key: str, value: object, defaults: dict[str, Value]) -> Value:
    """Return the value as the key's type. Raises ValueError, saying what was expected."""
    converted: Value | None
    match defaults.get(key):
        case None:
            raise ValueError(f"`{key}` is not a setting")
        case bool():
            converted = _as_switch(value)
            expected = "true or false"
        case int():
            converted = _as_number(value, int)
            expected = "a whole number, 0 or more"
        case float():
            converted = _as_number(value, float)
            expected = "a number, 0 or more"
        case str():
            converted = value if isinstance(value, str) else None
            expected = "a string"
        case _:
            converted = _as_strings(value)
            expected = "a list of strings"
    if converted is None:
        raise ValueError(f"`{key}` must be {expected}, not {value!r}")
    return converted


def _as_switch(value: object) -> bool | None:
    word = str(value).strip().lower()
    if word in ("true", "yes", "on"):
        return True
    if word in ("false", "no", "off"):
        return False
    return None


def _as_number(value: object, kind: type[int] | type[float]) -> int | float | None:
    try:
        number = kind(str(value))
    except ValueError:
        return None
    return number if 0 <= number < _MAX_NUMBER else None


def _as_strings(value: object) -> tuple[str, ...] | None:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return tuple(value)
    return None


def _parse_cached(file: TextFile, cache: str) -> dict[str, object]:
    """Parse the file, unless the cache has its text. The cache holds a text and its table for each path."""
    cached = read_cache(cache)
    match cached.get(file.path):
        case [file.text, dict() as cached_table]:
            return cached_table
    table = parse_toml(file)
    cached[file.path] = [file.text, table]
    try:
        write_cache(cache, cached)
    except (OSError, TypeError):
        pass  # The disk is full, or the table has a value that JSON lacks and that no setting takes.
    return table


def _agents_named_in(table: dict[str, object]) -> tuple[str, ...]:
    return tuple(key.removesuffix(_ARGUMENTS_SUFFIX) for key in table if key.endswith(_ARGUMENTS_SUFFIX))


def _take_settings(config: Config, file: TextFile, table: dict[str, object], defaults: dict[str, Value]) -> None:
    for key, value in table.items():
        try:
            config.chosen[key] = convert(key, value, defaults)
            config.sources[key] = file.path
        except ValueError as error:
            hint = "Correct or remove that line; `loopctl config` lists the settings."
            config.problems.append(BadFileError(file.path, str(error), line=_line_of(key, file), hint=hint))


def _line_of(key: str, file: TextFile) -> int | None:
    for number, line in enumerate(file.text.split("\n"), start=1):
        before_equals, _, _ = line.partition("=")
        if before_equals.strip() == key:
            return number
    return None
