"""The first state of a task session that `start` begins from a plan."""

import json
import os

from loopctl.loops.default_places import default_branch, relative_worktree
from loopctl.loops.formats.tasks.loop import SESSIONS_FOLDER, TasksLoop
from loopctl.loops.formats.tasks.plan_edits import first_tasks, plan_digests
from loopctl.loops.plans.model import Plan
from loopctl.loops.plans.to_json import shared_details_as_json
from loopctl.loops.untrusted_values import timestamp, utf8
from loopctl.repository import Repository
from loopctl.system.text_files import TextFile


def new_loop(repo: Repository, name: str, plan: Plan) -> TasksLoop:
    first_open = next(index for index, task in enumerate(plan.tasks) if not task.is_complete)
    session = {
        "harnessName": name if plan.name is None else plan.name,
        "status": "running",
        "currentTaskIndex": first_open,
        "startedAt": timestamp(),
        "worktreePath": relative_worktree(name),
        "worktreeBranch": default_branch(name),
        **shared_details_as_json(plan),
        **plan_digests(plan),
        "tasks": first_tasks(plan),
    }
    text = json.dumps(session, indent=2, ensure_ascii=False) + "\n"
    path = os.path.join(repo.root, SESSIONS_FOLDER, f"{name}.json")
    return TasksLoop(repo, repo.root, TextFile(path, utf8(text)))
