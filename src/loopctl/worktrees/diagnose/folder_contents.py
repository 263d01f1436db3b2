"""Judge from its files whether a folder that git doesn't vouch for is a worktree's."""

import os
from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from loopctl.git.objects import list_tree
from loopctl.git.plumbing import Git, join_fields, quote_path, split_fields
from loopctl.git.relative_paths import is_file_at
from loopctl.git.status import id_of, is_regular
from loopctl.repository import Repository

_FILES_SAMPLED = 200
_TIPS_COMPARED = 20
_ENOUGH_ALIKE = 3
_LITTER = {".git", ".claude", ".codex", ".gemini", ".idea", ".vscode", ".DS_Store"}


class Contents(Enum):
    WORKTREE = "most of the worktree's files"
    REMNANT = "a few of its files, or only what tools leave behind"
    UNRELATED = "something else"


class Overlap(NamedTuple):
    """How a folder compares with the files that the worktree is known to have had."""

    known: int
    present: int
    """How many of the known paths are in the folder."""
    alike: int
    """How many of those, in a sample, also have a known content."""


def is_occupied(path: str) -> bool:
    return os.path.isfile(path) or has_files(path)


def has_files(folder: str) -> bool:
    """Say whether the folder holds any file or link, at any depth, other than `.git`."""
    for parent, folders, files in os.walk(folder):
        if any(name != ".git" for name in files):
            return True
        if any(os.path.islink(os.path.join(parent, name)) for name in folders):
            return True
    return False


def judge_contents(repo: Repository, folder: str, commits: list[str], *, claim: bool) -> Contents:
    """Compare the folder with `commits`, which hold what the worktree is known to have had."""
    git = Git(repo.common_dir)
    trees = [list_tree(git, commit) for commit in commits]
    known = {path for tree in trees for path in tree}
    present = [path for path in sorted(known) if is_file_at(folder, path)]
    alike = 0
    for path, blob in _hash_sample(git, folder, present).items():
        if any(id_of(tree.get(path, "")) == blob for tree in trees):
            alike += 1
    overlap = Overlap(len(known), len(present), alike)
    return verdict(overlap, claim=claim, has_strangers=lambda: _has_strangers(repo, folder, known))


def verdict(overlap: Overlap, *, claim: bool, has_strangers: Callable[[], bool]) -> Contents:
    """Decide whose the folder is. `has_strangers` is asked last, because it starts a process."""
    has_most_files = overlap.present * 2 > overlap.known
    if has_most_files and (overlap.alike or claim):
        return Contents.WORKTREE
    if claim or overlap.alike >= _ENOUGH_ALIKE:
        return Contents.REMNANT
    if overlap.present and not overlap.alike:
        return Contents.UNRELATED
    return Contents.UNRELATED if has_strangers() else Contents.REMNANT


def closest_commit(repo: Repository, folder: str) -> str:
    """Return the recent branch tip that the folder's files differ least from, or "" if there is no branch."""
    git = Git(repo.common_dir)
    recent = ("--sort=-committerdate", f"--count={_TIPS_COMPARED}")
    tips = git.text("for-each-ref", *recent, "--format=%(objectname)", "refs/heads/").split()
    return min(dict.fromkeys(tips), key=lambda commit: _distance(git, folder, commit), default="")


def _distance(git: Git, folder: str, commit: str) -> tuple[int, int]:
    """Return a sort key: the fewest differences first, and among equals the most files in common."""
    tree = {path: entry for path, entry in list_tree(git, commit).items() if is_regular(entry)}
    present = [path for path in tree if is_file_at(folder, path)]
    changed = [path for path, blob in _hash_sample(git, folder, present).items() if id_of(tree[path]) != blob]
    missing = len(tree) - len(present)
    return len(changed) + missing, -len(present)


def _hash_sample(git: Git, folder: str, paths: list[str]) -> dict[str, str]:
    """Return the blob id of each readable file in an even sample of `paths`."""
    stride = len(paths) // _FILES_SAMPLED + 1
    sample = [path for path in paths[::stride] if _is_readable_file(os.path.join(folder, path))]
    listing = "".join(quote_path(os.path.join(folder, path)) + "\n" for path in sample)
    blobs = git.text("hash-object", "--no-filters", "--stdin-paths", input=os.fsencode(listing)).split()
    return dict(zip(sample, blobs, strict=True))


def _is_readable_file(file: str) -> bool:
    return os.path.isfile(file) and os.access(file, os.R_OK)


def _has_strangers(repo: Repository, folder: str, known_paths: set[str]) -> bool:
    """Say whether the top of the folder has anything that is neither known, nor a tool's litter, nor ignored."""
    known_names = {path.partition("/")[0] for path in known_paths}
    strangers = set(os.listdir(folder)) - _LITTER - known_names
    return bool(strangers - _ignored(repo, folder, strangers))


def _ignored(repo: Repository, folder: str, names: set[str]) -> set[str]:
    """Return the names that the main checkout's rules ignore, since the folder's own .gitignore may be gone."""
    if not names or repo.bare:
        return set()
    asked = []
    for name in names:
        suffix = "/" if os.path.isdir(os.path.join(folder, name)) else ""
        asked.append(f"./{name}{suffix}")
    checking = Git(repo.common_dir, repo.root).start("check-ignore", "--no-index", "-z", "--stdin")
    ignored = split_fields(checking.finish(join_fields(asked), check=False))
    return {name.removeprefix("./").rstrip("/") for name in ignored}
