"""Load the settings: the defaults, then the user's file, then this clone's. No file that a clone brings is read."""

from __future__ import annotations

import os

from loopctl.errors import BadFileError
from loopctl.repository import Repository
from loopctl.system.text_files import TextFile, read_undecoded
from loopctl.system.versioned_json import read_cache, write_cache

Value = bool | int | float | str | tuple[str, ...]

TYPE_CHECKING = False  # Importing typing would slow every hook.
if TYPE_CHECKING:
    from typing import Any

_ARGUMENTS_SUFFIX = "_args"
_MAX_NUMBER = 1e12
_SHORTEST_LEASE_SECONDS = 2

_MAX_KEY_PARTS = 32
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DOTTED_PART = rf"\.[ \t]*+{_KEY_PART}[ \t]*+"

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


DEFAULTS: dict[str, Value] = {
    "agent": "",
    "fallback": (),
    "setup": "",
    "tick_plan": True,
    "notify": "",
    "turns_per_step": 20,
    "idle_turns": 5,
    "silence_seconds": 1800.0,
    "subagent_seconds": 600.0,
    "command_seconds": 3600.0,
    "conflict_seconds": 900.0,
    "error_retries": 6,
    "backoff_seconds": 5.0,
    "limit_wait_seconds": 900.0,
    "max_wait_seconds": 21_600.0,
    "checkpoint_seconds": 30.0,
    "max_file_mib": 10.0,
    "max_new_files": 20_000,
    "max_new_mib": 500.0,
    "secret_patterns": _SECRET_PATTERNS,
    "always_save": (),
    "keep_recent": 50,
    "keep_days": 30,
    "hook_throttle_seconds": 30,
    "auto_recover": True,
    "remote_prefix": "refs/loopctl/shared/",
    "lease_seconds": 240.0,
    "publish_seconds": 10.0,
}
"""The keys of the files, which docs/configuration.md explains. A value must have the type of its default."""


class Config:
    """The settings in force."""

    def __init__(self, chosen: dict[str, Value] | None = None) -> None:
        self.chosen = chosen or {}
        """The values that the files set, by key."""
        self.sources: dict[str, str] = {}
        """The file that set each of them."""
        self.problems: list[BadFileError] = []
        """What was passed over. Commands refuse to run with any; hooks log them and still save."""

        values: dict[str, Any] = DEFAULTS | self.chosen
        self.agent: str = values["agent"]
        self.fallback: tuple[str, ...] = values["fallback"]
        self.setup: str = values["setup"]
        self.notify: str = values["notify"]
        self.turns_per_step: int = values["turns_per_step"]
        self.idle_turns: int = values["idle_turns"]
        self.silence_seconds: float = values["silence_seconds"]
        self.subagent_seconds: float = values["subagent_seconds"]
        self.command_seconds: float = values["command_seconds"]
        self.conflict_seconds: float = values["conflict_seconds"]
        self.error_retries: int = values["error_retries"]
        self.backoff_seconds: float = values["backoff_seconds"]
        self.limit_wait_seconds: float = values["limit_wait_seconds"]
        self.max_wait_seconds: float = values["max_wait_seconds"]
        self.checkpoint_seconds: float = values["checkpoint_seconds"]
        self.max_file_mib: float = values["max_file_mib"]
        self.max_new_files: int = values["max_new_files"]
        self.max_new_mib: float = values["max_new_mib"]
        self.secret_patterns: tuple[str, ...] = values["secret_patterns"]
        self.always_save: tuple[str, ...] = values["always_save"]
        self.keep_recent: int = values["keep_recent"]
        self.keep_days: int = values["keep_days"]
        self.hook_throttle_seconds: int = values["hook_throttle_seconds"]
        self.auto_recover: bool = values["auto_recover"]
        self.tick_plan: bool = values["tick_plan"]
        self.remote_prefix: str = values["remote_prefix"]
        self.lease_seconds: float = values["lease_seconds"]
        self.publish_seconds: float = values["publish_seconds"]

    def agent_arguments(self, agent_name: str) -> tuple[str, ...]:
        arguments = self.chosen.get(agent_name + _ARGUMENTS_SUFFIX)
        return arguments if isinstance(arguments, tuple) else ()


def defaults_with_agents(agent_names: tuple[str, ...]) -> dict[str, Value]:
    """Return every key with its default, in the order in which they are listed: each `NAME_args` follows `agent`."""
    agents_arguments: dict[str, Value] = {name + _ARGUMENTS_SUFFIX: () for name in agent_names}
    return {"agent": DEFAULTS["agent"], **agents_arguments, **DEFAULTS}


def user_file() -> str:
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.join(folder, "loopctl", "config.toml")


def clone_file(repo: Repository) -> str:
    return repo.data("config.toml")


