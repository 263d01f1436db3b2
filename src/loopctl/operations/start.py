"""Beginning a loop: its worktree, branch, state and record."""

import itertools
import os
from dataclasses import dataclass, replace

from loopctl.config import Config
from loopctl.driver.options import Options
from loopctl.errors import LoopctlError, UsageError
from loopctl.git.exclude import exclude
from loopctl.git.program import try_git
from loopctl.loops import places
from loopctl.loops.creation import check_name, new_phases_loop, new_tasks_loop
from loopctl.loops.discovery import find_loops
from loopctl.loops.editing import store_new_loop
from loopctl.loops.formats.phases.state_file import sessions_folder
from loopctl.loops.model import Loop
from loopctl.loops.plans.reader import SUFFIXES, TaskPlan, read_named_file, read_plan
from loopctl.loops.values import slug
from loopctl.repository import Repository
from loopctl.system.locks import Lock
from loopctl.worktrees.lifecycle import create_worktree

_OUT_OF_STATUS = (places.WORKTREES, places.TASK_SESSIONS, places.PHASES_FOLDER)


@dataclass(frozen=True)
class Request:
    what: str
    name: str
    base: str
    tasks: TaskPlan | None
    """None for a `phases` loop."""
    suggested_name: str


def read_request(repo: Repository, what: str, *, phases: bool, name: str, base: str) -> Request:
    if not what.strip():
        raise UsageError("The prompt is empty", 'Say what to do, as in `loopctl start "Add dark mode"`.')
    if name:
        check_name(name)
    is_file = os.path.isfile(what) or (what.lower().endswith(SUFFIXES) and len(what.split()) == 1)
    where = repo.checkout if repo.checkout and os.path.isdir(repo.checkout) else repo.root
    commit = try_git(where, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{base or 'HEAD'}^{{commit}}")
    if not commit:
        problem = f"`{base}` names no commit" if base else "The repository has no commit to branch from"
        raise LoopctlError(problem, "Give --base a branch or commit." if base else "Make a first commit.")
    stem = os.path.splitext(os.path.basename(what))[0]
    if phases:
        return Request(read_named_file(what).text if is_file else what, name, commit, None, stem if is_file else what)
    if is_file:
        plan = read_plan(what)
        return Request(what, name, commit, plan, plan.session.get("name") or stem)
    task = {"name": what.strip().partition("\n")[0][:80], "objective": what.strip(), "status": "pending"}
    return Request(what, name, commit, TaskPlan({}, [task]), what)


def with_plan_commands(options: Options, request: Request) -> Options:
    """A flag wins over the plan."""
    plan = request.tasks or TaskPlan({}, [])
    return replace(
        options,
        verify=plan.verify if options.verify is None else options.verify,
        setup=plan.setup if options.setup is None else options.setup,
    )


def draft_loop(repo: Repository, request: Request) -> Loop:
    """In memory only."""
    name = _free_name(repo, request)
    return new_tasks_loop(repo, name, request.tasks) if request.tasks else new_phases_loop(repo, name, request.what)


def create_loop(repo: Repository, config: Config, request: Request, options: Options) -> Loop:
    with Lock(repo.data("locks", "start"), "the choice of a name", wait=600):
        loop = draft_loop(repo, request)
        exclude(repo, [f"/{folder}/" for folder in _OUT_OF_STATUS])
        create_worktree(repo, config, loop.worktree, loop.branch, request.base)
        step_verify = request.tasks.step_verify if request.tasks else {}
        store_new_loop(repo, loop, verify=options.verify or "", setup=options.setup or "", step_verify=step_verify)
    return loop


def _free_name(repo: Repository, request: Request) -> str:
    ids = {entry.id for entry in find_loops(repo)}

    def obstacle(name: str) -> str:
        worktree, branch = places.default_worktree(repo.root, name), places.default_branch(name)
        if name in ids:
            return f"A loop called {name} exists"
        if os.path.lexists(documents := os.path.join(sessions_folder(repo.root), name)):
            return f"{repo.shown(documents)} holds an earlier loop's documents"
        if os.path.lexists(worktree) or worktree in repo.linked_worktrees():
            return f"{repo.shown(worktree)} exists"
        return f"The branch {branch} exists" if try_git(repo.root, "for-each-ref", f"refs/heads/{branch}") else ""

    if request.name:
        if problem := obstacle(request.name):
            raise LoopctlError(problem, "Choose another --name. `loopctl status` lists the loops.")
        return request.name
    stem = slug(request.suggested_name) or "loop"
    names = (stem if number == 1 else f"{stem}-{number}" for number in itertools.count(1))
    return next(name for name in names if not obstacle(name))
