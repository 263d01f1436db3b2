"""Read trees, blobs and their differences. An entry is "<mode> <object id>", or "" where there is no file."""

import os
from collections.abc import Container, Iterator

from loopctl.git.plumbing import Git, as_lines, quote_path
from loopctl.git.program import GitError
from loopctl.git.status import entry

Delta = dict[str, tuple[str, str]]
"""Each path that differs, with its entry before and after."""

_BATCH_BYTES = 16 * 2**20
_SMALL_FILE_BYTES = 2**20
_COMMITS_SEARCHED = 500
_RAW_DIFF = ("--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none")


def list_tree(git: Git, tree: str, *paths: str) -> dict[str, str]:
    """Map each file in the tree, or below the given paths, to its entry."""
    entries = {}
    for line in git.fields("--literal-pathspecs", "ls-tree", "-r", "-z", "--full-tree", tree, "--", *paths):
        header, _, path = line.partition("\t")
        mode, _type, object_id = header.split()
        entries[path] = entry(mode, object_id)
    return entries


def diff_trees(git: Git, old: str, new: str) -> Delta:
    if old == new:
        return {}
    return dict(_raw_changes(git, "diff-tree", "-r", old, new))


def changed_entries(git: Git, old: str, new: str) -> dict[str, str]:
    """Return the entry in `new` of each path that differs. It is empty for a path that was deleted."""
    return {path: entry for path, (_, entry) in diff_trees(git, old, new).items()}


def diff_index(git: Git, tree: str, *, intended: bool = False) -> Delta:
    """Compare the index with a tree, or with nothing if `tree` is empty.

    Conflicted paths count as absent from the index, and unless `intended` so do those marked intent-to-add.
    """
    if not tree:
        tree = git.text("hash-object", "-t", "tree", "--stdin")
    intent_to_add = "--ita-visible-in-index" if intended else "--ita-invisible-in-index"
    return dict(_raw_changes(git, "diff-index", "--cached", intent_to_add, tree))


def committed_versions(git: Git, *revisions: str) -> set[tuple[str, str]]:
    """Return each path and entry that the newest few hundred of these commits introduced."""
    commits = git.run("rev-list", f"-{_COMMITS_SEARCHED}", *revisions)
    changes = _raw_changes(git, "diff-tree", "--stdin", "-r", "--root", "--no-commit-id", input=commits)
    return {(path, new) for path, (_old, new) in changes}


def _raw_changes(git: Git, command: str, *args: str, input: bytes = b"") -> Iterator[tuple[str, tuple[str, str]]]:
    """Run one of git's diff commands, and yield the items of a `Delta`."""
    fields = git.fields(command, *_RAW_DIFF, *args, "--", input=input)
    headers = fields[::2]
    paths = fields[1::2]
    for header, path in zip(headers, paths, strict=True):
        old_mode, new_mode, old_id, new_id, _status = header.removeprefix(":").split()
        yield path, (entry(old_mode, old_id), entry(new_mode, new_id))


def index_entries(git: Git, *paths: str) -> dict[str, str]:
    """Map each path in the index that is in no conflict, or only those below the given paths, to its entry."""
    entries = {}
    for line in git.fields("--literal-pathspecs", "ls-files", "--stage", "-z", "--", *paths):
        header, _, path = line.partition("\t")
        staged_entry, _, stage = header.rpartition(" ")
        if stage == "0":
            entries[path] = staged_entry
    return entries


def untracked_files(git: Git, *, except_for: Container[str] = ()) -> dict[str, str]:
    """Map each file that is neither tracked nor ignored to the id that its bytes would have, or "" if it is large."""
    paths = [path for path in git.fields("ls-files", "--others", "--exclude-standard", "-z") if path not in except_for]
    small = [path for path in paths if _is_small_file(os.path.join(git.work_tree, path))]
    hashing = git.start("hash-object", "--no-filters", "--stdin-paths")
    # If a file vanishes meanwhile, git stops there, and those after it go without an id.
    object_ids = hashing.finish(as_lines([quote_path(path) for path in small]), check=False).decode().split()
    return dict.fromkeys(paths, "") | dict(zip(small, object_ids, strict=False))


def _is_small_file(path: str) -> bool:
    try:
        return os.path.isfile(path) and os.path.getsize(path) < _SMALL_FILE_BYTES
    except OSError:
        return False


def index_conflicts(git: Git) -> dict[str, list[str]]:
    """Map each conflicted path to its entries in stages 1, 2 and 3."""
    conflicts: dict[str, list[str]] = {}
    for line in git.fields("ls-files", "--unmerged", "-z"):
        header, _, path = line.partition("\t")
        staged_entry, _, stage = header.rpartition(" ")
        sides = conflicts.setdefault(path, ["", "", ""])
        sides[int(stage) - 1] = staged_entry
    return conflicts


def is_connected(git: Git, commits: list[str]) -> bool:
    """Tell whether these commits are there with all their ancestors."""
    try:
        git.using(GIT_NO_LAZY_FETCH="1").run("rev-list", "--quiet", "--stdin", input=as_lines(commits))
    except GitError:
        return False
    return True


def blob_sizes(git: Git, object_ids: list[str]) -> dict[str, int]:
    """Return the size of each of these objects that the repository has."""
    if not object_ids:
        return {}
    sizes = git.text("cat-file", "--batch-check=%(objectsize)", input=as_lines(object_ids)).splitlines()
    return {object_id: int(size) for object_id, size in zip(object_ids, sizes, strict=True) if size.isdigit()}


def read_small_blobs(git: Git, object_ids: list[str], most_bytes: int) -> dict[str, bytes]:
    """Return the content of those blobs that are there and no larger than this, by id."""
    small = [object_id for object_id, size in blob_sizes(git, object_ids).items() if size <= most_bytes]
    return dict(zip(small, read_blobs(git, small), strict=True))


def read_blobs(git: Git, object_ids: list[str]) -> Iterator[bytes]:
    """Yield the blobs' contents in order, with only a few megabytes in memory at a time."""
    sizes = blob_sizes(git, object_ids)
    batch: list[str] = []
    batch_bytes = 0
    for object_id in object_ids:
        if object_id not in sizes:
            raise GitError("cat-file", f"the object {object_id} is missing")
        batch.append(object_id)
        batch_bytes += sizes[object_id]
        if batch_bytes > _BATCH_BYTES:
            yield from _read_batch(git, batch)
            batch = []
            batch_bytes = 0
    if batch:
        yield from _read_batch(git, batch)


def write_blobs(git: Git, contents: list[bytes]) -> list[str]:
    """Store each as it is, and return their ids."""
    return [git.text("hash-object", "-w", "--no-filters", "--stdin", input=content) for content in contents]


def _read_batch(git: Git, object_ids: list[str]) -> Iterator[bytes]:
    # For each object git prints a line with its size, then its content and a newline.
    output = git.run("cat-file", "--batch=%(objectsize)", input=as_lines(object_ids))
    position = 0
    for _ in object_ids:
        start = output.index(b"\n", position) + 1
        size = int(output[position:start])
        yield output[start : start + size]
        position = start + size + 1
