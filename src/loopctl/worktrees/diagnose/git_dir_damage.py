"""Damage inside a git dir: its HEAD, its branch, its index and the objects. Reads only."""

import os
from functools import lru_cache

from loopctl.checkpoints import history
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git import worktree_files
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose import branches
from loopctl.worktrees.diagnose.damage import Damage, Diagnosis, Tip
from loopctl.worktrees.diagnose.folder_contents import has_files


def head_damage(place: WorktreeStore, git_dir: str, asked_branch: str) -> Diagnosis | None:
    repo, path = place.repo, place.path
    if not _head_is_readable(repo, git_dir):
        branch, tip = _guess_head(place, git_dir, asked_branch)
        if not branch and not tip:
            hint = f"Name the branch: `loopctl recover --branch BRANCH {argument(path)}`."
            return Diagnosis(path, "", Damage.LOST, "its HEAD is damaged, and nothing knows what it held", hint)
        remedy = f"point HEAD at {branch or (tip.commit[:10] if tip else '')}"
        return Diagnosis(path, branch, Damage.BROKEN_HEAD, "its HEAD is damaged", remedy, git_dir=git_dir, tip=tip)
    if (
        not (branch := worktree_files.branch_of(git_dir))
        or branches.has_tip(repo, branch)
        or _is_unborn(place, git_dir, branch)
    ):
        return None
    if tip := branches.find_tip(repo, branch, git_dir if worktree_files.head_branch(git_dir) else ""):
        return lost_branch(repo, path, branch, tip)
    return None


def lost_branch(repo: Repository, path: str, branch: str, tip: Tip) -> Diagnosis:
    state = "damaged" if os.path.isfile(os.path.join(repo.common_dir, "refs/heads", branch)) else "gone"
    remedy = f"recreate {branch} at {tip.commit[:10]}, from {tip.source}"
    return Diagnosis(path, branch, Damage.BRANCH_DELETED, f"the branch {branch} is {state}", remedy, tip=tip)


def index_damage(place: WorktreeStore, git_dir: str) -> Diagnosis | None:
    if has_sound_index(git_dir):
        return None
    path, branch = place.path, worktree_files.branch_of(git_dir)
    absent = not os.path.exists(os.path.join(git_dir, "index"))
    if absent and branch and not branches.has_tip(place.repo, branch):
        return None
    linked = git_dir != place.repo.common_dir
    if absent and linked and (worktree_files.read_small(git_dir, "locked") == "initializing" or not has_files(path)):
        if _is_open(os.path.join(git_dir, "index.lock")):
            return Diagnosis(path, branch, Damage.IN_USE, "git is still checking it out", "Wait for git to finish.")
        remedy = "finish the checkout, keeping the files that are there"
        return Diagnosis(path, branch, Damage.HALF_CHECKOUT, "its checkout never finished", remedy, git_dir=git_dir)
    summary = f"its index is {'missing' if absent else 'damaged'}"
    remedy = "rebuild the index from HEAD and the newest checkpoint"
    return Diagnosis(path, branch, Damage.BROKEN_INDEX, summary, remedy, git_dir=git_dir)


def object_damage(place: WorktreeStore, git_dir: str) -> Diagnosis | None:
    if not empty_objects(place.repo) and place.record().get("repairing") != "objects":
        return None
    summary, remedy = "the repository has empty object files", "move them aside and hash the files again"
    return Diagnosis(
        place.path, worktree_files.branch_of(git_dir), Damage.EMPTY_OBJECTS, summary, remedy, git_dir=git_dir
    )


def lock_notes(git_dir: str) -> tuple[str, ...]:
    if not os.path.exists(lock := os.path.join(git_dir, "index.lock")):
        return ()
    return (f"{lock} blocks `git add` and `git commit`; delete it if no git is running",)


def has_sound_index(git_dir: str) -> bool:
    try:
        with open(os.path.join(git_dir, "index"), "rb") as file:
            return len(start := file.read(32)) == 32 and start.startswith(b"DIRC")
    except FileNotFoundError:
        return False


def empty_objects(repo: Repository) -> list[str]:
    found: list[str] = []
    for folder in (os.path.join(repo.common_dir, "objects", f"{number:02x}") for number in range(256)):
        try:
            found += filter(os.path.exists, _empty_files(folder, os.stat(folder).st_mtime_ns))
        except FileNotFoundError:
            continue
    return found


@lru_cache(maxsize=512)
def _empty_files(folder: str, _changed: int) -> list[str]:
    """Cached, because a driver diagnoses after every turn and there may be many thousands of loose objects."""
    with os.scandir(folder) as entries:
        return [entry.path for entry in entries if len(entry.name) in (38, 62) and not entry.stat().st_size]


def _head_is_readable(repo: Repository, git_dir: str) -> bool:
    head = worktree_files.read_small(git_dir, "HEAD")
    if git_dir != repo.common_dir and not worktree_files.read_small(git_dir, "commondir"):
        return False
    return head.startswith("ref: refs/") or worktree_files.is_object_id(head)


def _is_unborn(place: WorktreeStore, git_dir: str, branch: str) -> bool:
    """A branch with no commit yet looks just like one that was deleted."""
    if os.path.isfile(os.path.join(place.repo.common_dir, "refs/heads", branch)):
        return False
    if history.newest_on_branch(place.repo, branch) or (switch := branches.last_switch(git_dir)) == branch:
        return False
    if switch or git_dir == place.repo.common_dir:
        return True
    # `switch --orphan` logs nothing, but it leaves behind a branch that stands where the log ends.
    last = next((new for _, new, _ in branches.head_log(git_dir)), "")
    left = (name for name, tip in worktree_files.local_branches(place.repo).items() if tip == last)
    return any(not branches.holder_of(place.repo, name) for name in left)


def _guess_head(place: WorktreeStore, git_dir: str, asked_branch: str) -> tuple[str, Tip | None]:
    repo = place.repo
    last = next((new for _, new, _ in branches.head_log(git_dir)), "")
    if last and worktree_files.suspended_branch(git_dir):
        return "", Tip(last)
    tips = worktree_files.local_branches(repo)
    # While the main HEAD is unreadable, git can't open the repository to read checkpoints.
    saved = history.newest(place) if git_dir != repo.common_dir else None
    likely = [
        worktree_files.head_branch(git_dir),
        branches.last_switch(git_dir),
        saved.branch if saved else "",
        asked_branch,
    ]
    likely += [branches.branch_named_like(repo, place.path), *(tips if last else ())]
    for branch in likely:
        if branch in tips and last in ("", tips[branch]) and branches.holder_of(repo, branch) in ("", place.path):
            return branch, None
    return "", Tip(commit) if (commit := last or (saved.head if saved else "")) else None


def _is_open(file: str) -> bool:
    import psutil

    gits = (process for process in psutil.process_iter(["name"]) if process.info["name"] == "git")
    return any(file == opened.path for git in gits for opened in git.as_dict(["open_files"])["open_files"] or ())
