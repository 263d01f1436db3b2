"""Work out what `clean` would remove, and what it must keep. Nothing here writes."""

import os
from dataclasses import dataclass, field, replace

from loopctl.checkpoints.nested_rescue import OnlyCopy, only_copies
from loopctl.checkpoints.retention import drop_old
from loopctl.checkpoints.save.unsaved_files import unsaved_files
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.driver.lease import already_driven
from loopctl.driver.liveness import Drivers
from loopctl.driver.log import log_files
from loopctl.git.program import try_git
from loopctl.loops.default_places import default_branch
from loopctl.loops.discovery import LoopEntry, Loss
from loopctl.loops.locked_editing import later_format_error
from loopctl.operations.clean_branches import JudgedBranch, judge_branch
from loopctl.operations.cut_off_start import Start, has_made_its_loop, unfinished_starts
from loopctl.operations.situation import Work
from loopctl.operations.unlanded_work import WorkSurvey, has_uncommitted_work
from loopctl.operations.worktrees_without_loop import checkouts_used_by, has_loop_name, orphaned_worktrees
from loopctl.repository import Repository, is_inside
from loopctl.worktrees.diagnose.diagnose import damaged_worktrees, diagnose
from loopctl.worktrees.remove import half_retired_worktrees, stores_with_leftovers
from loopctl.worktrees.repair.staging_folder import StagingFolder


@dataclass(frozen=True)
class Removal:
    entry: LoopEntry | None
    """None for a worktree that has no loop."""
    worktree: str
    """Empty where the loop goes and its worktree stays."""
    unsaved: tuple[tuple[str, str], ...] = ()
    """The paths that no checkpoint will hold, each with the reason."""
    repositories: tuple[OnlyCopy, ...] = ()
    """The submodules and nested repositories whose commits must be kept elsewhere."""
    has_uncommitted: bool = False
    """Whether the worktree that goes holds work that only its checkpoint will have."""
    work: Work | None = None
    logs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Kept:
    subject: str
    why: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.why}"


@dataclass
class CleanPlan:
    removals: list[Removal] = field(default_factory=list)
    forgotten_worktrees: list[str] = field(default_factory=list)
    """Those that are gone and that git no longer lists, which `status` and `doctor` would report for good."""
    cut_off_starts: list[Start] = field(default_factory=list)
    leftovers: list[str] = field(default_factory=list)
    """The worktrees that have staging folders from a repair or removal that failed."""
    branches: list[JudgedBranch] = field(default_factory=list)
    old_checkpoints: int = 0
    kept: list[Kept] = field(default_factory=list)

    @property
    def has_work(self) -> bool:
        has_remains = bool(self.forgotten_worktrees or self.cut_off_starts or self.leftovers)
        return bool(self.removals or has_remains or self.branches or self.old_checkpoints)


def plan_clean(repo: Repository, config: Config, entries: list[LoopEntry], named: list[LoopEntry]) -> CleanPlan:
    """Plan to remove the named loops, or with none named all that is over."""
    return _Planner(repo, config, entries, named).plan()


def is_over(entry: LoopEntry) -> bool:
    """Whether `clean` takes the loop without being given its ID. It takes none that it can't fully read."""
    if entry.is_of_later_format or entry.loss is Loss.CORRUPT or entry.record_is_lost:
        return False
    return entry.finished or entry.loss is not None


def files_at_stake(repo: Repository, config: Config, worktree: str) -> tuple[tuple[str, str], ...]:
    return tuple(unsaved_files(repo, config, worktree)) if os.path.isdir(worktree) else ()


