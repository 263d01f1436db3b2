"""Choose the checkpoints that retention keeps because work was thrown away after them."""

from collections import Counter

from loopctl.checkpoints.losses.compare import Loss, loss_between, steps_between
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git.plumbing import Git
from loopctl.git.program import GitError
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
                self._verdicts[before.commit] = _judge(self._store.git(), before, after)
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


def _judge(git: Git, before: Checkpoint, after: Checkpoint) -> str:
    try:
        loss = loss_between(git, before, after)
        if _drops_commits(git, before, after):
            return _WORK_LOST
    except GitError:
        return _WORK_LOST  # One of the two is damaged, so the other may be all that is left.
    return _verdict_on(loss)


def _verdict_on(loss: Loss) -> str:
    if loss.looks_like_build_output:
        return _series("deleted", {path.partition("/")[0] for path in loss.files})
    if loss.is_certain:
        return _WORK_LOST
    if loss.overwritten and loss.after.after_command:
        return _series("overwritten", set(loss.overwritten))
    return _NOTHING_LOST


def _series(kind: str, paths: set[str]) -> str:
    return "\0".join([kind, *sorted(paths)])


def _drops_commits(git: Git, before: Checkpoint, after: Checkpoint) -> bool:
    """Tell whether HEAD left commits behind, as at `git reset --hard HEAD~3`. The reflog goes with the worktree."""
    if before.head in ("", after.head):
        return False
    return bool(git.text("rev-list", "-1", before.head, "--not", after.base, "--branches", "--tags", "--remotes"))
