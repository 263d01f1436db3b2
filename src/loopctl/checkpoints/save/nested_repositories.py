"""Save the submodules and other repositories inside a worktree. One that has not changed costs no process."""

from __future__ import annotations

import os

from loopctl.checkpoints.save.exclusions import MIB
from loopctl.checkpoints.save.private_index import stat_signature
from loopctl.checkpoints.save.rationing import ROUTINE_BYTES
from loopctl.checkpoints.save.snapshot import Nested, Snapshot
from loopctl.checkpoints.stored_format import is_list_of_text
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git.nested import open_nested

TYPE_CHECKING = False  # Importing typing would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Callable

    SaveNested = Callable[[WorktreeStore], tuple[str, list[tuple[str, str]]]]
    """Saves a nested repository in its own store. Returns the checkpoint's commit, and what was left out."""


class NestedSaver:
    """`known` is an earlier `Snapshot.nested_memory`."""

    def __init__(
        self, snapshot: Snapshot, config: Config, known: dict[str, object], save: SaveNested, *, is_routine: bool
    ) -> None:
        self._snapshot = snapshot
        self._config = config
        self._known = known
        self._save = save
        self._is_routine = is_routine

    def add_to_snapshot(self) -> None:
        """Give the snapshot a copy of each nested repository. One that can't be saved keeps its last, and is named."""
        snapshot = self._snapshot
        for path, may_be_dirty in snapshot.nested_paths.items():
            last = _Memory.read(self._known.get(path))
            memory: _Memory | None
            try:
                memory = self._save_one(path, last, may_be_dirty=may_be_dirty)
            except (LoopctlError, OSError) as error:
                snapshot.left_out[f"{path}/"] = f"a repository of its own that can't be saved: {error}"
                memory = last
            if memory:
                snapshot.nested[path] = memory.nested
                snapshot.left_out |= {f"{path}/{inner}": why for inner, why in memory.left_out.items()}
                snapshot.nested_memory[path] = memory.to_stored()

    def _save_one(self, path: str, last: _Memory | None, *, may_be_dirty: bool) -> _Memory:
        folder = os.path.join(self._snapshot.store.path, path)
        store = WorktreeStore(open_nested(folder), folder)
        refs = _signature_of_refs(store)
        same_refs = last if last and last.refs == refs else None
        if same_refs and self._is_routine and not may_be_dirty and not same_refs.nested.is_dirty:
            return same_refs
        if last and not store.record():
            self._carry_over(store, last)
        commit, left_out = self._save(store)
        if same_refs and same_refs.commit == commit and self._is_stored(same_refs):
            return same_refs
        nested, uses_filter = self._copy(store, commit, last if last and self._is_stored(last) else None)
        unsaved = dict(left_out) | dict.fromkeys(uses_filter, "only its LFS pointer or filtered form is copied")
        return _Memory(refs, commit, nested, unsaved)

    def _carry_over(self, store: WorktreeStore, last: _Memory) -> None:
        """A repository that was never saved stands where one was, so it may have taken that one's place."""
        from loopctl.checkpoints.nested_copy import read_copy
        from loopctl.checkpoints.nested_history import carry_over

        outer = self._snapshot.git
        try:
            if last.nested.has_work and not store.git().commit_of(last.commit):
                carry_over(outer, store.git(), read_copy(outer, last.nested.description))
        except LoopctlError:
            pass  # The outer checkpoint still holds the copy, and the new repository must be saved all the same.

    def _is_stored(self, memory: _Memory) -> bool:
        return self._is_routine or all(self._snapshot.git.resolve(memory.nested.blobs))

    def _copy(self, store: WorktreeStore, commit: str, last: _Memory | None) -> tuple[Nested, list[str]]:
        """Return the new copy, and the files whose content it may lack because a filter keeps that elsewhere."""
        from loopctl.checkpoints.history import find_checkpoint
        from loopctl.checkpoints.model import read_extras
        from loopctl.checkpoints.nested_copy import read_copy
        from loopctl.checkpoints.save.pack_nested import Packer, describe

        git = store.worktree_git()
        blobs = self._snapshot.blobs
        saved = find_checkpoint(store.repo, commit)
        last_copy = read_copy(self._snapshot.git, last.nested.description) if last else None
        most_bytes = ROUTINE_BYTES if self._is_routine else self._config.max_new_mib * MIB
        copy = Packer(git, blobs.add, most_bytes).copy(describe(store.repo, git), saved, last_copy)
        nested = Nested([blobs.add(copy.encode()), *copy.packs], is_dirty=copy.is_dirty, has_work=copy.has_work)
        return nested, read_extras(git, saved).filtered


class _Memory:
    """What the last save found in one nested repository."""

    def __init__(self, refs: str, commit: str, nested: Nested, left_out: dict[str, str]) -> None:
        self.refs = refs
        self.commit = commit
        self.nested = nested
        self.left_out = left_out

    def to_stored(self) -> list[object]:
        return [self.refs, self.commit, self.nested.blobs, self.nested.is_dirty, self.nested.has_work, self.left_out]

    @staticmethod
    def read(stored: object) -> _Memory | None:
        match stored:
            case [str(refs), str(commit), [_, *_] as blobs, bool(is_dirty), bool(has_work), dict(left_out)]:
                if is_list_of_text(blobs):
                    return _Memory(refs, commit, Nested(blobs, is_dirty=is_dirty, has_work=has_work), left_out)
        return None


def _signature_of_refs(store: WorktreeStore) -> str:
    """Return a text that changes with any of the user's refs. git replaces a ref's file, which dates its folder."""
    common_dir = store.repo.common_dir
    paths = [os.path.join(store.worktree_git().git_dir, "HEAD")]
    paths += [os.path.join(common_dir, name) for name in ("packed-refs", "refs/stash", "logs/refs/stash")]
    for top in ("refs/heads", "refs/tags", "refs/remotes", "reftable"):
        paths += sorted(folder for folder, _, _ in os.walk(os.path.join(common_dir, top)))
    return ";".join(stat_signature(os.stat(path)) for path in paths if os.path.exists(path))
