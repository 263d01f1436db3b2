"""Whose is a folder that git doesn't vouch for? Judged by what it holds. Reads only."""

import os
from enum import Enum

from loopctl.checkpoints.restore.write_files import is_file_at
from loopctl.git.objects import list_tree
from loopctl.git.plumbing import Git, join_fields, quote_path, split_fields
from loopctl.git.status import id_of, is_regular
from loopctl.repository import Repository

_SAMPLE = 200
_CANDIDATES = 20
_ENOUGH_ALIKE = 3
_LITTER = {".git", ".claude", ".codex", ".gemini", ".idea", ".vscode", ".DS_Store"}


class Contents(Enum):
    WORKTREE = "most of the worktree's files"
    REMNANT = "a few of its files, or only what tools leave behind"
    UNRELATED = "something else"


def has_files(folder: str) -> bool:
    for parent, folders, files in os.walk(folder):
        if any(name != ".git" for name in files) or any(os.path.islink(f"{parent}/{name}") for name in folders):
            return True
    return False


def judge(repo: Repository, folder: str, commits: list[str], *, claim: bool) -> Contents:
    """`commits` hold what the worktree is known to have had."""
    git = Git(repo.common_dir)
    trees = [list_tree(git, commit) for commit in commits]
    known = {path for tree in trees for path in tree}
    present = [path for path in sorted(known) if is_file_at(folder, path)]
    on_disk = _hash_sample(git, folder, present)
    alike = sum(any(id_of(tree.get(path, "")) == blob for tree in trees) for path, blob in on_disk.items())
    if (alike or claim) and len(present) * 2 > len(known):
        return Contents.WORKTREE
    strangers = set(os.listdir(folder)) - _LITTER - {path.partition("/")[0] for path in known}
    fits = (alike or not present) and not strangers - _ignored(repo, folder, strangers)
    return Contents.REMNANT if claim or fits or alike >= _ENOUGH_ALIKE else Contents.UNRELATED


def closest_commit(repo: Repository, folder: str) -> str:
    """Of the recent branch tips, the one that the folder's files differ least from."""
    git = Git(repo.common_dir)
    recent = ("--sort=-committerdate", f"--count={_CANDIDATES}", "--format=%(objectname)", "refs/heads/")

    def differences(commit: str) -> tuple[int, int]:
        tree = {path: entry for path, entry in list_tree(git, commit).items() if is_regular(entry)}
        present = [path for path in tree if is_file_at(folder, path)]
        changed = sum(id_of(tree[path]) != blob for path, blob in _hash_sample(git, folder, present).items())
        return changed + len(tree) - len(present), -len(present)

    return min(dict.fromkeys(git.text("for-each-ref", *recent).split()), key=differences, default="")


def _hash_sample(git: Git, folder: str, paths: list[str]) -> dict[str, str]:
    files = {path: os.path.join(folder, path) for path in paths[:: len(paths) // _SAMPLE + 1]}
    files = {path: file for path, file in files.items() if os.path.isfile(file) and os.access(file, os.R_OK)}
    listing = os.fsencode("".join(f"{quote_path(file)}\n" for file in files.values()))
    return dict(
        zip(files, git.text("hash-object", "--no-filters", "--stdin-paths", input=listing).split(), strict=True)
    )


def _ignored(repo: Repository, folder: str, names: set[str]) -> set[str]:
    """By the main checkout's rules, since the folder's own .gitignore may be gone."""
    if not names or repo.bare:
        return set()
    asked = [f"./{name}/" if os.path.isdir(os.path.join(folder, name)) else f"./{name}" for name in names]
    asking = Git(repo.common_dir, repo.root).start("check-ignore", "--no-index", "-z", "--stdin")
    return {name[2:].rstrip("/") for name in split_fields(asking.finish(join_fields(asked), check=False))}
