"""Pin checkpoints so that retention keeps them, and keep a worktree's history whole when it is replaced or moved."""

import shutil

from loopctl.checkpoints.history import never_restored
from loopctl.checkpoints.newest_cache import discard_newest_cache
from loopctl.checkpoints.stored_format import CHECKPOINT_REFS, PIN_REFS, pin_ref
from loopctl.checkpoints.worktree_store import PATH_FILE, RECORD_FILE, WorktreeStore, known_stores
from loopctl.git.admin_files import git_dir_of
from loopctl.git.refs import change_refs, list_refs

_DELETION_PIN = "deletion_pin"


def pin(store: WorktreeStore, ref: str, commit: str) -> None:
    if commit == pinned_before_mass_deletion(store):
        store.note(**{_DELETION_PIN: ""})
    change_refs(store.repo, store.git(), {pin_ref(ref): commit})


def pin_before_mass_deletion(store: WorktreeStore, ref: str, commit: str) -> None:
    """Pin a checkpoint in place of the last one that was pinned for this, which retention then keeps for its time.

    Otherwise a build folder that comes and goes would leave a pin each time.
    """
    if list_refs(store.git(), pin_ref(ref)):
        return  # It is pinned for a reason that the next deletion doesn't end.
    pin(store, ref, commit)
    if earlier := pinned_before_mass_deletion(store):
        unpin(store, earlier)
    store.note(**{_DELETION_PIN: commit})


def pinned_before_mass_deletion(store: WorktreeStore) -> str:
    commit = store.record().stored.get(_DELETION_PIN)
    return commit if isinstance(commit, str) else ""


def unpin(store: WorktreeStore, commit: str) -> None:
    pins = list_refs(store.git(), PIN_REFS)
    _delete_refs(store, [ref for ref, target in pins.items() if target == commit])


def meet_new_worktree(store: WorktreeStore, birth: str, digest: str = "") -> None:
    """Prepare a store for a worktree that is not the one it saved last. `digest` describes what the new one holds.

    Work that the earlier one lost is pinned, and if the new one was moved here, its history follows it.
    """
    lost = never_restored(store, birth)
    if lost and lost.digest != digest:
        pin(store, lost.ref, lost.commit)
    if not birth:
        return
    for other in known_stores(store.repo):
        had_this_worktree = other.key != store.key and other.record().birth == birth
        if had_this_worktree and not git_dir_of(store.repo, other.path):
            move_history(other, store)


def move_history(old: WorktreeStore, new: WorktreeStore) -> None:
    """Give one store's checkpoints and pins to another. IDs stay the same, since only refs are renamed."""
    old_refs = list_refs(new.git(), old.refs, pin_ref(old.refs))
    new_refs = {_ref_in(new, ref): commit for ref, commit in old_refs.items()}
    discard_newest_cache(new)
    new.note()
    # The new names come first, so that a kill loses no checkpoint.
    change_refs(new.repo, new.git(), new_refs)
    if new_refs:
        new.announce()
    _delete_refs(new, list(old_refs))
    forget(old)


def forget(store: WorktreeStore) -> None:
    """Delete a store's folder, starting with the files by which it is found."""
    store.discard(PATH_FILE, RECORD_FILE)
    shutil.rmtree(store.folder, ignore_errors=True)


def _ref_in(store: WorktreeStore, ref: str) -> str:
    """Return the name that another store's checkpoint or pin gets in this one."""
    checkpoint_ref = store.refs + ref.rpartition("/")[2]
    if ref.startswith(CHECKPOINT_REFS):
        return checkpoint_ref
    return pin_ref(checkpoint_ref)


def _delete_refs(store: WorktreeStore, refs: list[str]) -> None:
    change_refs(store.repo, store.git(), dict.fromkeys(refs, ""))
