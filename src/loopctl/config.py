"""Settings: the defaults, then the user's file, then this clone's. No file that a clone brings along is read."""

import os

from loopctl.errors import BadFileError
from loopctl.repository import Repository
from loopctl.system.text_files import TextFile, read_text
from loopctl.system.versioned_json import read_cache, write_cache

Value = bool | int | float | str | tuple[str, ...]


class Config:
    """Each annotated attribute is a key, and its value here is the default. docs/configuration.md explains them."""

    agent: str = ""
    claude_args: tuple[str, ...] = ()
    codex_args: tuple[str, ...] = ()
    gemini_args: tuple[str, ...] = ()
    setup: str = ""
    notify: str = ""

    turns_per_step: int = 20
    idle_turns: int = 5
    silence_seconds: float = 1800.0
    command_seconds: float = 3600.0
    error_retries: int = 6
    backoff_seconds: float = 5.0
    limit_wait_seconds: float = 900.0

    checkpoint_seconds: float = 30.0
    max_file_mib: float = 10.0
    max_new_files: int = 20_000
    max_new_mib: float = 500.0
    secret_patterns: tuple[str, ...] = (
        *(".env*", "!.env.example", "!.env.sample", "!.env.template"),
        *("*.env", "!example.env", "!sample.env", ".dev.vars", "*.tfstate", "*.tfstate.backup", "client_secret*.json"),
        *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk"),
        *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"),
        *("credentials", "credentials.json", ".credentials.json", ".git-credentials", "service-account*.json"),
        *("secrets.json", "secrets.yaml", "secrets.yml", "secrets.toml", ".netrc", ".npmrc", ".pypirc", ".pgpass"),
    )
    always_save: tuple[str, ...] = ()
    keep_recent: int = 50
    keep_days: int = 30

    hook_throttle_seconds: int = 30
    auto_recover: bool = True

    def __init__(self) -> None:
        self.problems: list[BadFileError] = []
        """What was passed over. Commands refuse to run with any; hooks log them and still save."""
        self.sources: dict[str, str] = {}

    def agent_arguments(self, agent_name: str) -> tuple[str, ...]:
        return getattr(self, f"{agent_name}_args", ())


DEFAULTS: dict[str, Value] = {key: getattr(Config, key) for key in Config.__annotations__}


def user_file() -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "loopctl", "config.toml")


def clone_file(repo: Repository) -> str:
    return repo.data("config.toml")


def load_config(repo: Repository | None, *, cache: str = "") -> Config:
    """Hooks name a `cache` file for the parsed tables, because importing tomllib would add half to their time."""
    config = Config()
    for path in (user_file(), clone_file(repo)) if repo else (user_file(),):
        try:
            file = read_text(path)
            _apply(config, file, _parse_cached(file, cache) if cache else parse_toml(file))
        except FileNotFoundError:
            continue
        except BadFileError as problem:
            config.problems.append(problem)
    return config


def parse_toml(file: TextFile) -> dict[str, object]:
    import tomllib

    try:
        return tomllib.loads(file.text)
    except (ValueError, RecursionError) as error:
        problem = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise BadFileError(file.path, f"is not valid TOML: {problem}", hint="Correct it in an editor.") from None


def convert(key: str, value: object) -> Value:
    """The value as the key's type. Raises ValueError, saying what was expected."""
    if key not in DEFAULTS:
        raise ValueError(f"`{key}` is not a setting")
    default = DEFAULTS[key]
    if isinstance(default, bool):
        if (word := str(value).strip().lower()) in ("true", "false", "yes", "no", "on", "off"):
            return word in ("true", "yes", "on")
        expected = "true or false"
    elif isinstance(default, int | float):
        try:
            if 0 <= (number := type(default)(str(value))) < 1e12:
                return number
        except ValueError:
            pass
        expected = f"a {'whole ' if isinstance(default, int) else ''}number, 0 or more"
    elif isinstance(default, str):
        if isinstance(value, str):
            return value
        expected = "a string"
    else:
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return tuple(value)
        expected = "a list of strings"
    raise ValueError(f"`{key}` must be {expected}, not {value!r}")


def _parse_cached(file: TextFile, cache: str) -> dict[str, object]:
    known = read_cache(cache)
    if known.get(file.path, [None])[0] != file.text:
        known[file.path] = [file.text, parse_toml(file)]
        try:
            write_cache(cache, known)
        except (OSError, TypeError):
            pass  # A full disk, or a value that JSON lacks and that no setting takes.
    return dict(known[file.path][1])


def _apply(config: Config, file: TextFile, table: dict[str, object]) -> None:
    for key, value in table.items():
        try:
            setattr(config, key, convert(key, value))
            config.sources[key] = file.path
        except ValueError as error:
            lines = enumerate(file.text.split("\n"), 1)
            line = next((number for number, text in lines if text.partition("=")[0].strip() == key), None)
            hint = "Correct or remove that line; `loopctl config` lists the settings."
            config.problems.append(BadFileError(file.path, str(error), line=line, hint=hint))