def load_config(repo: Repository | None, agent_names: tuple[str, ...], *, cache: str = "") -> Config:
    """Read the user's file, and the clone's if there is a repository. Each agent's name makes a key `NAME_args`.

    Hooks name a `cache` file for the parsed tables, because importing tomllib would add half to their time.
    """
    defaults = defaults_with_agents(agent_names)
    paths = [user_file(), clone_file(repo)] if repo else [user_file()]
    chosen = {}
    sources = {}
    problems = []
    for path in paths:
        try:
            data = read_undecoded(path)
            table = _parse_cached(path, data, cache) if cache else parse_toml(TextFile(path, data))
        except FileNotFoundError:
            continue
        except BadFileError as problem:
            problems.append(problem)
            continue
        refused = {}
        for key, value in table.items():
            try:
                chosen[key] = convert(key, value, defaults)
                sources[key] = path
            except ValueError as error:
                refused[key] = str(error)
        if refused:
            problems += _bad_settings(TextFile(path, data), refused)
    config = Config(chosen)
    config.sources = sources
    config.problems = problems
    return config


def parse_toml(file: TextFile) -> dict[str, object]:
    import tomllib

    _refuse_long_keys(file)
    try:
        return tomllib.loads(file.text)
    except ValueError as error:
        cause = str(error)
    except RecursionError:
        cause = "it is nested too deeply"
    raise BadFileError(file.path, f"is not valid TOML: {cause}", hint="Correct it in an editor.")


def _refuse_long_keys(file: TextFile) -> None:
    """tomllib's time and memory grow with the square of a dotted key's parts, so 40 kB could take gigabytes."""
    import re

    if long_key := re.search(f"(?:{_DOTTED_PART}){{{_MAX_KEY_PARTS}}}", file.text):
        line = file.text.count("\n", 0, long_key.start()) + 1
        problem = f"has more than {_MAX_KEY_PARTS} names joined by dots"
        raise BadFileError(file.path, problem, line=line, hint="Correct it in an editor.")


def convert(key: str, value: object, defaults: dict[str, Value]) -> Value:
    """Return the value as the key's type. Raises ValueError, saying what was expected."""
    if key == "fallback":
        return _as_agents(key, value, defaults)
    if key == "agent" and value != "":
        return _as_agent(key, value, defaults)
    if key == "remote_prefix":
        return _as_ref_folder(key, value)
    if key == "lease_seconds" and (_as_number(value, float) or 0) < _SHORTEST_LEASE_SECONDS:
        raise ValueError(f"`{key}` must be a number, {_SHORTEST_LEASE_SECONDS} or more, not {value!r}")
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


def names_in(text: str) -> tuple[str, ...]:
    """Split names at commas and spaces, and keep the first of each."""
    return tuple(dict.fromkeys(text.replace(",", " ").split()))


def _as_agent(key: str, value: object, defaults: dict[str, Value]) -> str:
    known = [name.removesuffix(_ARGUMENTS_SUFFIX) for name in defaults if name.endswith(_ARGUMENTS_SUFFIX)]
    if value not in known:
        raise ValueError(f"`{key}` must be one of {', '.join(known)}, not {value!r}")
    return str(value)


def _as_agents(key: str, value: object, defaults: dict[str, Value]) -> tuple[str, ...]:
    """Take a list, or one string as `--fallback` does."""
    texts = (value,) if isinstance(value, str) else _as_strings(value)
    if texts is None:
        raise ValueError(f"`{key}` must be a list of agents, not {value!r}")
    return tuple(_as_agent(key, name, defaults) for name in names_in(" ".join(texts)))


def _as_ref_folder(key: str, value: object) -> str:
    """A whole namespace such as refs/heads/ won't do, since every ref in the folder is fetched to be listed."""
    import re

    folder = f"{str(value).removesuffix('/')}/"
    if not re.fullmatch(r"refs/([\w-]+/)+", folder, re.ASCII) or folder in ("refs/heads/", "refs/tags/"):
        raise ValueError(f"`{key}` must be a folder of refs of its own, like refs/heads/loopctl/, not {value!r}")
    return folder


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


def _parse_cached(path: str, data: bytes, cache: str) -> dict[str, object]:
    """Parse the file, unless the cache has a table for these bytes. Even decoding them would import json."""
    cached = read_cache(cache)
    match cached.get(path):
        case [cached_bytes, dict() as cached_table] if cached_bytes == data.hex():
            return cached_table
    table = parse_toml(TextFile(path, data))
    cached[path] = [data.hex(), table]
    try:
        write_cache(cache, cached)
    except (OSError, TypeError):
        pass  # The disk is full, or the table has a value that JSON lacks and that no setting takes.
    return table


def _bad_settings(file: TextFile, problems_by_key: dict[str, str]) -> list[BadFileError]:
    hint = "Correct or remove that line; `loopctl config` lists the settings."
    lines = _lines_by_key(file)
    return [
        BadFileError(file.path, problem, line=lines.get(key), hint=hint) for key, problem in problems_by_key.items()
    ]


def _lines_by_key(file: TextFile) -> dict[str, int]:
    lines: dict[str, int] = {}
    for number, line in enumerate(file.text.split("\n"), start=1):
        before_equals, _, _ = line.partition("=")
        lines.setdefault(before_equals.strip().strip("\"'"), number)
    return lines
