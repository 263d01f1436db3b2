"""Read trees, blobs and their differences."""

import os
from collections.abc import Iterator

from loopctl.git.plumbing import Git
from loopctl.git.program import GitError
from loopctl.git.status import entry

Delta = dict[str, tuple[str, str]]
"""Each path that differs, with its entry before and after."""

_BATCH_BYTES = 16 * 2**20
_COMMITS_SEARCHED = 500


def list_tree(git: Git, tree: str, *paths: str) -> dict[str, str]:
    entries = {}
    for line in git.fields("--literal-pathspecs", "ls-tree", "-r", "-z", "--full-tree", tree, "--", *paths):
        header, _, path = line.partition("\t")
        mode, _, object_id = header.split()
        entries[path] = entry(mode, object_id)
    return entries


def diff_trees(git: Git, old: str, new: str) -> Delta:
    return {} if old == new else dict(_raw_changes(git, "diff-tree", "-r", old, new))


def diff_index(git: Git, tree: str, *, intended: bool = False) -> Delta:
    """Conflicted paths count as absent from the index, and unless `intended` so do those marked intent-to-add."""
    tree = tree or git.text("hash-object", "-t", "tree", "--stdin")
    return dict(
        _raw_changes(git, "diff-index", "--cached", f"--ita-{'visible' if intended else 'invisible'}-in-index", tree)
    )


def committed_versions(git: Git, *revisions: str) -> set[tuple[str, str]]:
    """Each path and entry that the newest of these commits introduced."""
    commits = git.run("rev-list", f"-{_COMMITS_SEARCHED}", *revisions)
    changes = _raw_changes(git, "diff-tree", "--stdin", "-r", "--root", "--no-commit-id", input=commits)
    return {(path, new) for path, (_, new) in changes}


def _raw_changes(git: Git, command: str, *args: str, input: bytes = b"") -> Iterator[tuple[str, tuple[str, str]]]:
    options = ("--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none")
    fields = git.fields(command, *options, *args, "--", input=input)
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = header[1:].split()
        yield path, (entry(old_mode, old_id), entry(new_mode, new_id))


def index_conflicts(git: Git) -> dict[str, list[str]]:
    """The entries of stages 1, 2 and 3."""
    conflicts: dict[str, list[str]] = {}
    for line in git.fields("ls-files", "--unmerged", "-z"):
        header, _, path = line.partition("\t")
        conflicts.setdefault(path, ["", "", ""])[int(header[-1]) - 1] = header[:-2]
    return conflicts


def read_blobs(git: Git, object_ids: list[str]) -> Iterator[bytes]:
    """In order, and a few megabytes at a time."""
    sizes = git.text("cat-file", "--batch-check=%(objectsize)", input=_lines(object_ids)) if object_ids else ""
    batch: list[str] = []
    total = 0
    for object_id, size in zip(object_ids, sizes.splitlines(), strict=True):
        if not size.isdigit():
            raise GitError("cat-file", f"the object {object_id} is missing")
        batch.append(object_id)
        if (total := total + int(size)) > _BATCH_BYTES:
            yield from _read_batch(git, batch)
            batch, total = [], 0
    yield from _read_batch(git, batch)


def _read_batch(git: Git, object_ids: list[str]) -> Iterator[bytes]:
    output = git.run("cat-file", "--batch=%(objectsize)", input=_lines(object_ids)) if object_ids else b""
    position = 0
    for _ in object_ids:
        start = output.index(b"\n", position) + 1
        end = start + int(output[position:start])
        yield output[start:end]
        position = end + 1


def _lines(words: list[str]) -> bytes:
    return os.fsencode("".join(f"{word}\n" for word in words))
