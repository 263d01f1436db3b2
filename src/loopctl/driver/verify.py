"""Run the verify commands of a step that the agent has promised."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.driver.ensure_worktree import ensure_folder, ensure_worktree
from loopctl.driver.events import CommandFailed, VerifyBegan
from loopctl.driver.remote_watch import keep_watch
from loopctl.driver.run import Run
from loopctl.driver.unrunnable import Flaw, Obstacle, obstacle_in_output, obstacle_in_scripts
from loopctl.driver.user_commands import CommandFailure, run_user_command
from loopctl.git.program import try_git
from loopctl.loops.locked_editing import reread
from loopctl.loops.model import Step
from loopctl.loops.untrusted_values import fold
from loopctl.system.printable import argument
from loopctl.worktrees.furnish.lend import digest_of
from loopctl.worktrees.furnish.origin import read_origin

_LINES_SHOWN = 10
_DEFINED_IN = {Flaw.NO_SCRIPT: ("package.json",), Flaw.NO_TARGET: ("*akefile", "[Jj]ustfile")}


class Objection(NamedTuple):
    """Why a promise does not count. Both are empty if it does."""

    text: str = ""
    """In words for the agent."""
    cannot_verify: str = ""
    """In words for the user, where no further turn would help."""


def verify_step(run: Run, step: Step) -> Objection:
    for command in run.record.verify_commands(step):
        run.emit(VerifyBegan(command))
        failure = run_user_command(
            command, ensure_folder(run), run.environment(step), run.config.command_seconds, lambda: keep_watch(run)
        )
        ensure_worktree(run)
        if failure:
            run.emit(CommandFailed(failure.last_lines(_LINES_SHOWN)))
            return _objection(run, step, command, failure)
    return Objection()


def _objection(run: Run, step: Step, command: str, failure: CommandFailure) -> Objection:
    obstacle = obstacle_in_scripts(command, failure.exit_code, ensure_folder(run))
    if obstacle is None:
        obstacle = obstacle_in_output(command, failure.exit_code, failure.end_of_output)
    if obstacle is None:
        return Objection(f"`{fold(command)}` must pass, and failed with {failure}")
    cause = f"`{fold(command)}` can't be run: {obstacle}"
    text = f"{cause}\n{failure.end_of_output}"
    if _agent_may_have_caused(run, obstacle):
        return Objection(text)
    was_told = run.record.progress.feedback.startswith(cause)
    if _mentions((step.title, *step.fields.values(), *step.references.values()), obstacle) and not was_told:
        return Objection(text)  # The step may be meant to create it.
    return Objection(text, f"{cause}. {_hint(run, step, obstacle)}")


def _agent_may_have_caused(run: Run, obstacle: Obstacle) -> bool:
    """Tell whether the file that is at fault was changed in this loop, so that another turn can mend it."""
    base = read_origin(WorktreeStore(run.repo, run.worktree)).base or "HEAD"
    folder = ensure_folder(run)
    if obstacle.called_by:
        return _agent_changed_script(run, base, obstacle.called_by)
    if obstacle.flaw is Flaw.WINDOWS_LINE_ENDS:
        return _agent_changed_script(run, base, obstacle.name)
    if obstacle.flaw is Flaw.NOT_EXECUTABLE and _is_agents_new_file(run, os.path.join(folder, obstacle.name)):
        return True
    if obstacle.flaw in (Flaw.NO_FILE, Flaw.NOT_EXECUTABLE):
        return bool(try_git(folder, "diff", "--name-only", base, "--", f":(literal){obstacle.name}"))
    if files := _DEFINED_IN.get(obstacle.flaw):
        return bool(try_git(folder, "diff", "--name-only", f"-S{obstacle.name}", base, "--", *files))
    return False


def _agent_changed_script(run: Run, base: str, script: str) -> bool:
    """The script is known by its name alone, since the command may have changed folders before it."""
    listings = (("diff", "--name-only", "-z", base, "--"), ("ls-files", "-z", "--others", "--exclude-standard"))
    changed = {path for listing in listings for path in (try_git(run.worktree, *listing) or "").split("\0")}
    lent = read_origin(WorktreeStore(run.repo, run.worktree)).lent
    namesakes = [path for path in changed.union(lent) if os.path.basename(path) == os.path.basename(script)]
    if any(lent.get(path) != digest_of(run.worktree, path) for path in namesakes):
        return True
    return not os.path.isabs(script) and _is_agents_new_file(run, os.path.join(ensure_folder(run), script))


def _is_agents_new_file(run: Run, path: str) -> bool:
    is_untracked = try_git(run.worktree, "ls-files", "--others", "--", f":(literal){path}")
    lent = read_origin(WorktreeStore(run.repo, run.worktree)).lent
    return bool(is_untracked) and os.path.relpath(path, run.worktree) not in lent


def _mentions(texts: Iterable[str], obstacle: Obstacle) -> bool:
    name = re.escape(os.path.basename(obstacle.name.rstrip("/")))
    return any(re.search(rf"(?<![\w-]){name}(?![\w-])", text, re.IGNORECASE) for text in texts)


def _hint(run: Run, step: Step, obstacle: Obstacle) -> str:
    resume = f"loopctl resume {argument(run.record.id)}"
    another = f"`{resume} --verify CMD`"
    if obstacle.flaw is Flaw.NO_FILE and _user_has_it_ignored(run, obstacle.name):
        return (
            f"Your checkout has it, but ignores it. Name it in .worktreeinclude and resume, "
            f"provide it with `{resume} --setup CMD`, or give another command with {another}"
        )
    if obstacle.flaw in (Flaw.NO_PROGRAM, Flaw.NOT_INSTALLED):
        return f"Give another with {another}, or install that and resume"
    if obstacle.flaw is not Flaw.BASH_ONLY and (task := _later_task_that_mentions(run, step, obstacle)):
        return (
            f'The later task "{fold(task)}" may be meant to write it, but this command checks an earlier one. '
            f"Give one that can run now with {another}. In a TOML, YAML or JSON plan, a task can have its own `verify`"
        )
    if run.folder:
        return f"Give another with {another}; it runs in {run.folder}"
    return f"Give another with {another}"


def _user_has_it_ignored(run: Run, name: str) -> bool:
    users_top = read_origin(WorktreeStore(run.repo, run.worktree)).checkout
    path = os.path.join(users_top, run.folder, name)
    return os.path.lexists(path) and try_git(users_top, "check-ignore", "--quiet", "--", path) is not None


def _later_task_that_mentions(run: Run, step: Step, obstacle: Obstacle) -> str:
    """Return the task's name, or nothing."""
    for task in reread(run.repo, run.record).planned_tasks():
        if task.is_open and task.step_name != step.name and _mentions((task.name, task.objective), obstacle):
            return task.name
    return ""
