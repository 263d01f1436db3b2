"""Keep what the user's checkout ignores from becoming committable in a worktree, whose rules may be older."""

import os
import tempfile
from collections.abc import Collection, Iterable

from loopctl.checkpoints.restore.write_files import write_files
from loopctl.git.objects import list_tree
from loopctl.git.plumbing import Git, join_fields, split_fields
from loopctl.git.relative_paths import is_file_at, is_free_for_folder, prefixes
from loopctl.git.status import id_of
from loopctl.worktrees.furnish.users_checkout import UsersCheckout

NOT_IGNORED = "the worktree doesn't ignore it, so it could be committed; commit the rule that ignores it"
_IGNORE_FILE = ".gitignore"


def is_ignore_file(path: str) -> bool:
    return os.path.basename(path) == _IGNORE_FILE


def ignored_among(git: Git, paths: Iterable[str]) -> set[str]:
    """Return the paths that the rules in git's work tree ignore, whether or not a file is there."""
    # git refuses a path beyond a link, and the prefix keeps it from reading a leading colon as a pathspec's magic.
    asked = [f"./{path}" for path in paths if is_free_for_folder(git.work_tree, os.path.dirname(path) or os.curdir)]
    if not asked:
        return set()
    ignored = git.start("check-ignore", "--no-index", "-z", "--stdin").finish(join_fields(asked), check=False)
    return {path.removeprefix("./") for path in split_fields(ignored)}


def committable(checkout_git: Git, worktree_git: Git, paths: Iterable[str]) -> set[str]:
    """Return the paths that the checkout ignores and the worktree doesn't. An ignore file may well ignore itself."""
    ignored = ignored_among(checkout_git, [path for path in paths if not is_ignore_file(path)])
    return ignored - ignored_among(worktree_git, ignored)


def ignore_files_needed(checkout: UsersCheckout, paths: Collection[str]) -> list[str]:
    """Return the user's ignore files without which a checkout of the base would not ignore these files as they do."""
    ignored = [path for path in paths if checkout.is_ignored(path)]
    if not ignored:
        return []
    in_base = list_tree(checkout.git, checkout.base, *_ignore_files_above(ignored))
    with tempfile.TemporaryDirectory(prefix="loopctl-") as folder:
        git_of_base = checkout.git.elsewhere(folder)
        write_files(git_of_base, in_base, {})
        exposed = committable(checkout.git, git_of_base, ignored)
    present = [path for path in _ignore_files_above(exposed) if is_file_at(checkout.top, path)]
    return [path for path in present if _differs_from(checkout, path, in_base)]


def _ignore_files_above(paths: Iterable[str]) -> list[str]:
    folders = {folder for path in paths for folder in ("", *prefixes(path)[:-1])}
    return sorted(os.path.join(folder, _IGNORE_FILE) for folder in folders)


def _differs_from(checkout: UsersCheckout, path: str, entries: dict[str, str]) -> bool:
    return path not in entries or id_of(entries[path]) != checkout.git.text("hash-object", "--", path)