class _Planner:
    def __init__(self, repo: Repository, config: Config, entries: list[LoopEntry], named: list[LoopEntry]) -> None:
        self._repo = repo
        self._config = config
        self._entries = entries
        self._named = named
        self._drivers = Drivers(repo)
        self._survey = WorkSurvey(repo, afresh=True, remember=False)
        self._worktrees = repo.linked_worktrees()
        self._starts = unfinished_starts(repo)
        self._starts_under_way = [start for start in self._starts if start.is_under_way]
        self._plan = CleanPlan()

    def plan(self) -> CleanPlan:
        going = self._choose_loops()
        going_ids = {entry.id for entry in going}
        staying = [entry for entry in self._entries if entry.id not in going_ids]
        being_made = {start.worktree for start in self._starts_under_way}
        in_use = checkouts_used_by(self._repo, staying) | being_made

        for entry in going:
            self._plan_loop(entry, in_use)
        if not self._named:
            for path in orphaned_worktrees(self._repo, self._entries):
                if path not in being_made:
                    self._plan_worktree(None, path)
            self._plan.old_checkpoints = drop_old(self._repo, self._config, dry_run=True)
        self._plan_cut_off_starts()
        self._plan_forgotten_worktrees(in_use)
        self._plan_leftovers()
        # Undoing a start decides about its branch.
        of_starts = {start.branch for start in self._starts if not has_made_its_loop(self._repo, start)}
        self._plan_branches({entry.branch for entry in staying} | of_starts)
        return self._plan

    def _choose_loops(self) -> list[LoopEntry]:
        if self._named:
            for entry in self._named:
                self._check_removable(entry)
            return self._named
        going = []
        being_started = {start.key for start in self._starts_under_way}
        for entry in filter(is_over, self._entries):
            if entry.record.key in being_started:
                self._plan.kept.append(Kept(entry.id, "it is being started"))
            elif driver := self._drivers.of_loop(entry):
                self._plan.kept.append(Kept(entry.id, f"{driver} is still there"))
            else:
                going.append(entry)
        return going

    def _check_removable(self, entry: LoopEntry) -> None:
        if driver := self._drivers.of_loop(entry):
            raise already_driven(entry.id, str(driver), forceable=False)
        if entry.state_problem and not entry.is_identified:
            raise entry.state_problem
        if entry.is_of_later_format:
            raise later_format_error(entry.record)

    def _plan_loop(self, entry: LoopEntry, in_use: set[str]) -> None:
        path = entry.worktree
        goes_already = any(removal.worktree == path for removal in self._plan.removals)
        if path in self._worktrees and path not in in_use and not goes_already and self._was_made_for(entry):
            self._plan_worktree(entry, path)
        else:
            self._add_removal(Removal(entry, worktree=""))

    def _was_made_for(self, entry: LoopEntry) -> bool:
        """A loop may merely have run in a worktree of the user's own."""
        if has_loop_name(self._repo, entry.worktree):
            return True
        return bool(entry.branch) and entry.worktree != self._repo.absolute(entry.record.seen.home)

    def _plan_worktree(self, entry: LoopEntry | None, path: str) -> None:
        """A worktree that must stay keeps its loop too."""
        if why := self._why_it_stays(path):
            self._plan.kept.append(Kept(self._repo.shown(path), why))
        else:
            unsaved = files_at_stake(self._repo, self._config, path)
            repositories = tuple(only_copies(self._repo, path))
            self._add_removal(Removal(entry, path, unsaved, repositories, has_uncommitted_work(self._repo, path)))

    def _add_removal(self, removal: Removal) -> None:
        if entry := removal.entry:
            logs = tuple(log_files(self._repo, entry.record.key))
            removal = replace(removal, work=self._survey.work_of(entry), logs=logs)
        self._plan.removals.append(removal)

    def _why_it_stays(self, path: str) -> str:
        if os.path.exists(os.path.join(self._worktrees[path], "locked")):
            return "it is locked; see `git worktree unlock`"
        if any(other != path and is_inside(other, path) for other in self._worktrees):
            return "another worktree lies inside it"
        if driver := self._drivers.in_checkout(path):
            return f"{driver} is still there"
        diagnosis = diagnose(self._repo, path)
        if diagnosis.healthy or diagnosis.vanished:
            return ""
        return f"{diagnosis.summary}; see `loopctl recover`"

    def _plan_cut_off_starts(self) -> None:
        for start in self._starts:
            is_meant = not self._named or any(entry.record.key == start.key for entry in self._named)
            if is_meant and not start.is_under_way:
                self._plan.cut_off_starts.append(start)

    def _plan_leftovers(self) -> None:
        seen_to = {start.worktree for start in self._starts} | set(self._plan.forgotten_worktrees)
        for store in stores_with_leftovers(self._repo):
            is_meant = not self._named or any(entry.worktree == store.path for entry in self._named)
            if is_meant and store.path not in seen_to:
                self._plan.leftovers.append(store.path)

    def _plan_branches(self, in_use: set[str]) -> None:
        removed = [removal.entry for removal in self._plan.removals if removal.entry]
        bases = {entry.branch: entry.record.grants.base_branch for entry in removed}
        for name in self._free_loop_branches():
            if name in in_use or (self._named and name not in bases):
                continue
            branch = judge_branch(self._repo, name, bases.get(name, ""))
            if branch.landed_at:
                self._plan.branches.append(branch)
            else:
                self._plan.kept.append(Kept(f"branch {name}", f"it has unmerged commits, which {branch.base} lacks"))

    def _free_loop_branches(self) -> list[str]:
        """Return the `loop/` branches that no remaining worktree has checked out."""
        leaving = {removal.worktree for removal in self._plan.removals}
        leaving |= {StagingFolder(WorktreeStore(self._repo, path)).path for path in self._plan.leftovers}
        layout = "--format=%(refname:lstrip=2)%00%(worktreepath)%00"
        listing = try_git(self._repo.root, "for-each-ref", layout, f"refs/heads/{default_branch('')}")
        fields = (listing or "").split("\0")
        free = []
        for branch, checked_out_in in zip(fields[::2], fields[1::2], strict=False):
            if not checked_out_in or self._repo.resolve(checked_out_in) in leaving:
                free.append(branch.lstrip("\n"))
        return free

    def _plan_forgotten_worktrees(self, in_use: set[str]) -> None:
        gone = set(half_retired_worktrees(self._repo))
        for diagnosis in damaged_worktrees(self._repo):
            if not os.path.lexists(diagnosis.path) and not diagnosis.found_at:
                gone.add(diagnosis.path)
        forgotten = gone - in_use - self._worktrees.keys()
        if self._named:
            forgotten &= {entry.worktree for entry in self._named}
        self._plan.forgotten_worktrees = sorted(forgotten)
