"""Find the commits up to which the history is the project's own. That is sent as it is, and the rest is checked.

Where in doubt a commit is left out, since that only has some work travel uncommitted.
"""

from loopctl.checkpoints import history
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git.plumbing import Git
from loopctl.git.refs import list_refs
from loopctl.loops.base import base_branch, tip_of
from loopctl.loops.default_places import default_branch
from loopctl.loops.record.transitions import Record

_BRANCHES = "refs/heads/"
_REMOTE_BRANCHES = "refs/remotes/"
_USUAL_MAIN_BRANCHES = ("main", "master", "trunk", "develop")


def shared_for_worktree(store: WorktreeStore, branch: str) -> list[str]:
    git = store.git()
    return [tip_of(store.repo, _main_branch(git, branch)), *_on_other_remotes(git)]


def shared_for_loop(store: WorktreeStore, record: Record, branch: str, *, was_sent: bool) -> list[str]:
    repo, git = store.repo, store.git()
    shared = _on_other_remotes(git)
    base = base_branch(repo, record)
    commits_to_its_base = store.path == repo.root or branch == base
    if commits_to_its_base:
        # Once it was sent, that marks its beginning, whereas the oldest checkpoint moves on as old ones are dropped.
        return shared if was_sent else [*shared, _head_of_oldest_checkpoint(store, record.key)]
    main_branch = _main_branch(git, branch)
    if main_branch != branch:
        shared.append(tip_of(repo, main_branch))
    return shared if _is_a_loops(base) else [*shared, tip_of(repo, base)]


def shared_for_nested(git: Git) -> list[str]:
    """What its own remotes have is never packed, but fetched from them."""
    return list(list_refs(git, _REMOTE_BRANCHES).values())


def _main_branch(git: Git, being_sent: str) -> str:
    """git doesn't record which branch is a project's main one, so it is told by its name, or by being the only one."""
    branches = [ref.removeprefix(_BRANCHES) for ref in list_refs(git, _BRANCHES)]
    for name in _USUAL_MAIN_BRANCHES:
        if name in branches:
            return name
    users_own = [name for name in branches if not _is_a_loops(name)]
    if len(users_own) == 1 and being_sent not in users_own:
        return users_own[0]
    return ""


def _on_other_remotes(git: Git) -> list[str]:
    """That a loop's commit was pushed to one remote is no leave to send it to another."""
    tips = []
    for ref, tip in list_refs(git, _REMOTE_BRANCHES).items():
        _remote, _, branch = ref.removeprefix(_REMOTE_BRANCHES).partition("/")
        if not _is_a_loops(branch):
            tips.append(tip)
    return tips


def _head_of_oldest_checkpoint(store: WorktreeStore, key: str) -> str:
    oldest_first = history.read_checkpoints(store.repo, store.refs)[::-1]
    loop_folders = store.git().resolve([f"{saved.extras}:loops/{key}" for saved in oldest_first])
    for saved, folder in zip(oldest_first, loop_folders, strict=True):
        if folder:
            return saved.head
    return ""


def _is_a_loops(branch: str) -> bool:
    return branch.startswith(default_branch(""))
