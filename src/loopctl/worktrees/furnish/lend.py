"""Copy files from the user's checkout into a worktree, for the agent to use and not to commit."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from typing import NamedTuple

from loopctl.checkpoints import history
from loopctl.checkpoints.model import read_extras
from loopctl.checkpoints.save.lent_files import lent_for_work
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.errors import LoopctlError
from loopctl.git.folders import is_real_folder
from loopctl.git.relative_paths import is_file_at, is_free_for_folder
from loopctl.git.status import ARGUMENTS, Status
from loopctl.repository import find_repository
from loopctl.system.atomic_files import DRAFT_SUFFIX
from loopctl.worktrees.furnish.git_settings import add_settings
from loopctl.worktrees.furnish.ignore_rules import committable, ignored_among, is_ignore_file
from loopctl.worktrees.furnish.origin import Origin, read_origin
from loopctl.worktrees.furnish.users_checkout import UsersCheckout, changed_paths


class PutBack(NamedTuple):
    copied: list[str]
    lost: list[str]
    """The files that the user's checkout no longer has either."""
    not_ignored: list[str]
    """The files that were left out, since the worktree's rules would now let them be committed."""


def lend(store: WorktreeStore, checkout: UsersCheckout, paths: Iterable[str], origin: Origin) -> list[str]:
    """Copy the files, but over none that was written or deleted there since the base. `origin` notes what is lent.

    One that the user's checkout ignores is lent only if the worktree ignores it too, so ignore files go first.
    """
    wanted = [path for path in paths if path not in origin.lent]
    lent = _lend_untouched(store, checkout, [path for path in wanted if is_ignore_file(path)], origin)
    exposed = left_out_as_committable(store, checkout, wanted)
    others = [path for path in wanted if not is_ignore_file(path) and path not in exposed]
    return sorted(lent + _lend_untouched(store, checkout, others, origin))


def left_out_as_committable(store: WorktreeStore, checkout: UsersCheckout, paths: Iterable[str]) -> set[str]:
    ignored = [path for path in paths if checkout.is_ignored(path)]
    reachable = [path for path in ignored if is_free_for_folder(store.path, os.path.dirname(path) or os.curdir)]
    return committable(checkout.git, store.worktree_git(), reachable)


def _lend_untouched(store: WorktreeStore, checkout: UsersCheckout, wanted: list[str], origin: Origin) -> list[str]:
    if not wanted:
        return []
    git = store.worktree_git()
    in_index = set(git.fields("ls-files", "-z"))
    touched = set(git.fields("diff", "--name-only", "--no-renames", "-z", checkout.base, "--"))
    lent = []
    for path in wanted:
        is_new_there = path not in in_index and os.path.lexists(os.path.join(store.path, path))
        if path in touched or is_new_there or not _copy(checkout.top, store.path, path):
            continue
        lent.append(path)
        origin.lent[path] = digest_of(store.path, path)
        if checkout.is_ignored(path):
            origin.ignored.append(path)
    return lent


def put_back_loans(store: WorktreeStore) -> PutBack:
    """Give a repaired worktree its own git settings, and the ignored lent files that no checkpoint brought back."""
    origin = read_origin(store)
    add_settings(store, origin.git_settings)
    deleted = _deleted_loans(store) if origin.ignored else []
    wanted = [path for path in origin.ignored if path not in deleted]
    return _copy_missing(store, origin, [*wanted, *origin.guards])


def put_back_guards(store: WorktreeStore) -> None:
    """Put back the hooks' files. After a `git clean -x`, git would commit without them and say nothing."""
    origin = read_origin(store)
    _copy_missing(store, origin, origin.guards)


def uncommitted_work(worktree: str) -> list[str]:
    """List the paths that hold it. Loops' own files under .claude don't, nor do lent files that are as they came."""
    try:
        store = WorktreeStore(find_repository(worktree), worktree)
        git = store.worktree_git()
        changed = changed_paths(Status(git.start(*ARGUMENTS, "--", ":/", ":(top,exclude).claude")))
        # git's status says nothing of a lent file that is ignored.
        if loans := lent_for_work(store):
            changed |= loans.intersection(git.fields("--literal-pathspecs", "ls-files", "--others", "-z", "--", *loans))
    except LoopctlError:
        return []
    lent = read_origin(store).lent
    return sorted(path for path in changed if path not in lent or lent[path] != digest_of(worktree, path))


def digest_of(top: str, path: str) -> str:
    """Return a text that is equal for two files or links with the same content, and empty where there is neither."""
    full_path = os.path.join(top, path)
    if not is_file_at(top, path):
        return ""
    if os.path.islink(full_path):
        return f"link to {os.readlink(full_path)}"
    try:
        with open(full_path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except PermissionError:
        return f"unreadable {full_path}"


def _deleted_loans(store: WorktreeStore) -> list[str]:
    newest = history.newest(store)
    return read_extras(store.git(), newest).deleted_loans if newest else []


def _copy_missing(store: WorktreeStore, origin: Origin, paths: list[str]) -> PutBack:
    missing = [path for path in dict.fromkeys(paths) if not os.path.lexists(os.path.join(store.path, path))]
    if not missing:
        return PutBack([], [], [])
    copied = [path for path in missing if is_ignore_file(path) and _copy(origin.checkout, store.path, path)]
    others = [path for path in missing if not is_ignore_file(path)]
    ignored = ignored_among(store.worktree_git(), others)
    exposed = [path for path in others if path in origin.ignored and path not in ignored]
    copied += [path for path in others if path not in exposed and _copy(origin.checkout, store.path, path)]
    return PutBack(copied, [path for path in missing if path not in copied and path not in exposed], exposed)


def _copy(source_top: str, target_top: str, path: str) -> bool:
    """Copy one file or link whole or not at all, through no link on either side. Return whether it was copied."""
    target = os.path.join(target_top, path)
    parent = os.path.dirname(path)
    has_a_way = not parent or is_free_for_folder(target_top, parent)
    if not has_a_way or is_real_folder(target) or not is_file_at(source_top, path):
        return False
    draft = os.path.join(target_top, parent, f".lent.{os.getpid()}{DRAFT_SUFFIX}")
    try:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        shutil.copy(os.path.join(source_top, path), draft, follow_symlinks=False)
        os.replace(draft, target)
    except (FileNotFoundError, PermissionError):
        return False
    finally:
        if os.path.lexists(draft):
            os.unlink(draft)
    return True
