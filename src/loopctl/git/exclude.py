"""Keep a block of our own lines in info/exclude. Removing them all gives back the file as it was, or its absence."""

import os
from collections.abc import Callable, Iterable

from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic
from loopctl.system.locks import Lock

_BEGIN = b"# begin loopctl"
_END = b"# end loopctl\n"
_END_WITH_CRLF = b"# end loopctl\r\n"

# A note after the opening line remembers what adding the block did to the file.
_NEW_FILE = b" (new file)"
_ADDED_NEWLINE = b" (after a line with no end)"

_Edit = Callable[[list[bytes]], list[bytes]]


def exclude(repo: Repository, patterns: Iterable[str]) -> None:
    added = _encode(patterns)
    _change_file(repo, lambda ours: list(dict.fromkeys(ours + added)))


def unexclude(repo: Repository, patterns: Iterable[str]) -> None:
    removed = _encode(patterns)
    _change_file(repo, lambda ours: [line for line in ours if line not in removed])


def _encode(patterns: Iterable[str]) -> list[bytes]:
    # The file has no way to spell a newline, so any one character stands for it.
    return [os.fsencode(pattern).replace(b"\n", b"?") for pattern in patterns]


def _change_file(repo: Repository, edit: _Edit) -> None:
    path = os.path.join(repo.common_dir, "info", "exclude")
    current = _read(path)
    if _edited(current, edit) == current:
        return
    with Lock(repo.data("locks", "exclude"), "info/exclude", wait=10):
        content = _edited(_read(path), edit)
        if content is not None:
            write_atomic(path, content)
        elif os.path.exists(path):
            os.unlink(os.path.realpath(path))


def _read(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None


def _edited(content: bytes | None, edit: _Edit) -> bytes | None:
    """Apply `edit` to our lines. None stands for an absent file."""
    block = _find_block(content) or _new_block(content)
    wanted = edit(block.lines)
    if wanted == block.lines:
        return content
    if wanted:
        return block.file_with(wanted)
    return block.file_without_it()


class _Block:
    """Our lines, and the user's text around them."""

    def __init__(self, before: bytes, note: bytes, lines: list[bytes], after: bytes) -> None:
        self.before = before
        self.note = note
        self.lines = lines
        self.after = after

    def file_with(self, lines: list[bytes]) -> bytes:
        return self.before + b"\n".join([_BEGIN + self.note, *lines, _END]) + self.after

    def file_without_it(self) -> bytes | None:
        if self.note == _ADDED_NEWLINE and not self.after:
            return self.before[:-1]
        rest = self.before + self.after
        if self.note == _NEW_FILE and not rest:
            return None
        return rest


def _find_block(content: bytes | None) -> _Block | None:
    if content is None:
        return None
    before, begun, rest = content.rpartition(_BEGIN)
    inside, ended, after = rest.replace(_END_WITH_CRLF, _END).partition(_END)
    if not (begun and ended):
        return None
    note, *lines = inside.splitlines()
    return _Block(before, note, lines, after)


def _new_block(content: bytes | None) -> _Block:
    """Return an empty block at the end of the file."""
    if content is None:
        return _Block(before=b"", note=_NEW_FILE, lines=[], after=b"")
    if content and not content.endswith(b"\n"):
        return _Block(before=content + b"\n", note=_ADDED_NEWLINE, lines=[], after=b"")
    return _Block(before=content, note=b"", lines=[], after=b"")
