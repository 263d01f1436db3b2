"""Keep a worktree's history whole when the worktree is replaced or moved."""

import shutil

from loopctl.checkpoints.history import never_restored
from loopctl.checkpoints.worktree_store import CHECKPOINT_REFS, PIN_REFS, WorktreeStore, known_stores, pin_ref
from loopctl.git.refs import change_refs, list_refs
from loopctl.git.worktree_files import git_dir_of


def pin(place: WorktreeStore, ref: str, commit: str) -> None:
    change_refs(place.repo, place.git(), {pin_ref(ref): commit})


def unpin(place: WorktreeStore, commit: str) -> None:
    pins = list_refs(place.git(), PIN_REFS)
    change_refs(place.repo, place.git(), {ref: "" for ref, target in pins.items() if target == commit})


def meet_new_worktree(place: WorktreeStore, birth: str, digest: str = "") -> None:
    """The worktree at this path is not the one that was saved last. `digest` describes what it holds."""
    if (lost := never_restored(place, birth)) and lost.digest != digest:
        pin(place, lost.ref, lost.commit)
    for other in known_stores(place.repo) if birth else ():
        if other.key != place.key and other.record().get("birth") == birth and not git_dir_of(place.repo, other.path):
            move_history(other, place)


def move_history(old: WorktreeStore, new: WorktreeStore) -> None:
    """IDs stay the same, since only refs are renamed. The new names come first, so that a kill loses none."""
    git = new.git()
    refs = list_refs(git, old.refs, pin_ref(old.refs))
    renamed = {}
    for ref, commit in refs.items():
        folder = new.refs if ref.startswith(CHECKPOINT_REFS) else pin_ref(new.refs)
        renamed[folder + ref.rpartition("/")[2]] = commit
    new.discard("newest.json")
    new.note()
    change_refs(new.repo, git, renamed)
    if refs:
        new.announce()
    change_refs(new.repo, git, dict.fromkeys(refs, ""))
    forget(old)


def forget(place: WorktreeStore) -> None:
    place.discard("path", "record.json")
    shutil.rmtree(place.folder, ignore_errors=True)
