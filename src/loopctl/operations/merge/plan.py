"""Work out what a merge would do, and refuse one that can't land. Nothing here writes."""

from dataclasses import dataclass

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.driver.lease import already_driven
from loopctl.driver.leftovers import GENERATED, Leftovers, find_leftovers
from loopctl.driver.liveness import Drivers
from loopctl.git import admin_files
from loopctl.git.landed import landed_at
from loopctl.git.objects import diff_trees
from loopctl.git.plumbing import Git
from loopctl.git.program import try_git
from loopctl.git.status import ARGUMENTS, Status
from loopctl.loops.base import base_branch, branch_with_work, is_ancestor, tip_of
from loopctl.loops.discovery import LoopEntry, find_loops
from loopctl.loops.history.at_a_glance import own_record
from loopctl.loops.history.findings import Finding, Kind
from loopctl.loops.history.present_findings import present_findings
from loopctl.loops.locked_editing import later_format_error
from loopctl.operations.clean_plan import files_at_stake
from loopctl.operations.inherited_work import inherited_commits
from loopctl.operations.merge import submodules
from loopctl.operations.merge.base_checkout import checkout_of, in_the_way_error, operation_under_way, uncommitted_among
from loopctl.operations.merge.move_base import has_unfinished_move
from loopctl.operations.merge.not_merged import NotMergedError, Why
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose.damage import Diagnosis
from loopctl.worktrees.diagnose.diagnose import as_error, diagnose
from loopctl.worktrees.furnish.lend import digest_of

_MENDED = (Kind.UNCOMMITTED, Kind.OFF_BRANCH)


@dataclass(frozen=True)
class MergeOptions:
    squash: bool = False
    keep: bool = False
    into: str = ""
    verify: str | None = None
    """It replaces the loop's commands for this merge."""
    advice: str = ""
    """For the agent, should there be conflicts."""
    offline: bool = False


@dataclass(frozen=True)
class MergePlan:
    entry: LoopEntry
    branch: str
    base: str
    commits: int
    """Those of the branch that the base lacks. There are none once its work has landed, however it did."""
    inherited: int
    """How many of those the loop began from, and did not make."""
    new_on_base: int
    concludes_merge: bool
    """Whether a merge is under way in the worktree. The leftovers then include what that brings in."""
    findings: tuple[Finding, ...]
    """What looks wrong with the loop's work, other than what the merge mends."""
    leftovers: Leftovers
    verify: dict[str, str]
    """Each command, with the name of the step that it checks."""
    repair: Diagnosis | None
    cleans_up: bool
    unsaved: tuple[tuple[str, str], ...]
    """What cleaning up would delete and no checkpoint holds, each with the reason."""

    @property
    def has_work(self) -> bool:
        return bool(self.commits or self.leftovers.work or self.repair)


def plan_merge(repo: Repository, config: Config, entry: LoopEntry, options: MergeOptions) -> MergePlan:
    _check_loop(repo, entry)
    base = _choose_base(repo, entry, options.into)
    branch = _own_branch(repo, entry, base)
    checkout = checkout_of(repo, base)
    diagnosis = diagnose(repo, entry.worktree, branch, check_files=True, loops_base=entry.record.grants.base_branch)
    if not diagnosis.healthy and not diagnosis.repairable:
        raise as_error(repo, diagnosis)

    leftovers = _leftovers(repo, config, entry) if diagnosis.healthy else Leftovers()
    tip, base_tip = tip_of(repo, branch), tip_of(repo, base)
    commits, new_on_base = _count_commits(repo, tip, base_tip) if tip else (0, 0)
    if checkout and tip and diagnosis.healthy and not has_unfinished_move(repo):
        _check_nothing_is_in_the_way(checkout, entry, tip if commits else base_tip, leftovers)

    inherited = inherited_commits(repo, entry.record, tip, base_tip) if commits else 0
    if inherited and options.squash:
        _refuse_to_squash_an_earlier_loop(repo, entry, base)
    findings = tuple(found for found in present_findings(repo, own_record(entry)) if found.kind not in _MENDED)
    cleans_up = entry.finished and not options.keep and not _leaves_work_behind(leftovers, findings)
    return MergePlan(
        entry=entry,
        branch=branch,
        base=base,
        commits=commits,
        inherited=inherited,
        new_on_base=new_on_base,
        concludes_merge=diagnosis.healthy and _is_merging(repo, entry),
        findings=findings,
        leftovers=leftovers,
        verify=_verify_commands(entry, options.verify),
        repair=None if diagnosis.healthy else diagnosis,
        cleans_up=cleans_up,
        unsaved=files_at_stake(repo, config, entry.worktree) if cleans_up and diagnosis.healthy else (),
    )


def _leaves_work_behind(leftovers: Leftovers, findings: tuple[Finding, ...]) -> bool:
    """A file that is neither committed nor checkpointed may be work, and only `clean` is asked to delete that."""
    if any(why != GENERATED for why in leftovers.left_out.values()):
        return True
    return any(finding.is_work_elsewhere for finding in findings)


