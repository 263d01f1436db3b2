"""Reading what the user asked `start` for. Nothing here writes."""

import os
from dataclasses import dataclass, replace

from loopctl.driver.options import Options
from loopctl.errors import LoopctlError, UsageError
from loopctl.git.program import try_git
from loopctl.loops.base import branch_meant_by
from loopctl.loops.default_places import default_branch
from loopctl.loops.live_plan.commands import first_grants
from loopctl.loops.plans.argument import loop_title, plan_file_named
from loopctl.loops.plans.model import Plan, plan_of_prompt
from loopctl.loops.plans.reader import read_plan
from loopctl.loops.plans.syntax import read_named_file
from loopctl.loops.record.parts import Grants
from loopctl.loops.untrusted_values import is_branch_name, is_plain_name
from loopctl.operations.start_after import Earlier
from loopctl.repository import Repository, is_inside, real_path

_MAX_NAME_LENGTH = 64
_FIRST_FAMILIES = ("checklist", "own keys")


@dataclass(frozen=True)
class Idea:
    """Something to build that has no tasks yet, and is questioned and specified first."""

    text: str


@dataclass(frozen=True)
class Request:
    work: Plan | Idea
    base: str
    """The commit to branch from."""
    base_branch: str
    """The branch that the work is for, if there is one."""
    name: str
    """The name that the user gave, if any."""
    title: str
    """What to name the loop after otherwise."""
    text: str
    """All that the user wrote: the prompt, or the content of the file."""
    file: str = ""
    """The real path of the plan or idea, if it is a file."""
    after: Earlier | None = None
    """The loop whose work this one begins from. Until then its branch stands at `base`."""

    @property
    def plan(self) -> Plan:
        """An idea counts as a plan with no tasks."""
        return self.work if isinstance(self.work, Plan) else Plan(tasks=[])


def queued_after(request: Request, earlier: Earlier) -> Request:
    return replace(request, base=earlier.commit_to_wait_at, base_branch=earlier.base_branch, after=earlier)


def read_request(repo: Repository, what: str, *, is_idea: bool, name: str, base: str) -> Request:
    """Read `what`, which is a prompt or the name of a file or folder."""
    if not what.strip():
        raise UsageError("The prompt is empty", 'Say what to do, as in `loopctl start "Add dark mode"`.')
    if name:
        check_name(name)
    checkout = repo.checkout if repo.checkout and os.path.isdir(repo.checkout) else repo.root
    commit = _base_commit(checkout, base)
    branch = branch_meant_by(checkout, base)
    path = plan_file_named(what)
    if path is None:
        work = Idea(what) if is_idea else plan_of_prompt(what)
        return Request(work, commit, branch, name, title=what, text=what)
    text = read_named_file(path).text
    if is_idea:
        file_stem, _ = os.path.splitext(os.path.basename(path))
        return Request(Idea(text), commit, branch, name, file_stem, text, real_path(path))
    plan = read_plan(path)
    return Request(plan, commit, branch, name, _title_of(repo, path, plan), text, real_path(path))


def _title_of(repo: Repository, path: str, plan: Plan) -> str:
    """Scripts rely on `start plan.md` making the loop `plan`, so that name stays for the plans that it was given to."""
    file_stem, _ = os.path.splitext(os.path.basename(path))
    has_own_folder = os.sep in path_in_checkout(repo, real_path(path))
    if file_stem == "plan" and plan.family in _FIRST_FAMILIES and not has_own_folder:
        return plan.name or file_stem
    return loop_title(path, plan)


def check_name(name: str) -> None:
    fits_a_file = is_plain_name(name) and len(name) <= _MAX_NAME_LENGTH and name[0].isalnum()
    if not fits_a_file or not is_branch_name(default_branch(name)):
        raise UsageError(
            f"`{name}` can't name a loop and its branch",
            f"Use up to {_MAX_NAME_LENGTH} letters, digits and dashes, with no spaces.",
        )


def with_plan_commands(options: Options, request: Request) -> Options:
    """Take the verify and setup commands from the plan, where no flag gives them."""
    if options.verify is None:
        options = replace(options, verify=request.plan.verify)
    if options.setup is None:
        options = replace(options, setup=request.plan.setup)
    return options


def grants_of(repo: Repository, request: Request, options: Options) -> Grants:
    """Return the commands that a new loop begins with, and the plan that it follows."""
    grants = Grants()
    if isinstance(request.work, Plan) and request.file:
        grants = first_grants(request.work)._replace(
            plan_file=repo.shown(request.file), plan_in_checkout=path_in_checkout(repo, request.file)
        )
    return grants._replace(
        verify=options.verify or "",
        setup=options.setup or "",
        base_branch=request.base_branch,
        first_commit=request.base,
    )


def path_in_checkout(repo: Repository, path: str) -> str:
    """Return a file's path within the innermost checkout that holds it, or nothing if none does."""
    holders = [checkout for checkout in repo.checkouts() if is_inside(path, checkout)]
    if not holders:
        return ""
    return os.path.relpath(path, max(holders, key=len))


def _base_commit(checkout: str, base: str) -> str:
    """Resolve `base`, or else HEAD, in the checkout that the user stands in."""
    revision = base or "HEAD"
    commit = try_git(checkout, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if commit:
        return commit
    if base:
        raise LoopctlError(f"`{base}` names no commit", "Give --base a branch or commit.")
    raise LoopctlError("The repository has no commit to branch from", "Make a first commit.")
