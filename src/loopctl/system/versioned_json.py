"""loopctl's own JSON files, each stamped with the format version."""

from __future__ import annotations

from loopctl import lean_json
from loopctl.errors import LoopctlError
from loopctl.system.atomic_files import write_atomic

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


def read_record(path: str) -> dict[str, Any]:
    """Empty for an absent or damaged file: no record holds a user's work, so none may block getting it back."""
    try:
        with open(path, "rb") as file:
            record = lean_json.loads(file.read())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    if not isinstance(record, dict) or not isinstance(version := record.pop("version", None), int):
        return {}
    if version > FORMAT_VERSION:
        raise NewerFormatError(path, version)
    return record


def write_record(path: str, record: dict[str, Any], *, durable: bool = True) -> None:
    write_atomic(path, lean_json.dumps({"version": FORMAT_VERSION, **record}).encode() + b"\n", durable=durable)
