"""Beginning a loop: making its worktree, branch, state and record."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace

from loopctl.config import Config
from loopctl.driver.agent_choice import choose_agent, require_named_programs, require_program
from loopctl.driver.options import Options
from loopctl.errors import LoopctlError
from loopctl.git.exclude import exclude
from loopctl.git.program import try_git
from loopctl.loops.default_places import WORKTREES, default_branch, default_worktree
from loopctl.loops.discovery import find_loops
from loopctl.loops.formats.registry import earlier_documents, excluded_folders, new_loop_from_idea, new_loop_from_plan
from loopctl.loops.locked_editing import store_new_loop
from loopctl.loops.model import Loop
from loopctl.loops.plans.model import Plan
from loopctl.loops.untrusted_values import slug
from loopctl.operations.cut_off_start import forget_start, note_start, start_lock, undo_start, unfinished_starts
from loopctl.operations.new_worktree import Outlook, Work, look_ahead
from loopctl.operations.start_after import link_to
from loopctl.operations.start_request import Idea, Request, grants_of
from loopctl.remote.link import link_file_of_loop
from loopctl.repository import Repository, ignores_case
from loopctl.spelling import spelled_as_in
from loopctl.worktrees.create import create_worktree
from loopctl.worktrees.diagnose.branches import known_spelling


@dataclass(frozen=True)
class NewLoop:
    loop: Loop
    base: str
    plan: Plan
    """It has no tasks where the loop begins from an idea."""
    verify: str
    setup: str
    outlook: Outlook
    after_id: str = ""


def check_agent(config: Config, options: Options, *, dry_run: bool) -> None:
    """Refuse an agent that can't be launched, before anything is written."""
    agent = choose_agent(config, options)
    if options.launch and not dry_run:
        require_program(agent)
        require_named_programs(options)


def outlook_for(
    repo: Repository, config: Config, request: Request, options: Options, *, with_changes: bool, dry_run: bool
) -> Outlook:
    """Find what the worktree will have and lack. A refusal comes before anything is made."""
    grants = grants_of(repo, request, options)
    work = Work(
        text=request.text,
        plan_path=request.file,
        companions=request.plan.companions,
        verify=grants.all_verify_commands,
        setup=grants.setup,
        base=request.base,
        with_changes=with_changes,
    )
    outlook = look_ahead(repo, config, work, choose_agent(config, options), dry_run=dry_run)
    if request.after:
        # The earlier loop may write what a command needs, so the driver looks once that work is there.
        return replace(outlook, verify_obstacles={})
    return outlook


def draft_loop(repo: Repository, request: Request, options: Options, outlook: Outlook) -> NewLoop:
    """Make the loop in memory only."""
    name = _choose_name(repo, request)
    match request.work:
        case Plan() as plan:
            loop = new_loop_from_plan(repo, name, plan)
        case Idea(text):
            loop = new_loop_from_idea(repo, name, text)
    after_id = request.after.id if request.after else ""
    return NewLoop(loop, request.base, request.plan, options.verify or "", options.setup or "", outlook, after_id)


def create_loop(repo: Repository, config: Config, request: Request, options: Options, outlook: Outlook) -> NewLoop:
    with start_lock(repo):
        for cut_off in unfinished_starts(repo):
            # One that can't be undone keeps only its own name taken, and `clean` says why.
            with suppress(LoopctlError, OSError):
                undo_start(repo, config, cut_off)
        new = draft_loop(repo, request, options, outlook)
        grants = grants_of(repo, request, options)._replace(folder=outlook.folder)
        if request.after:
            grants = grants._replace(after_id=request.after.id, waits_for=link_to(repo, request.after))
        exclude(repo, [f"/{folder}/" for folder in (WORKTREES, *excluded_folders())])
        note_start(repo, new.loop, new.base)
        create_worktree(repo, config, new.loop.worktree, new.loop.branch, new.base, outlook.furnishings)
        link_file_of_loop(repo, new.loop.key, new.loop.id).remove()  # A take-up that was cut off may have left one.
        store_new_loop(repo, new.loop, grants)
        forget_start(repo, new.loop.key)
    return new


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
