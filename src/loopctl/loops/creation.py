"""The first state of a loop that `start` begins, in the formats that the plugins read."""

import json
import os

from loopctl.errors import UsageError
from loopctl.loops.formats.phases import state_file
from loopctl.loops.formats.phases.loop import PhasesLoop
from loopctl.loops.formats.phases.steps import IDEA
from loopctl.loops.formats.tasks.loop import TasksLoop
from loopctl.loops.model import Loop
from loopctl.loops.places import PHASES_FOLDER, TASK_SESSIONS, WORKTREES, default_branch
from loopctl.loops.plans.reader import TaskPlan
from loopctl.loops.values import is_branch_name, is_plain_name, timestamp
from loopctl.repository import Repository
from loopctl.system.text_files import TextFile

_PHASES_STATE = """\
status: challenging
session_name: {name}
cycle: 0
max_cycles: 3
worktree_path: {worktrees}/loop-{name}
worktree_branch: {branch}
pr_url: ""
started_at: {now}
current_phase: challenge
project_type: generic
tokens_used: 0
agent_status:
  loop-builder: pending
current_step: 0
"""


def check_name(name: str) -> None:
    if not (is_plain_name(name) and len(name) <= 64 and name[0].isalnum() and is_branch_name(default_branch(name))):
        raise UsageError(
            f"`{name}` can't name a loop and its branch", "Use up to 64 letters, digits and dashes, with no spaces."
        )


def new_tasks_loop(repo: Repository, name: str, plan: TaskPlan) -> Loop:
    details = dict(plan.session)
    session = {
        "harnessName": details.pop("name", name),
        "status": "running",
        "currentTaskIndex": next(index for index, task in enumerate(plan.tasks) if task["status"] == "pending"),
        "startedAt": timestamp(),
        "worktreePath": f"{WORKTREES}/loop-{name}",
        "worktreeBranch": default_branch(name),
        **details,
        "tasks": plan.tasks,
    }
    text = json.dumps(session, indent=2, ensure_ascii=False) + "\n"
    return TasksLoop(repo, repo.root, TextFile(os.path.join(repo.root, TASK_SESSIONS, f"{name}.json"), _encoded(text)))


def new_phases_loop(repo: Repository, name: str, idea: str) -> Loop:
    shared = os.path.join(repo.root, PHASES_FOLDER)
    is_taken = any(os.path.dirname(path) == shared for path in state_file.state_files(repo.root))
    folder = os.path.join(state_file.sessions_folder(repo.root), name) if is_taken else shared
    text = _PHASES_STATE.format(name=name, worktrees=WORKTREES, branch=default_branch(name), now=timestamp())
    loop = PhasesLoop(repo, repo.root, TextFile(os.path.join(folder, state_file.STATE_FILE), _encoded(text)))
    loop.documents.write(IDEA, _encoded(f"{idea}\n"))
    return loop


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")
