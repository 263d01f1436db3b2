"""Find Codex's own folder, and read and write the settings that it takes on the command line."""

import json
import os
import tomllib
from collections.abc import Sequence

from loopctl.agents.json_fields import table
from loopctl.agents.shared.arguments import values_of


def codex_home() -> str:
    return os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")


def settings_in(arguments: Sequence[str]) -> list[str]:
    """Return each `key=value` that these arguments set."""
    return values_of(arguments, "-c", "--config")


def hooks_in(arguments: Sequence[str]) -> dict[str, object]:
    """Return the `hooks` table that these arguments set."""
    hooks: dict[str, object] = {}
    for setting in settings_in(arguments):
        try:
            hooks |= table(tomllib.loads(setting), "hooks")
        except tomllib.TOMLDecodeError:
            continue  # Codex takes such a value as plain text, which is no hook.
    return hooks


def config_option(key: str, setting: object) -> list[str]:
    """Codex calls this flag deprecated, so it is only for settings that have no flag of their own.

    A --profile file can't take its place: a project's config outranks that, a launch can name only one, and the app
    server, which tells how to trust a hook, takes none.
    """
    return ["--config", f"{key}={_inline_toml(setting)}"]


def _inline_toml(setting: object) -> str:
    if isinstance(setting, dict):
        pairs = [f"{_inline_toml(key)}={_inline_toml(inner)}" for key, inner in setting.items()]
        return "{" + ",".join(pairs) + "}"
    if isinstance(setting, list):
        return "[" + ",".join(map(_inline_toml, setting)) + "]"
    # JSON's scalars are TOML's, except that TOML wants DEL escaped.
    return json.dumps(setting, ensure_ascii=False).replace("\x7f", "\\u007f")
