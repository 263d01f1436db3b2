"""Give a nested repository its earlier checkpoints back from their copies, so that `undo` and `restore` find them."""

from loopctl.checkpoints.history import read_checkpoints
from loopctl.checkpoints.model import read_extras
from loopctl.checkpoints.nested_copy import NestedCopy, read_copy
from loopctl.checkpoints.stored_format import KEPT_REFS
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git.objects import is_connected, read_blobs
from loopctl.git.plumbing import Git, as_lines

_SMALL_PACK_BYTES = 2**20


def add_packs(outer: Git, nested: Git, blob_ids: list[str]) -> None:
    for pack in read_blobs(outer, blob_ids):
        if len(pack) < _SMALL_PACK_BYTES:
            nested.run("unpack-objects", "-q", input=pack)
        else:
            nested.run("index-pack", "--stdin", input=pack)


def copies_with_work(store: WorktreeStore) -> dict[str, list[NestedCopy]]:
    """Return by path the copies in the checkpoints that had nested work, and in those that came right after."""
    git = store.git()
    checkpoints = read_checkpoints(store.repo, store.refs)
    with_work = {checkpoint.commit for checkpoint in checkpoints if checkpoint.has_nested_work}
    found: set[tuple[str, str]] = set()
    for checkpoint in checkpoints:
        if checkpoint.commit in with_work or checkpoint.previous in with_work:
            found |= read_extras(git, checkpoint).nested.items()
    copies: dict[str, list[NestedCopy]] = {}
    for path, copy_id in sorted(found):
        copies.setdefault(path, []).append(read_copy(git, copy_id))
    return copies


def add_checkpoints(outer: Git, nested: Git, copies: list[NestedCopy]) -> None:
    add_packs(outer, nested, list(dict.fromkeys(pack for copy in copies for pack in copy.packs)))
    write_connected_refs(nested, {copy.checkpoint_ref: copy.checkpoint for copy in copies})


def carry_over(outer: Git, nested: Git, replaced: NestedCopy) -> None:
    """Give a repository the last checkpoint and the own commits of the one whose place it took, as by a new clone."""
    add_checkpoints(outer, nested, [replaced])
    if replaced.has_own_commits:
        write_connected_refs(nested, {f"{KEPT_REFS}replaced/{commit}": commit for commit in replaced.own_tips})


def write_connected_refs(git: Git, refs: dict[str, str]) -> None:
    """Write those refs whose commits are all there. One that is not would break the user's `git gc` and `git fetch`."""
    refs = {ref: target for ref, target in zip(refs, git.resolve(list(refs.values())), strict=True) if target}
    if not is_connected(git, list(refs.values())):
        refs = {ref: target for ref, target in refs.items() if is_connected(git, [target])}
    git.run("update-ref", "--stdin", input=as_lines([f"update {ref} {target}" for ref, target in refs.items()]))
