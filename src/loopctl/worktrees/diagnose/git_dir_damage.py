"""Name the damage inside a git dir: to its HEAD, its branch, its index or the objects."""

import os
from contextlib import suppress
from functools import lru_cache

from loopctl.checkpoints import history
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git import admin_files
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose import branches, reflogs
from loopctl.worktrees.diagnose.damage import Damage, Diagnosis, Tip
from loopctl.worktrees.diagnose.folder_contents import has_files
from loopctl.worktrees.diagnose.lost_tips import find_tip

_SMALLEST_INDEX_BYTES = 32
_OBJECT_FILE_NAME_LENGTHS = (38, 62)


def looks_sound(repo: Repository, git_dir: str) -> bool:
    """Say at a glance, with no process, that the index and HEAD are in order. A no needs a closer look."""
    if not _has_sound_index(git_dir):
        return False
    head = admin_files.read_small(git_dir, "HEAD")
    if not head:
        return False
    if admin_files.uses_reftable(repo) or admin_files.is_object_id(head):
        return True
    return branches.has_tip(repo, admin_files.head_branch(git_dir))


def head_damage(store: WorktreeStore, git_dir: str, asked_branch: str) -> Diagnosis | None:
    """Name the damage to HEAD, or to the branch that it names."""
    repo = store.repo
    if not _head_is_readable(repo, git_dir):
        return _broken_head(store, git_dir, asked_branch)
    branch = admin_files.branch_of(git_dir)
    if not branch or branches.has_tip(repo, branch) or _is_unborn(repo, git_dir, branch):
        return None
    # During a rebase or bisect, HEAD's log doesn't follow the branch.
    logging_git_dir = git_dir if admin_files.head_branch(git_dir) else ""
    if tip := find_tip(repo, branch, logging_git_dir):
        return deleted_branch(repo, store.path, branch, tip)
    return None


def deleted_branch(repo: Repository, path: str, branch: str, tip: Tip) -> Diagnosis:
    state = "damaged" if branches.has_ref_file(repo, branch) else "gone"
    remedy = f"recreate {branch} at {tip.short_id}, from {tip.source}"
    return Diagnosis(path, branch, Damage.BRANCH_DELETED, f"the branch {branch} is {state}", remedy, tip=tip)


def lacks_commondir(repo: Repository, git_dir: str) -> bool:
    return git_dir != repo.common_dir and not admin_files.read_small(git_dir, "commondir")


def _head_is_readable(repo: Repository, git_dir: str) -> bool:
    if lacks_commondir(repo, git_dir):
        return False
    head = admin_files.read_small(git_dir, "HEAD")
    return head.startswith("ref: refs/") or admin_files.is_object_id(head)


def _is_unborn(repo: Repository, git_dir: str, branch: str) -> bool:
    """Tell a branch that has no commit yet from one that was deleted, which looks just the same."""
    if branches.has_ref_file(repo, branch) or history.newest_on_branch(repo, branch):
        return False
    if switched_to := reflogs.last_switch(git_dir):
        return switched_to != branch
    if git_dir == repo.common_dir:
        return True
    # `switch --orphan` logs nothing, but it leaves behind a branch that stands where the log ends.
    left_behind = branches.branches_at(repo, reflogs.last_head(git_dir))
    return any(not branches.holder_of(repo, other) for other in left_behind)


def _broken_head(store: WorktreeStore, git_dir: str, asked_branch: str) -> Diagnosis:
    branch, tip = _guess_head(store, git_dir, asked_branch)
    if branch:
        remedy = f"point HEAD at {branch}"
    elif tip:
        remedy = f"point HEAD at {tip.short_id}"
    else:
        hint = f"Name the branch: `loopctl recover --branch BRANCH {argument(store.path)}`."
        return Diagnosis(store.path, "", Damage.LOST, "its HEAD is damaged, and nothing knows what it held", hint)
    return Diagnosis(store.path, branch, Damage.BROKEN_HEAD, "its HEAD is damaged", remedy, git_dir=git_dir, tip=tip)


def _guess_head(store: WorktreeStore, git_dir: str, asked_branch: str) -> tuple[str, Tip | None]:
    """Return the branch that HEAD named, or else the tip at which it was detached."""
    repo = store.repo
    last_seen = reflogs.last_head(git_dir)
    if last_seen and admin_files.suspended_branch(git_dir):
        return "", Tip(last_seen)
    # While the main HEAD is unreadable, git can't open the repository to read checkpoints.
    saved = history.newest(store) if git_dir != repo.common_dir else None
    tips = admin_files.local_branches(repo)
    candidates = [admin_files.head_branch(git_dir), reflogs.last_switch(git_dir)]
    if saved:
        candidates.append(saved.branch)
    candidates += [asked_branch, branches.branch_named_like(repo, store.path)]
    if last_seen:
        candidates += list(tips)
    for branch in candidates:
        agrees_with_log = branch in tips and last_seen in ("", tips[branch])
        if agrees_with_log and branches.holder_of(repo, branch) in ("", store.path):
            return branch, None
    if last_seen:
        return "", Tip(last_seen)
    if saved and saved.head:
        return "", Tip(saved.head)
    return "", None


