"""Read and write loopctl's own JSON files, each stamped with the format version.

A cache can be worked out again, so a damaged one counts as absent. A record can't be, so a damaged one is an error.
"""

from __future__ import annotations

import ujson

from loopctl.errors import BadFileError, LoopctlError
from loopctl.system.atomic_files import write_atomic
from loopctl.system.text_files import TextFile

TYPE_CHECKING = False  # Importing typing would slow every hook.
if TYPE_CHECKING:
    from typing import Any

FORMAT_VERSION = 1


class NewerFormatError(LoopctlError):
    kind = "newer_format"

    def __init__(self, what: str, version: int) -> None:
        super().__init__(
            f"{what} has format version {version}, and this loopctl reads up to {FORMAT_VERSION}", "Upgrade loopctl."
        )


class DamagedRecordError(BadFileError):
    def __init__(self, path: str, cause: str, hint: str = "Put back a good copy, or delete it.") -> None:
        super().__init__(path, f"is damaged: {cause}", hint=hint)
        self.cause = cause


def read_record(path: str) -> dict[str, Any]:
    """Return the file's keys, or none if it is absent. Raises DamagedRecordError if it is not what loopctl wrote."""
    try:
        with open(path, "rb") as file:
            content = file.read()
        # Only a file that a person has saved from an editor needs decoding, which is too slow for every hook.
        record = ujson.loads(content if content.startswith(b'{"') else TextFile(path, content).raw)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, BadFileError):
        raise DamagedRecordError(path, "it is not valid JSON") from None
    if not isinstance(record, dict) or not isinstance(record.get("version"), int):
        raise DamagedRecordError(path, "it has no format version")
    version = record.pop("version")
    if version > FORMAT_VERSION:
        raise NewerFormatError(path, version)
    return record


def read_cache(path: str) -> dict[str, Any]:
    """Return the file's keys, or none if it is absent or damaged."""
    try:
        return read_record(path)
    except DamagedRecordError:
        return {}


def write_record(path: str, record: dict[str, Any]) -> None:
    write_atomic(path, _encode(record))


def write_cache(path: str, cache: dict[str, Any]) -> None:
    """Write without waiting for the disk, since a power cut that damages a cache loses nothing."""
    write_atomic(path, _encode(cache), durable=False)


def typed_value(stored: dict[str, Any], key: str, kind: type | tuple[type, ...] = str) -> Any:
    """Raises KeyError if the key is missing, and TypeError if its value is of another kind."""
    if not isinstance(stored[key], kind):
        raise TypeError(key)
    return stored[key]


def to_json(value: object, *, sort_keys: bool = False) -> str:
    """Spell all but floats as the standard library does, so that the digests of stored checkpoints stay the same."""
    text = ujson.dumps(value, sort_keys=sort_keys, escape_forward_slashes=False, separators=(", ", ": "))
    return text.replace("\x7f", "\\u007f")


def _encode(keys: dict[str, Any]) -> bytes:
    return to_json({"version": FORMAT_VERSION, **keys}).encode() + b"\n"
