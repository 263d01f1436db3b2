"""Look at a worktree as a save would, while writing nothing into the repository."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

from loopctl.checkpoints.history import checkpoint_at
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.save.blobs import Blobs
from loopctl.checkpoints.save.lost_objects import name_unwritable_entries
from loopctl.checkpoints.save.occasion import Occasion
from loopctl.checkpoints.save.private_index import PrivateIndex
from loopctl.checkpoints.save.rationing import Ration
from loopctl.checkpoints.save.since_last_save import SinceLastSave
from loopctl.checkpoints.save.snapshot import Snapshot
from loopctl.checkpoints.save.write_commit import write_commit
from loopctl.checkpoints.stored_format import checkpoint_ref
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.git.plumbing import Git, quote_path


@contextmanager
def preview(
    store: WorktreeStore, config: Config, *, by_content: bool = False, keep_objects: bool = False
) -> Iterator[Snapshot]:
    """Take a snapshot whose new objects go to a temporary folder, which only the snapshot's `git` can see.

    With `keep_objects` they go into the repository, where no ref holds them.
    """
    with tempfile.TemporaryDirectory(prefix="loopctl-") as folder:
        git = store.worktree_git() if keep_objects else _git_that_writes_into(folder, store)
        index = PrivateIndex(git, folder)
        start_status = index.start_status_by_content if by_content else index.start_status
        status = start_status(enter_submodules=False).result()
        name_unwritable_entries(index.git, status)
        yield Snapshot(store, config, status, Blobs(store.repo, index, {}, Ration(None, is_routine=False)))


def as_checkpoint(snapshot: Snapshot) -> Checkpoint:
    """Write a preview's snapshot as a checkpoint that has no ref, and lasts as long as the preview."""
    occasion = Occasion("")
    SinceLastSave(snapshot.store, snapshot.git.git_dir).describe_in(occasion)
    stand_in_ref = checkpoint_ref(snapshot.store.refs, int(time.time() * 1000))
    return checkpoint_at(snapshot.git, stand_in_ref, write_commit(snapshot, occasion))


def _git_that_writes_into(folder: str, store: WorktreeStore) -> Git:
    objects = os.path.join(folder, "objects")
    os.makedirs(os.path.join(objects, "pack"))
    # The setting for LFS goes after any that the user's environment already gives.
    position = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    environment = {
        "GIT_OBJECT_DIRECTORY": objects,
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": quote_path(os.path.join(store.repo.common_dir, "objects")),
        "GIT_CONFIG_COUNT": str(position + 1),
        f"GIT_CONFIG_KEY_{position}": "lfs.storage",
        f"GIT_CONFIG_VALUE_{position}": os.path.join(folder, "lfs"),
    }
    return store.worktree_git().using(**environment)