def index_damage(store: WorktreeStore, git_dir: str) -> Diagnosis | None:
    if _has_sound_index(git_dir):
        return None
    branch = admin_files.branch_of(git_dir)
    if os.path.exists(os.path.join(git_dir, "index")):
        return _broken_index(store.path, branch, git_dir, "its index is damaged")
    if branch and not branches.has_tip(store.repo, branch):
        return None  # There need be no index before the first commit.
    is_linked = git_dir != store.repo.common_dir
    if is_linked and (is_locked_for_checkout(git_dir) or not has_files(store.path)):
        return _unfinished_checkout(store.path, branch, git_dir)
    return _broken_index(store.path, branch, git_dir, "its index is missing")


def is_locked_for_checkout(git_dir: str) -> bool:
    """Say whether the worktree has the lock that `git worktree add` holds until it is done."""
    return admin_files.read_small(git_dir, "locked") == "initializing"


def lock_notes(git_dir: str) -> tuple[str, ...]:
    lock = os.path.join(git_dir, "index.lock")
    if not os.path.exists(lock):
        return ()
    return (f"{lock} blocks `git add` and `git commit`; delete it if no git is running",)


def _has_sound_index(git_dir: str) -> bool:
    try:
        with open(os.path.join(git_dir, "index"), "rb") as file:
            start = file.read(_SMALLEST_INDEX_BYTES)
    except FileNotFoundError:
        return False
    return len(start) == _SMALLEST_INDEX_BYTES and start.startswith(b"DIRC")


def _broken_index(path: str, branch: str, git_dir: str, summary: str) -> Diagnosis:
    remedy = "rebuild the index from HEAD and the newest checkpoint"
    return Diagnosis(path, branch, Damage.BROKEN_INDEX, summary, remedy, git_dir=git_dir)


def _unfinished_checkout(path: str, branch: str, git_dir: str) -> Diagnosis:
    if _is_open_in_git(os.path.join(git_dir, "index.lock")):
        return Diagnosis(path, branch, Damage.IN_USE, "git is still checking it out", "Wait for git to finish.")
    remedy = "finish the checkout, keeping the files that are there"
    return Diagnosis(path, branch, Damage.HALF_CHECKOUT, "its checkout never finished", remedy, git_dir=git_dir)


def _is_open_in_git(file: str) -> bool:
    import psutil

    from loopctl.system.process_details import read_detail

    def has_it_open(process: psutil.Process) -> bool:
        return process.name() == "git" and any(opened.path == file for opened in process.open_files())

    return any(read_detail(pid, has_it_open, unknown=False) for pid in psutil.pids())


def object_damage(store: WorktreeStore, git_dir: str) -> Diagnosis | None:
    """Name empty object files, or a repair of them that was cut off."""
    if not empty_objects(store.repo) and store.record().repairing != "objects":
        return None
    branch = admin_files.branch_of(git_dir)
    summary = "the repository has empty object files"
    remedy = "move them aside and hash the files again"
    return Diagnosis(store.path, branch, Damage.EMPTY_OBJECTS, summary, remedy, git_dir=git_dir)


def empty_objects(repo: Repository) -> list[str]:
    files = []
    for first_byte in range(256):
        folder = os.path.join(repo.common_dir, "objects", f"{first_byte:02x}")
        try:
            remembered = _empty_files(folder, os.stat(folder).st_mtime_ns)
        except FileNotFoundError:
            continue
        files += [file for file in remembered if os.path.exists(file)]
    return files


@lru_cache(maxsize=512)
def _empty_files(folder: str, _modified: int) -> list[str]:
    """List a folder's empty objects once for each change to it.

    A driver diagnoses after every turn, and there may be many thousands of loose objects.
    """
    with os.scandir(folder) as entries:
        objects = [entry for entry in entries if len(entry.name) in _OBJECT_FILE_NAME_LENGTHS]
    empty = []
    for entry in objects:
        with suppress(FileNotFoundError):  # A gc has packed it meanwhile.
            if entry.stat().st_size == 0:
                empty.append(entry.path)
    return empty
