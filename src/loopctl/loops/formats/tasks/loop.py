"""A task session as a `Loop`: each task is a step."""

import os
from typing import TYPE_CHECKING

from loopctl.loops.default_places import list_folder
from loopctl.loops.formats.tasks import review_rounds
from loopctl.loops.formats.tasks.json_file import JsonFile
from loopctl.loops.formats.tasks.session import Session, SessionTask
from loopctl.loops.formats.tasks.set_status import refuse_unknown_status
from loopctl.loops.late_messages import message_waits_for
from loopctl.loops.model import Loop, ResumeChoice, Standing, Step, Stop, TurnResult, task_step_name
from loopctl.loops.planned_tasks import ListedTask, Moment, PlanChange, PlannedTask
from loopctl.loops.reviews import NO_VERDICT, Verdict
from loopctl.loops.untrusted_values import fold
from loopctl.repository import Repository
from loopctl.system.text_files import TextFile

if TYPE_CHECKING:
    from loopctl.loops.plans.model import Plan
    from loopctl.loops.resume_positions import TaskPosition

SESSIONS_FOLDER = ".claude/task-harness/sessions"

_TEMPLATE = os.path.join(os.path.dirname(__file__), "templates", "task.md")
_COMPLETED_TASKS_SHOWN = 20
_STATUS_AFTER = {
    Stop.CANCELLED: "cancelled",
    Stop.FAILED: "failed",
    Stop.ERROR: "failed",
    Stop.BLOCKED: "blocked",
    Stop.STALLED: "blocked",
}


