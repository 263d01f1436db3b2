"""Work out what `pr` would push and open. It asks GitHub, and writes nothing."""

from dataclasses import dataclass
from enum import StrEnum

from loopctl.errors import LoopctlError
from loopctl.git.landed import landed_at
from loopctl.git.program import try_git
from loopctl.loops.base import base_branch, branch_of, branch_with_work, tip_of
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.history.at_a_glance import own_record
from loopctl.loops.history.findings import Finding, Kind
from loopctl.loops.history.present_findings import present_findings
from loopctl.loops.step_history import StepReport, step_reports
from loopctl.operations.inherited_work import inherited_commits
from loopctl.operations.pr import gh
from loopctl.operations.pr.description import title_from
from loopctl.operations.pr.gh import GitHub, PullRequest
from loopctl.operations.pr.remotes import Hosted, Remotes, choose_remotes, hosted_at
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.worktrees.furnish.lend import uncommitted_work


class Obstacle(StrEnum):
    """Why the branch can only be pushed."""

    NOT_HOSTED = "not_github"
    NO_GH = "no_gh"
    NOT_LOGGED_IN = "not_logged_in"


@dataclass(frozen=True)
class PrPlan:
    entry: LoopEntry
    branch: str
    tip: str
    base: str
    remotes: Remotes
    hosted: Hosted | None
    title: str
    steps: list[StepReport]
    uncommitted: list[str]
    findings: list[Finding]
    inherited: int
    """The commits of the loop that it was started after which are not in the base yet."""
    unpushed_of_base: int
    """The base's commits that the branch holds and the remote's base lacks, and which so go along."""
    github: GitHub | None
    """None exactly when there is an `obstacle`."""
    obstacle: Obstacle | None
    existing: PullRequest | None
    """The open pull request, or else one that was merged with all that the branch has."""

    @property
    def is_merged(self) -> bool:
        return self.existing is not None and self.existing.state == "MERGED"


def plan_pr(repo: Repository, entry: LoopEntry) -> PrPlan:
    base = base_branch(repo, entry.record)
    branch = branch_with_work(repo, entry.record)
    tip = _tip_of_own_branch(repo, entry, branch, base)
    if not tip_of(repo, base) and not try_git(repo.root, "for-each-ref", f"refs/remotes/*/{base}"):
        base = branch_of(repo.root)
    if not base or base == branch:
        raise LoopctlError(
            f"Loop {entry.id} has no base branch for a pull request",
            "Check out the branch that its work is for in the main checkout, then run the command again.",
        )
    remotes = choose_remotes(repo, branch, base)
    remote_base = try_git(repo.root, "rev-parse", "--verify", "--quiet", f"refs/remotes/{remotes.target}/{base}") or ""
    uncommitted = uncommitted_work(entry.worktree)
    base_tip = remote_base or tip_of(repo, base)
    if tip == entry.record.grants.first_commit or not _count(repo, tip, without=base_tip):
        raise _nothing_to_propose(entry, branch, base, uncommitted)

    target, source = hosted_at(repo, remotes.target), hosted_at(repo, remotes.push_to)
    if target:
        target = gh.with_real_host(target)
    obstacle = _obstacle(target, source)
    github = GitHub(target, source, branch) if target and source and not obstacle else None
    existing = existing_pull_request(github, base, tip) if github else None
    if not existing and landed_at(repo, tip, base_tip):
        raise _nothing_to_propose(entry, branch, base, uncommitted)
    steps = step_reports(repo, entry)
    return PrPlan(
        entry=entry,
        branch=branch,
        tip=tip,
        base=base,
        remotes=remotes,
        hosted=target,
        title=title_from(entry.id, [step.title for step in steps if step.number and not step.is_of_review]),
        steps=steps,
        uncommitted=uncommitted,
        findings=[found for found in present_findings(repo, own_record(entry)) if found.kind is not Kind.UNCOMMITTED],
        inherited=inherited_commits(repo, entry.record, tip, base_tip) if entry.record.grants.after_id else 0,
        unpushed_of_base=_unpushed_of_base(repo, tip, base, remote_base),
        github=github,
        obstacle=obstacle,
        existing=existing,
    )


def existing_pull_request(github: GitHub, base: str, tip: str) -> PullRequest | None:
    """An open one counts though a person has given it another base."""
    found = github.pull_requests()
    still_open = [each for each in found if each.state == "OPEN"]
    into_base = [each for each in still_open if each.base == base]
    merged = [each for each in found if each.state == "MERGED" and each.tip == tip]
    return next(iter(into_base + still_open + merged), None)


def _tip_of_own_branch(repo: Repository, entry: LoopEntry, branch: str, base: str) -> str:
    if problem := entry.state_problem:
        raise problem
    if branch in ("", base):
        raise LoopctlError(
            f"Loop {entry.id} has no branch of its own",
            f"Its work is in {repo.shown(entry.worktree)}. Put it on a branch there, and push that with git.",
        )
    tip = tip_of(repo, branch)
    if not tip:
        recover = f"loopctl recover {argument(branch)}"
        raise LoopctlError(f"The branch {branch} is gone", f"`{recover}` brings it back.")
    return tip


def _nothing_to_propose(entry: LoopEntry, branch: str, base: str, uncommitted: list[str]) -> LoopctlError:
    name = argument(entry.id)
    hint = f"`loopctl status {name}` shows what it did."
    if uncommitted:
        hint = f"Its work is uncommitted. Commit it in {entry.worktree}, or land it here with `loopctl merge {name}`."
    return LoopctlError(f"{branch} has no commits of its own that {base} lacks", hint)


def _obstacle(target: Hosted | None, source: Hosted | None) -> Obstacle | None:
    if target is None or source is None:
        return Obstacle.NOT_HOSTED
    if not gh.is_installed():
        return Obstacle.NO_GH
    if not gh.is_logged_in(target.host):
        return Obstacle.NOT_LOGGED_IN
    return None


def _unpushed_of_base(repo: Repository, tip: str, base: str, remote_base: str) -> int:
    shared = try_git(repo.root, "merge-base", tip, f"refs/heads/{base}")
    return _count(repo, shared, without=remote_base) if shared and remote_base else 0


def _count(repo: Repository, tip: str, *, without: str) -> int:
    excluded = [f"^{without}"] if without else []
    return int(try_git(repo.root, "rev-list", "--count", tip, *excluded, "--") or 0)
