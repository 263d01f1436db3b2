"""Look at a worktree as a save would, while writing nothing into the repository."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from loopctl.checkpoints.model import Checkpoint, parse_checkpoint
from loopctl.checkpoints.save.occasion import Occasion
from loopctl.checkpoints.save.private_index import PrivateIndex
from loopctl.checkpoints.save.snapshot import Snapshot
from loopctl.checkpoints.save.write_commit import write_commit
from loopctl.checkpoints.stored_format import checkpoint_ref
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.git.plumbing import Git, quote_path


@contextmanager
def preview(store: WorktreeStore, config: Config) -> Iterator[Snapshot]:
    """Take a snapshot whose new objects go to a temporary folder, which only the snapshot's `git` can see."""
    with tempfile.TemporaryDirectory(prefix="loopctl-") as folder:
        index = PrivateIndex(_git_that_writes_into(folder, store), folder)
        yield Snapshot(store, config, index, index.start_status().result(), known={})


def as_checkpoint(snapshot: Snapshot) -> Checkpoint:
    """Write a preview's snapshot as a checkpoint that has no ref, and lasts as long as the preview."""
    commit = write_commit(snapshot, Occasion("preview"))
    headers, _subject, body = snapshot.git.text("cat-file", "commit", commit).split("\n\n", 2)
    parents = [line.removeprefix("parent ") for line in headers.split("\n") if line.startswith("parent ")]
    stand_in_ref = checkpoint_ref(snapshot.store.refs, 0)
    checkpoint = parse_checkpoint(stand_in_ref, commit, parents, body)
    assert checkpoint
    return checkpoint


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
