"""Our own lines in info/exclude. Removing them all gives back the file as it was, or its absence."""

import os
from collections.abc import Callable, Iterable

from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic
from loopctl.system.locks import Lock

_BEGIN, _END = b"# begin loopctl", b"# end loopctl\n"
# The opening line remembers what adding the block did to the file.
_NEW_FILE, _ADDED_NEWLINE = b" (new file)", b" (after a line with no end)"


def exclude(repo: Repository, patterns: Iterable[str]) -> None:
    added = _encode(patterns)
    _change(repo, lambda ours: list(dict.fromkeys(ours + added)))


def unexclude(repo: Repository, patterns: Iterable[str]) -> None:
    removed = _encode(patterns)
    _change(repo, lambda ours: [line for line in ours if line not in removed])


def _encode(patterns: Iterable[str]) -> list[bytes]:
    # The file has no way to spell a newline, so any one character stands for it.
    return [os.fsencode(pattern).replace(b"\n", b"?") for pattern in patterns]


def _change(repo: Repository, edit: Callable[[list[bytes]], list[bytes]]) -> None:
    path = os.path.join(repo.common_dir, "info", "exclude")
    if _edited(current := _read(path), edit) == current:
        return
    with Lock(repo.data("locks", "exclude"), "info/exclude", wait=10):
        if (content := _edited(_read(path), edit)) is not None:
            write_atomic(path, content)
        elif os.path.exists(path):
            os.unlink(os.path.realpath(path))


def _read(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None


def _edited(content: bytes | None, edit: Callable[[list[bytes]], list[bytes]]) -> bytes | None:
    before, begun, rest = (content or b"").rpartition(_BEGIN)
    block, ended, after = rest.replace(_END[:-1] + b"\r\n", _END).partition(_END)
    if begun and ended:
        note, *ours = block.splitlines()
    else:
        before, after, ours = content or b"", b"", []
        note = _NEW_FILE if content is None else _ADDED_NEWLINE if before[-1:] not in (b"", b"\n") else b""
        before += b"\n" if note == _ADDED_NEWLINE else b""
    if (wanted := edit(ours)) == ours:
        return content
    if wanted:
        return before + b"\n".join([_BEGIN + note, *wanted, _END]) + after
    if note == _ADDED_NEWLINE and not after:
        return before[:-1]
    return None if note == _NEW_FILE and not before + after else before + after