def _is_merging(repo: Repository, entry: LoopEntry) -> bool:
    return bool(WorktreeStore(repo, entry.worktree).worktree_git().commit_of("MERGE_HEAD"))


def _check_loop(repo: Repository, entry: LoopEntry) -> None:
    if entry.is_of_later_format:
        raise later_format_error(entry.record)
    if entry.state_problem:
        raise entry.state_problem
    if entry.record_problem and entry.record_is_lost:
        raise entry.record_problem
    if driver := Drivers(repo).of_loop(entry):
        raise already_driven(entry.id, str(driver), forceable=False)


def _choose_base(repo: Repository, entry: LoopEntry, into: str) -> str:
    base = into.removeprefix("refs/heads/") or base_branch(repo, entry.record)
    if base in admin_files.local_branches(repo):
        return base
    problem = f"There is no branch {base} to merge into" if base else "The main checkout is on no branch to merge into"
    hint = f"Name one: `loopctl merge {argument(entry.id)} --into BRANCH`."
    if on_remote := try_git(
        repo.root, "for-each-ref", "--count=1", "--format=%(refname:short)", f"refs/remotes/*/{base}"
    ):
        hint += f" Or make it: `git branch {argument(base)} {argument(on_remote)}`."
    raise NotMergedError(Why.REFUSED, problem, hint)


def _refuse_to_squash_an_earlier_loop(repo: Repository, entry: LoopEntry, base: str) -> None:
    """Nothing would show that its work has landed, and merging it later would undo what this loop did to that work."""
    grants = entry.record.grants
    for earlier in find_loops(repo):
        tip = tip_of(repo, earlier.branch) if earlier.id == grants.after_id else ""
        if tip and is_ancestor(repo, grants.first_commit, tip):
            raise NotMergedError(
                Why.REFUSED,
                f"{entry.id} began from the work of {earlier.id}, which is not in {base} yet",
                f"Run `loopctl merge {argument(earlier.id)}` first, or merge without --squash, which lands both.",
            )


def _own_branch(repo: Repository, entry: LoopEntry, base: str) -> str:
    branch = branch_with_work(repo, entry.record)
    if entry.worktree == repo.root or branch in ("", base):
        raise NotMergedError(
            Why.REFUSED,
            f"Loop {entry.id} has no worktree and branch of its own to merge into {base}",
            f"Its work is in {entry.worktree}.",
        )
    return branch


def _leftovers(repo: Repository, config: Config, entry: LoopEntry) -> Leftovers:
    store = WorktreeStore(repo, entry.worktree)
    git = store.worktree_git()
    have_it_finished = f"`loopctl resume {argument(entry.id)} -m MESSAGE` has the agent finish that."
    operation = operation_under_way(git)
    if operation and not git.commit_of("MERGE_HEAD"):
        raise NotMergedError(Why.REFUSED, f"{repo.shown(store.path)} is in the middle of {operation}", have_it_finished)
    if not operation and git.run("ls-files", "--unmerged"):
        raise NotMergedError(Why.REFUSED, f"{repo.shown(store.path)} has unresolved conflicts", have_it_finished)
    if edited := submodules.with_uncommitted_edits(git):
        raise NotMergedError(Why.REFUSED, f"The submodule {edited[0]} has uncommitted work", have_it_finished)
    return find_leftovers(store, config)


def _count_commits(repo: Repository, tip: str, base_tip: str) -> tuple[int, int]:
    """Count the commits that only the branch has, and those that only the base has."""
    counts = Git(repo.common_dir).text("rev-list", "--left-right", "--count", f"{tip}...{base_tip}")
    own, new_on_base = map(int, counts.split())
    if own and landed_at(repo, tip, base_tip):
        return 0, new_on_base
    return own, new_on_base


def _check_nothing_is_in_the_way(checkout: Git, entry: LoopEntry, tip: str, leftovers: Leftovers) -> None:
    """Say now what would stop the last step, before an agent's turn and a long test run are spent."""
    shared = checkout.ask("merge-base", "HEAD", tip)
    if shared is None:
        raise NotMergedError(Why.REFUSED, "The loop's branch and the base share no history", "See `--into`.")
    changed = {*diff_trees(checkout, shared, tip), *leftovers.work} - {entry.record.grants.plan_in_checkout}
    overlap = uncommitted_among(checkout, Status(checkout.start(*ARGUMENTS)), sorted(changed))
    differing = [path for path in overlap if digest_of(checkout.work_tree, path) != digest_of(entry.worktree, path)]
    if differing:
        raise in_the_way_error(checkout.work_tree, differing, entry.id)


def _verify_commands(entry: LoopEntry, given: str | None) -> dict[str, str]:
    """A task's own command counts once that task is finished."""
    if given is not None:
        return {given: "merge"} if given else {}
    grants = entry.record.grants
    still_open = {task.step_name for task in entry.loop.planned_tasks() if task.is_open} if entry.loop else set()
    commands = {command: step for step, command in grants.step_verify.items() if command and step not in still_open}
    if grants.verify:
        commands[grants.verify] = "merge"
    return commands
