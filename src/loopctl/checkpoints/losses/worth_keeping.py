"""Choose the checkpoints that retention keeps because work was thrown away after them."""

import os
from collections import Counter
from collections.abc import Iterator

from loopctl.checkpoints.history import checkpoint_at
from loopctl.checkpoints.losses.compare import leaves_commits_behind, loss_between, steps_between
from loopctl.checkpoints.losses.model import Loss
from loopctl.checkpoints.model import Checkpoint, read_extras
from loopctl.checkpoints.nested_copy import read_copy
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.errors import LoopctlError
from loopctl.git.nested import open_nested
from loopctl.system.versioned_json import read_cache, write_cache

_CACHE_FILE = "losses.json"
_KEPT_OF_A_SERIES = 5

# A verdict on one step is one of these two, or else the name of the series that its loss belongs to.
_NOTHING_LOST = ""
_WORK_LOST = "work"


class LossLedger:
    """The verdicts on a worktree's steps. Each takes several processes, so they are cached."""

    def __init__(self, store: WorktreeStore, checkpoints: list[Checkpoint]) -> None:
        self._store = store
        self._steps = list(steps_between(checkpoints))
        self._cached = read_cache(store.file(_CACHE_FILE))
        self._verdicts: dict[str, str] = {}
        for before, _after in self._steps:
            if isinstance(verdict := self._cached.get(before.commit), str):
                self._verdicts[before.commit] = verdict

    def to_keep(self, expiring: set[str]) -> set[str]:
        """Return the commits of the checkpoints on both sides of each loss, since `undo` compares the two.

        Of a series, such as a build folder that comes and goes, only the first and the newest few are kept.
        """
        lossy = []
        for before, after in self._steps:
            if before.commit not in self._verdicts and expiring.intersection((before.commit, after.commit)):
                self._verdicts[before.commit] = _judge(self._store, before, after)
            if verdict := self._verdicts.get(before.commit):
                lossy.append((verdict, before, after))
        lengths = Counter(verdict for verdict, _, _ in lossy)
        seen: Counter[str] = Counter()
        kept = set()
        for verdict, before, after in lossy:
            seen[verdict] += 1
            if verdict == _WORK_LOST or seen[verdict] <= _KEPT_OF_A_SERIES or seen[verdict] == lengths[verdict]:
                kept |= {before.commit, after.commit}
        return kept

    def remember(self) -> None:
        if self._verdicts != self._cached:
            write_cache(self._store.file(_CACHE_FILE), self._verdicts)


def _judge(store: WorktreeStore, before: Checkpoint, after: Checkpoint) -> str:
    """This errs towards keeping: what `undo` misses can still be had from the checkpoint, unless that is dropped."""
    git = store.git()
    try:
        if leaves_commits_behind(git, before, after):
            return _WORK_LOST
        verdicts = [_verdict_on(loss_between(git, before, after)), *_judge_nested(store, before, after)]
    except LoopctlError:
        return _WORK_LOST  # One of the two is damaged or beyond reach, so the other may be all that is left.
    if _WORK_LOST in verdicts:
        return _WORK_LOST
    return "".join(verdicts)


def _verdict_on(loss: Loss) -> str:
    if loss.looks_like_build_output and not loss.overwritten:
        return _series("deleted", {path.partition("/")[0] for path in loss.files})
    if loss.is_certain or (loss.overwritten and loss.after.follows_reset):
        return _WORK_LOST
    if loss.overwritten and loss.after.after_command:
        return _series("overwritten", set(loss.overwritten))
    return _NOTHING_LOST


def _judge_nested(store: WorktreeStore, before: Checkpoint, after: Checkpoint) -> Iterator[str]:
    """A nested repository keeps its own checkpoints, but only the outer ones outlive the worktree."""
    if not before.has_nested_work:
        return
    git = store.git()
    later_copies = read_extras(git, after).nested
    for path, copy_id in read_extras(git, before).nested.items():
        if later_copies.get(path, copy_id) == copy_id:
            continue
        earlier = read_copy(git, copy_id)
        later = read_copy(git, later_copies[path])
        folder = os.path.join(store.path, path)
        nested = WorktreeStore(open_nested(folder), folder)
        inside = nested.git()
        if inside.run("rev-list", "-1", *earlier.own_tips, "--not", *later.tips, later.checkpoint):
            yield _WORK_LOST
        inner_before = checkpoint_at(inside, earlier.checkpoint_ref, earlier.checkpoint)
        yield _judge(nested, inner_before, checkpoint_at(inside, later.checkpoint_ref, later.checkpoint))


def _series(kind: str, paths: set[str]) -> str:
    return "\0".join([kind, *sorted(paths)])
