"""Look at a worktree as a save would, while writing nothing into the repository."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from loopctl.checkpoints.model import Checkpoint, parse_checkpoint
from loopctl.checkpoints.save.snapshot import Snapshot
from loopctl.checkpoints.save.write_commit import store
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.git.plumbing import quote_path


@contextmanager
def preview(place: WorktreeStore, config: Config) -> Iterator[Snapshot]:
    """New objects go to a temporary folder, which only the snapshot's `git` can see."""
    with tempfile.TemporaryDirectory(prefix="loopctl-") as folder:
        os.makedirs(os.path.join(folder, "objects", "pack"))
        count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        git = place.worktree_git().using(
            GIT_OBJECT_DIRECTORY=os.path.join(folder, "objects"),
            GIT_ALTERNATE_OBJECT_DIRECTORIES=quote_path(os.path.join(place.repo.common_dir, "objects")),
            GIT_CONFIG_COUNT=str(count + 1),
            **{f"GIT_CONFIG_KEY_{count}": "lfs.storage", f"GIT_CONFIG_VALUE_{count}": os.path.join(folder, "lfs")},
        )
        yield Snapshot(place, config, git, folder, {})


def as_checkpoint(snapshot: Snapshot) -> Checkpoint:
    """One that has no ref, and lasts as long as the preview."""
    commit = store(snapshot, {})
    headers, _, message = snapshot.git.text("cat-file", "commit", commit).partition("\n\n")
    parents = [line.split()[1] for line in headers.split("\n") if line.startswith("parent ")]
    checkpoint = parse_checkpoint(" ".join(["0", commit, *parents]), message.partition("\n\n")[2])
    assert checkpoint
    return checkpoint
