"""Word what `loopctl config` lists and changes."""

import json

from loopctl.config import Value
from loopctl.operations.settings import Change, Listing, Setting, as_written


def warning_lines(listing: Listing) -> list[str]:
    return [f"Warning: {problem.message}" for problem in listing.problems]


def listing_as_json(listing: Listing) -> dict[str, object]:
    return {
        "settings": {setting.key: setting.value for setting in listing.settings},
        "files": {setting.key: setting.file for setting in listing.settings},
    }


def setting_line(setting: Setting) -> str:
    line = f"{setting.key} = {_as_toml(setting.value)}"
    if setting.file:
        return f"{line}  # {setting.file}"
    return line


def value_line(setting: Setting) -> str:
    """Give the value alone, and a string without quotes, so that a script can use it."""
    if isinstance(setting.value, str):
        return setting.value
    return _as_toml(setting.value)


def change_as_json(change: Change) -> dict[str, object]:
    return {"key": change.key, "value": change.value, "file": change.file, "dry_run": change.dry_run}


def change_line(change: Change) -> str:
    if change.value is None:
        verb = "Would unset" if change.dry_run else "Unset"
        return f"{verb} {change.key} in {change.file}"
    verb = "Would set" if change.dry_run else "Set"
    return f"{verb} {change.key} = {_as_toml(change.value)} in {change.file}"


def _as_toml(value: Value) -> str:
    return json.dumps(as_written(value), ensure_ascii=False)
