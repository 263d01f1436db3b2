"""Beginning a loop: reading what the user asked for, then making its worktree, branch, state and record."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace

from loopctl.config import Config
from loopctl.driver.agent_choice import choose_agent, require_program
from loopctl.driver.options import Options
from loopctl.errors import LoopctlError, UsageError
from loopctl.git.exclude import exclude
from loopctl.git.program import try_git
from loopctl.loops.default_places import WORKTREES, default_branch, default_worktree
from loopctl.loops.discovery import find_loops
from loopctl.loops.formats.registry import earlier_documents, excluded_folders, new_loop_from_idea, new_loop_from_plan
from loopctl.loops.locked_editing import store_new_loop
from loopctl.loops.model import Loop, task_step_name
from loopctl.loops.plans.model import Plan, Task, plan_of_prompt
from loopctl.loops.plans.reader import read_plan
from loopctl.loops.plans.syntax import SUFFIXES, read_named_file
from loopctl.loops.untrusted_values import is_branch_name, is_plain_name, slug
from loopctl.operations.cut_off_start import forget_start, note_start, start_lock, undo_start, unfinished_starts
from loopctl.repository import Repository, ignores_case
from loopctl.spelling import spelled_as_in
from loopctl.worktrees.create import create_worktree
from loopctl.worktrees.diagnose.branches import known_spelling

_MAX_NAME_LENGTH = 64


@dataclass(frozen=True)
class Idea:
    """Something to build that has no tasks yet, and is questioned and specified first."""

    text: str


@dataclass(frozen=True)
class Request:
    work: Plan | Idea
    base: str
    """The commit to branch from."""
    name: str
    """The name that the user gave, if any."""
    title: str
    """What to name the loop after otherwise."""

    @property
    def tasks(self) -> list[Task]:
        return self.work.tasks if isinstance(self.work, Plan) else []

    @property
    def warnings(self) -> list[str]:
        return self.work.warnings if isinstance(self.work, Plan) else []


@dataclass(frozen=True)
class NewLoop:
    loop: Loop
    base: str
    tasks: list[Task]
    verify: str
    setup: str


def read_request(repo: Repository, what: str, *, is_idea: bool, name: str, base: str) -> Request:
    """Read `what`, which is a prompt or the name of a file."""
    if not what.strip():
        raise UsageError("The prompt is empty", 'Say what to do, as in `loopctl start "Add dark mode"`.')
    if name:
        check_name(name)
    commit = _base_commit(repo, base)
    if not names_a_file(what):
        work = Idea(what) if is_idea else plan_of_prompt(what)
        return Request(work, commit, name, title=what)
    file_stem, _ = os.path.splitext(os.path.basename(what))
    if is_idea:
        return Request(Idea(read_named_file(what).text), commit, name, title=file_stem)
    plan = read_plan(what)
    return Request(plan, commit, name, title=plan.name or file_stem)


def check_name(name: str) -> None:
    fits_a_file = is_plain_name(name) and len(name) <= _MAX_NAME_LENGTH and name[0].isalnum()
    if not fits_a_file or not is_branch_name(default_branch(name)):
        raise UsageError(
            f"`{name}` can't name a loop and its branch",
            f"Use up to {_MAX_NAME_LENGTH} letters, digits and dashes, with no spaces.",
        )


def names_a_file(what: str) -> bool:
    """One word with a plan's suffix counts even if there is no such file, so that a typo doesn't become a prompt."""
    if os.path.isfile(what):
        return True
    return len(what.split()) == 1 and what.lower().endswith(SUFFIXES)


def with_plan_commands(options: Options, request: Request) -> Options:
    """Take the verify and setup commands from the plan, where no flag gives them."""
    plan = request.work if isinstance(request.work, Plan) else Plan(tasks=[])
    if options.verify is None:
        options = replace(options, verify=plan.verify)
    if options.setup is None:
        options = replace(options, setup=plan.setup)
    return options


def check_agent(config: Config, options: Options, *, dry_run: bool) -> None:
    """Refuse an agent that can't be launched, before anything is written."""
    agent = choose_agent(config, options)
    if options.launch and not dry_run:
        require_program(agent)


def draft_loop(repo: Repository, request: Request, options: Options) -> NewLoop:
    """Make the loop in memory only."""
    name = _choose_name(repo, request)
    match request.work:
        case Plan() as plan:
            loop = new_loop_from_plan(repo, name, plan)
        case Idea(text):
            loop = new_loop_from_idea(repo, name, text)
    return NewLoop(loop, request.base, request.tasks, verify=options.verify or "", setup=options.setup or "")


def create_loop(repo: Repository, config: Config, request: Request, options: Options) -> NewLoop:
    with start_lock(repo):
        for cut_off in unfinished_starts(repo):
            # One that can't be undone keeps only its own name taken, and `clean` says why.
            with suppress(LoopctlError, OSError):
                undo_start(repo, config, cut_off)
        new = draft_loop(repo, request, options)
        exclude(repo, [f"/{folder}/" for folder in (WORKTREES, *excluded_folders())])
        note_start(repo, new.loop, new.base)
        create_worktree(repo, config, new.loop.worktree, new.loop.branch, new.base)
        store_new_loop(repo, new.loop, verify=new.verify, setup=new.setup, step_verify=_verify_by_step(new.tasks))
        forget_start(repo, new.loop.key)
    return new


def _verify_by_step(tasks: list[Task]) -> dict[str, str]:
    return {task_step_name(number): task.verify for number, task in enumerate(tasks, 1) if task.verify}


def _base_commit(repo: Repository, base: str) -> str:
    """Resolve `base`, or else HEAD, in the checkout that the user stands in."""
    checkout = repo.checkout if repo.checkout and os.path.isdir(repo.checkout) else repo.root
    revision = base or "HEAD"
    commit = try_git(checkout, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if commit:
        return commit
    if base:
        raise LoopctlError(f"`{base}` names no commit", "Give --base a branch or commit.")
    raise LoopctlError("The repository has no commit to branch from", "Make a first commit.")


def _choose_name(repo: Repository, request: Request) -> str:
    """Return the name that the user gave if it is free, or without one the first free name after the title."""
    loop_ids = {entry.id for entry in find_loops(repo)}
    if request.name:
        obstacle = _obstacle_to(request.name, repo, loop_ids)
        if obstacle:
            raise LoopctlError(obstacle, "Choose another --name. `loopctl status` lists the loops.")
        return request.name
    stem = slug(request.title) or "loop"
    name = stem
    number = 1
    while _obstacle_to(name, repo, loop_ids):
        number += 1
        name = f"{stem}-{number}"
    return name


def _obstacle_to(name: str, repo: Repository, loop_ids: set[str]) -> str:
    """Say what keeps a new loop from having this name, if anything does."""
    # Where case is ignored, the state file of `Auth` would overwrite that of `auth`.
    loop_id = spelled_as_in(loop_ids, name) if ignores_case(os.path.join(repo.common_dir, "refs")) else name
    if loop_id in loop_ids:
        return f"A loop called {loop_id} exists"
    documents = earlier_documents(repo.root, name)
    if documents:
        return f"{repo.shown(documents)} holds an earlier loop's documents"
    worktree = repo.resolve(default_worktree(repo.root, name))
    if os.path.lexists(worktree) or worktree in repo.linked_worktrees():
        return f"{repo.shown(worktree)} exists"
    branch = known_spelling(repo, default_branch(name))
    if try_git(repo.root, "for-each-ref", f"refs/heads/{branch}"):
        return f"The branch {branch} exists"
    return ""
