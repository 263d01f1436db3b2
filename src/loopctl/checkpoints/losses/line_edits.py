"""Compare two versions of a text file by what each did to the lines of the committed one."""

from loopctl.git.objects import read_small_blobs
from loopctl.git.plumbing import Git
from loopctl.git.status import id_of, is_regular

_LARGEST_TEXT = 2**20


def read_texts(git: Git, entries: list[str]) -> dict[str, bytes]:
    """Return the content of those entries that are text files of a usual size. An absent file counts as empty."""
    files = {entry for entry in entries if is_regular(entry)}
    blobs = read_small_blobs(git, sorted({id_of(entry) for entry in files}), _LARGEST_TEXT)
    texts = {"": b""}
    for entry in files:
        content = blobs.get(id_of(entry))
        if content is not None and b"\0" not in content:
            texts[entry] = content
    return texts


def has_conflict_markers(text: bytes) -> bool:
    return any(line.startswith(b"<<<<<<< ") for line in text.split(b"\n"))


class Edit:
    """The lines that one version added to `original`, and those that it removed."""

    def __init__(self, original: bytes, edited: bytes) -> None:
        self._original = original
        self._edited = edited
        self._added = _telling_lines(edited) - _telling_lines(original)
        self._removed = _telling_lines(original) - _telling_lines(edited)

    def share_gone_from(self, later: bytes) -> float:
        """Return how much of the edit a later version lacks, from 0 to 1. Added lines count, or else removed ones."""
        lines = _telling_lines(later)
        if self._added:
            return len(self._added - lines) / len(self._added)
        if self._removed:
            return len(self._removed & lines) / len(self._removed)
        return 0

    def is_wholly_in(self, later: bytes) -> bool:
        lines = _telling_lines(later)
        return bool(self._added) and self._added <= lines and self._removed.isdisjoint(lines)

    def is_apart_from(self, other: bytes) -> bool:
        """Tell whether another version changed the original only elsewhere, and so is no rewrite of this edit."""
        start, end = _changed_range(self._original, self._edited)
        other_start, other_end = _changed_range(self._original, other)
        return end < other_start or other_end < start


def _telling_lines(text: bytes) -> set[bytes]:
    """Leave out blank lines and lone brackets, which any two edits may share."""
    lines = {line.rstrip() for line in text.split(b"\n")}
    return {line for line in lines if line.strip(b" \t{}[](),;")}


def _changed_range(original: bytes, edited: bytes) -> tuple[int, int]:
    """Return the numbers of the first line of `original` that the edit touched, and of the one after the last."""
    old = original.splitlines()
    new = edited.splitlines()
    start = _common_length(old, new)
    unchanged_at_end = _common_length(old[start:][::-1], new[start:][::-1])
    return start, len(old) - unchanged_at_end


def _common_length(first: list[bytes], second: list[bytes]) -> int:
    length = 0
    for one, other in zip(first, second, strict=False):
        if one != other:
            break
        length += 1
    return length
