"""Which checkpoint, worktree and paths the user means, for the commands that work on checkpoints."""

import os
from dataclasses import dataclass

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.errors import LoopctlError, UsageError
from loopctl.repository import Repository, is_inside, real_path


@dataclass(frozen=True)
class Selection:
    """A checkpoint and paths, as the user typed them."""

    checkpoint_id: str
    """The start of an ID, or "" for the default."""
    paths: list[str]
    working_directory: str

    def paths_within(self, store: WorktreeStore) -> list[str]:
        """Return the paths from the top of this worktree. Raises for one that is outside it."""
        start = self._start_of_paths(store)
        relative = []
        for path in self.paths:
            folder, name = os.path.split(os.path.normpath(os.path.join(start, path)))
            # Only the folder is resolved, since the path may name a link.
            full_path = os.path.join(real_path(folder), name)
            if not path or not is_inside(full_path, store.path):
                raise UsageError(f"`{path}` is outside {store.path}", "Give paths inside the worktree.")
            relative.append(os.path.relpath(full_path, store.path))
        return relative

    def as_typed(self, store: WorktreeStore, path: str) -> str:
        """Return a path from the top of this worktree as the user would type it in the next command."""
        return os.path.relpath(os.path.join(store.path, path), self._start_of_paths(store))

    def _start_of_paths(self, store: WorktreeStore) -> str:
        stands_in_it = store.repo.checkout == store.path
        return real_path(self.working_directory) if stands_in_it else store.path


def store_of_loop(repo: Repository, loop_id: str, *, by_prefix: bool = False) -> WorktreeStore | None:
    """Return the store of the worktree that this loop works in, or None if there is no such loop."""
    from loopctl.loops.discovery import find_loops  # The loop formats are slow to import.
    from loopctl.loops.selection import select

    loops = [entry for entry in find_loops(repo) if entry.worktree]
    if not any(entry.id == loop_id or (by_prefix and entry.id.startswith(loop_id)) for entry in loops):
        return None
    return WorktreeStore(repo, select(repo, loops, loop_id, lambda candidates: None).worktree)


def current_store(repo: Repository) -> WorktreeStore:
    """Return the store of the worktree that the user stands in."""
    if repo.checkout is None:
        raise LoopctlError("This folder is in no worktree", "Change into one, or run `loopctl -C DIR ...`.")
    return WorktreeStore(repo, repo.checkout)