class TasksLoop(Loop):
    format = "tasks"
    needs_known_driver = True
    excluded_folders = (SESSIONS_FOLDER,)

    def __init__(self, repo: Repository, home: str, file: TextFile) -> None:
        super().__init__(repo, home, file)
        self._file = JsonFile(file)
        self._session = Session(self._file)
        self.id = self.guess_id(repo, home, file.path)
        self.identity = self.id
        self._plan_changed = False
        self._follows_up = False
        path = self._session.text("worktreePath")
        branch = self._session.text("worktreeBranch")
        if path or branch:
            self.place_worktree(path, branch, lambda: self._file.line_of(self._session.key("worktreeBranch")))
        else:
            self.worktree = home

    @classmethod
    def state_files(cls, checkout: str) -> list[str]:
        folder = os.path.join(checkout, SESSIONS_FOLDER)
        return [os.path.join(folder, name) for name in list_folder(folder) if name.endswith(".json")]

    @classmethod
    def guess_id(cls, repo: Repository, home: str, path: str) -> str:
        return os.path.basename(path).removesuffix(".json")

    @property
    def status(self) -> str:
        return self._session.status

    @property
    def standing(self) -> Standing:
        return self._session.standing

    @property
    def progress(self) -> str:
        return self._session.progress

    @property
    def reason(self) -> str:
        return self._session.final_message

    def step(self) -> Step:
        session = self._session
        task = session.current_task()
        name = task_step_name(task.ordinal)
        step = Step(
            name=name,
            # A last task stays the current one when it is skipped, and the turn under way must not be judged.
            key=f"{name} skipped" if task.is_skipped else name,
            title=f"Task {task.ordinal} of {len(session.tasks)}: {task.name}",
            promise=fold(task.text("completionPromise")) or f"TASK {task.ordinal} COMPLETE",
            template=_TEMPLATE,
            fields={"objective": _whole_text(task)},
            references=self._references(task),
            turns_left=self._turns_left(task),
            is_verified=True,
            publishes=session.first_open_task(task.index + 1) is None,
        )
        return review_rounds.as_review(step, session) if task.is_review else step

    def objection(self, result: TurnResult) -> str:
        if self._session.current_task().is_review and not review_rounds.verdict_in(result):
            return NO_VERDICT
        return ""

    def verdict(self) -> Verdict | None:
        return review_rounds.last_verdict(self._session)

    def planned_tasks(self) -> list[PlannedTask]:
        return self._session.planned_tasks()

    def listed_tasks(self) -> list[ListedTask]:
        return [
            ListedTask(
                task_step_name(task.ordinal),
                task.plan_key,
                task.name,
                task.is_complete,
                task.is_skipped,
                task.is_of_review,
            )
            for task in self._session.tasks
        ]

    def follow_plan(self, plan: "Plan", moment: Moment) -> list[PlanChange]:
        from loopctl.loops.formats.tasks.plan_edits import follow_plan

        changes = follow_plan(self._session, plan, moment)
        self._plan_changed = bool(changes)
        self.changed = True
        return changes

    def follow_up(self, text: str) -> bool:
        from loopctl.loops.formats.tasks.follow_ups import take_as_follow_up

        self.changed = True
        self._follows_up = take_as_follow_up(self._session, self.id, text)
        return self._follows_up

    def ask_for_review(self, *, wanted: bool) -> bool:
        self.changed = True
        if not wanted:
            review_rounds.skip_open_reviews(self._session)
            return False
        is_added = self._add_review_if_due()
        self._follows_up = self._follows_up or is_added
        return is_added

    def resume(self, choice: ResumeChoice) -> "TaskPosition":
        from loopctl.loops.formats.tasks.resume_point import choose_task, position_at, warnings_about

        task = choose_task(self._session, self.id, choice, plan_changed=self._plan_changed)
        if self._follows_up:
            task = self._session.current_task()  # Open tasks before that one were passed over on purpose.
        self.changed = True
        if task is None:
            position = position_at(self._session.current_task(), self._session, self.id, choice)
            self._session.reopen()
            return position._replace(has_task_left=False, failure=None)
        self.warnings += warnings_about(task)
        position = position_at(task, self._session, self.id, choice)
        self._session.run_from(task)
        if task.retries:
            task.set("retries", 0)
        return position

    def begin_step(self) -> None:
        if not self._session.current_task().is_open and message_waits_for(self):
            from loopctl.loops.formats.tasks.follow_ups import add_task_for_late_message

            add_task_for_late_message(self._session)
        if self.ends_with_review:
            self._add_review_if_due()
        self._session.advance()
        self.changed = True

    def miss_turn(self) -> None:
        task = self._session.current_task()
        task.set("retries", task.retries + 1)
        self.changed = True

    def complete_step(self, result: TurnResult) -> None:
        task = self._session.current_task()
        task.set("status", "complete")
        dispute = ""
        if task.is_review:
            dispute = review_rounds.take_review(self._session, task, result)
        else:
            review_rounds.outdate_review(self._session)
        self.begin_step()
        if dispute:
            self.stop(Stop.BLOCKED, dispute)

    def take_back_tick(self, step_name: str) -> bool:
        task = next((task for task in self._session.tasks if task_step_name(task.ordinal) == step_name), None)
        if task is None:
            return False
        is_ticked = self.finished or (self.standing is Standing.ACTIVE and task.is_complete)
        if is_ticked:
            self._session.run_from(task)
            self.changed = True
        return is_ticked

    def stop(self, why: Stop, reason: str) -> None:
        if why not in _STATUS_AFTER:
            return
        if why is Stop.FAILED:
            task = self._session.current_task()
            task.set("status", "failed")
            reason = f"max retries on task {task.ordinal}"
        self._session.end(_STATUS_AFTER[why], reason)
        self.changed = True

    def move_worktree(self, path: str) -> None:
        super().move_worktree(path)
        stored_path = self._session.text("worktreePath")
        if stored_path and not self.leads_to(stored_path, path):
            self._session.set("worktreePath", os.path.relpath(path, self.home))
            self.changed = True

    def set(self, key: str, value: str) -> None:
        self._file.set(key, value)
        refuse_unknown_status(key, value)
        self.changed = True

    def encode(self) -> bytes:
        return self._file.encode()

    def _add_review_if_due(self) -> bool:
        is_due = not self._session.current_task().is_open and review_rounds.needs_review(self._session)
        if is_due:
            review_rounds.add_review(self._session)
        return is_due

    def _references(self, task: SessionTask) -> dict[str, str]:
        session = self._session
        completed = session.completed_tasks()[-_COMPLETED_TASKS_SHOWN:]
        return {
            "Constraints": session.text("constraints"),
            "Success criteria of the whole plan": session.text("successCriteria"),
            "The goal of all the tasks": session.text("objective"),
            "Tasks already complete": "\n".join(f"- Task {done.ordinal}: {done.name}" for done in completed),
        }

    def _turns_left(self, task: SessionTask) -> int | None:
        max_retries = self._session.max_retries(task)
        if max_retries is None:
            return None
        return 1 + max_retries - task.retries


def _whole_text(task: SessionTask) -> str:
    """Join all that is the task's own, since a prompt cuts references short but never the objective."""
    parts = [task.text("objective") or task.name]
    for heading, field in (("Constraints of this task", "constraints"), ("Success criteria", "successCriteria")):
        if text := task.text(field):
            parts.append(f"## {heading}\n\n{text}")
    return "\n\n".join(parts)
