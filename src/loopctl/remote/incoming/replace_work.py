"""Make a live worktree what another machine's checkpoint has, HEAD and all. The caller has saved it just before."""

import os
from contextlib import suppress

from loopctl.checkpoints import history
from loopctl.checkpoints.model import Checkpoint, read_extras
from loopctl.checkpoints.nested_copy import NestedCopy, read_copy
from loopctl.checkpoints.nested_history import carry_over, write_connected_refs
from loopctl.checkpoints.restore.nested_git_dir import fetch_what_is_published
from loopctl.checkpoints.restore.restore import restore
from loopctl.checkpoints.restore.write_files import restore_operation
from loopctl.checkpoints.save.occasion import Occasion
from loopctl.checkpoints.save.save import save
from loopctl.checkpoints.stored_format import KEPT_REFS, OPERATION_FILES, TAKEN_UP
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git.index import clear_or_refuse_lock
from loopctl.git.nested import is_populated, open_nested
from loopctl.git.objects import diff_trees, is_connected, list_tree
from loopctl.git.plumbing import Git
from loopctl.git.program import GitError
from loopctl.git.refs import list_refs, remove_stale_locks
from loopctl.remote.outgoing.private_files import private_among
from loopctl.system.folder_removal import remove_tree

_WHY = "loopctl: take up another machine's work"


def replace_work(store: WorktreeStore, config: Config, target: Checkpoint, branch: str, tip: str) -> dict[str, str]:
    """Return each path that could not be written, with the reason. Private files stay as they are."""
    spared = _go_to_commits(store, config, target, branch, tip, prefix="")
    skipped = restore(store, config, target, [], spared).changes.skipped
    # A restore that changed nothing leaves the target as the default for the next, which would delete private files.
    save(store.repo, config, store.path, Occasion(TAKEN_UP))
    return skipped


def move_branch(store: WorktreeStore, branch: str, tip: str) -> None:
    _move_keeping_commits(store, store.git(), f"refs/heads/{branch}", tip)


def _go_to_commits(
    store: WorktreeStore, config: Config, target: Checkpoint, branch: str, tip: str, prefix: str
) -> set[str]:
    """Move HEAD here and in each repository inside, and no file. Return the absolute paths of the private files."""
    git = store.worktree_git()
    extras = read_extras(git, target)
    private = _private_files_here(store, config, target, prefix)
    clear_or_refuse_lock(git.git_dir)
    if not os.path.exists(os.path.join(git.git_dir, "index")):
        git.run("read-tree", "--empty")  # A repository that has never had a file has none.
    _end_operation(git.git_dir)
    if branch and tip:
        move_branch(store, branch, tip)
    if branch and target.branch == branch and not target.detached:
        git.start("symbolic-ref", "-m", _WHY, "HEAD", f"refs/heads/{branch}", sheltered=True).finish()
    elif target.head:
        _move_keeping_commits(store, git, "HEAD", target.head)
    restore_operation(git, extras)

    for path, copy_id in extras.nested.items():
        if is_populated(store.path, path):
            private |= _go_to_commits_inside(store, config, path, copy_id, f"{prefix}{path}/")
    return private


def _go_to_commits_inside(outer: WorktreeStore, config: Config, path: str, copy_id: str, prefix: str) -> set[str]:
    folder = os.path.join(outer.path, path)
    store = WorktreeStore(open_nested(folder), folder)
    git = store.git()
    try:
        copy = read_copy(outer.git(), copy_id)
        carry_over(outer.git(), git, copy)
        if not is_connected(git, [copy.checkpoint]):
            fetch_what_is_published(git)
        target = history.checkpoint_at(git, copy.checkpoint_ref, copy.checkpoint)
        read_extras(git, target)
    except LoopctlError:
        return set()  # The restore fails at the same point, and names it.
    if not is_connected(git, [copy.checkpoint]):
        return set()
    private = _go_to_commits(store, config, target, copy.branch, copy.head, prefix)
    _add_new_refs(git, copy)
    return private


def _add_new_refs(git: Git, copy: NestedCopy) -> None:
    """Add the branches and tags that were made elsewhere. One that clashes is left to `carry_over`'s kept refs."""
    present = list_refs(git)
    for ref, target in copy.refs.items():
        if ref not in present and not ref.startswith("refs/remotes/"):
            with suppress(GitError):
                write_connected_refs(git, {ref: target})


def _private_files_here(store: WorktreeStore, config: Config, target: Checkpoint, prefix: str) -> set[str]:
    """The other machine never had them, so their absence from its checkpoint is no deletion."""
    own = [saved for saved in history.read_checkpoints(store.repo, store.refs) if saved.digest]
    if not own:
        return set()
    git = store.git()
    here = own[0]
    # A commit that holds one stayed here too, so what counts is the last commit that both machines have.
    common = git.ask("merge-base", here.base, target.base)
    changed_here = diff_trees(git, common, here.files) if common else list_tree(git, here.files)
    return {os.path.join(store.path, path) for path in private_among(config, changed_here, prefix)}


def _end_operation(git_dir: str) -> None:
    """The checkpoint that was just saved holds the unfinished merge or rebase."""
    for name in OPERATION_FILES:
        path = os.path.join(git_dir, name)
        if os.path.isdir(path):
            remove_tree(path)
        elif os.path.lexists(path):
            os.unlink(path)


def _move_keeping_commits(store: WorktreeStore, git: Git, ref: str, commit: str) -> None:
    before = git.commit_of(ref)
    if before and not git.is_ancestor(before, commit):
        kept = f"{KEPT_REFS}replaced/{before}"
        remove_stale_locks(store.repo, [kept])
        git.start("update-ref", kept, before, sheltered=True).finish()
    git.start("update-ref", "--no-deref", "-m", _WHY, ref, commit, sheltered=True).finish()
