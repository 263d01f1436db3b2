"""One view of a loop, whatever its format. Methods change it in memory; only `save` writes."""

import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from enum import StrEnum
from types import MappingProxyType
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from loopctl.errors import BadFileError, UsageError
from loopctl.loops.default_places import default_worktree
from loopctl.loops.document_folder import Documents
from loopctl.loops.untrusted_values import is_branch_name, slug, utf8
from loopctl.repository import Repository, is_inside, real_path
from loopctl.system.atomic_files import write_atomic
from loopctl.system.text_files import TextFile

if TYPE_CHECKING:
    from loopctl.loops.planned_tasks import ListedTask, Moment, PlanChange, PlannedTask
    from loopctl.loops.plans.model import Plan
    from loopctl.loops.resume_positions import Position
    from loopctl.loops.reviews import Verdict

# Hooks import the loop formats, so these use no dataclasses: that import alone would take a fifth of a hook's time.
# For the same reason a format imports what only a resume needs inside its `resume`.

_NOTHING: Mapping[str, str] = MappingProxyType({})


class Standing(StrEnum):
    """What the state file says. ACTIVE is no sign of life."""

    ACTIVE = "active"
    BLOCKED = "blocked"
    CANCELLED = "cancelled"
    FAILED = "failed"
    DONE = "done"


class Stop(StrEnum):
    """Why a driver let go of a loop. The values are stored in records and printed in JSON."""

    DONE = "done"
    FAILED = "failed"
    BLOCKED = "blocked"
    CANCELLED = "cancelled"
    APPROVAL = "approval"
    STALLED = "stalled"
    BUDGET = "budget"
    LIMITED = "limited"
    """A limit or an outage of the service named no end, and outlasted the longest wait."""
    ERROR = "error"
    INTERRUPTED = "interrupted"
    """Something other than a person stopped it, so `resume --all` takes it up again."""
    PAUSED = "paused"
    QUEUED = "queued"


class Gate(StrEnum):
    """What a person must approve. The values are stored in records."""

    SPEC = "spec"
    DEPLOYMENT = "deployment"


ITERATION = "iteration"
"""The name and the key of the one step that repeats. Only their titles tell its turns apart."""


class Step(NamedTuple):
    """One piece of a loop's work, which an agent does in one turn or more."""

    name: str
    """What the agent sees in LOOPCTL_STEP."""
    key: str
    """Tells this step from the same one in another cycle."""
    title: str
    promise: str
    """What the agent says when the step is complete. Without one, the step goes on until it is stopped."""
    template: str
    """The absolute path of the file that words the step for the agent."""
    fields: Mapping[str, str] = _NOTHING
    """The values of the template's own placeholders."""
    references: Mapping[str, str] = _NOTHING
    """Texts that the agent should read, by name."""
    documents: tuple[str, ...] = ()
    """What the agent must hand in."""
    turns_left: float | None = None
    """It is None where the state file sets no limit, and the configured one applies."""
    gate: str = ""
    """The question that a person must say yes to first."""
    gate_name: str = ""
    """The `Gate` that this question belongs to."""
    gate_after: str = ""
    """The `Gate` at which the loop must wait once this step is complete."""
    asks_person: bool = False
    """Whether the agent should put questions to the person, if one is there."""
    is_verified: bool = False
    """Whether the user's verify command must pass before the step counts as complete."""
    publishes: bool = False
    """Whether this is the step that pushes, if pushing is allowed."""
    only_reports: bool = False
    """Whether it checks or deploys the work of others, and so need change no file."""
    is_review: bool = False
    """Whether it is the review that `--review` asked for, which gets a conversation of its own."""


class TurnResult(NamedTuple):
    """What an agent handed in at the end of a turn."""

    reply: str
    files: Mapping[str, bytes]
    """The files in the outbox, by name."""


class ResumeChoice(NamedTuple):
    """What the user asked of a resume."""

    task_number: int | None = None
    task_index: int | None = None
    reopen: bool = False
    driver_is_gone: bool = False


class Loop(ABC):
    """A loop as its state file describes it. Each format has a subclass."""

    format: ClassVar[str]
    deleting_cancels: ClassVar[bool] = False
    """Whether people stop such a loop by deleting its file."""
    needs_known_driver: ClassVar[bool] = False
    """Whether an active one is refused unless its driver is known to be gone."""
    excluded_folders: ClassVar[tuple[str, ...]] = ()
    """The folders of a checkout in which `start` writes such loops, and which it keeps out of `git status`."""

    id: str
    identity: str
    """What tells this loop from a second one in the same file."""
    worktree: str
    branch = ""
    documents: Documents | None = None
    began = ""
    """What tells this loop from a later one that reuses its name."""
    conversation = ""
    """The conversation that the state file names as its driver."""
    ends_with_review = False
    """Whether the user asked for one. That is on the record, and whoever reads the loop sets it from there."""

    def __init__(self, repo: Repository, home: str, file: TextFile) -> None:
        """Read the loop from `file`, which lies in the checkout `home`, or raise BadFileError."""
        self.repo = repo
        self.home = home
        self.path = file.path
        self.warnings: list[str] = []
        self.changed = False

    # Finding a format's files

    @classmethod
    @abstractmethod
    def state_files(cls, checkout: str) -> list[str]:
        """List the paths of this format's state files in a checkout."""

    @classmethod
    @abstractmethod
    def guess_id(cls, repo: Repository, home: str, path: str) -> str:
        """Name a loop whose file can't be read."""

    @classmethod
    def documents_folder(cls, home: str, loop_id: str) -> str:
        """Return where a loop of this name keeps its documents, or nothing if the format has none."""
        return ""

    # What the state says

    @property
    def key(self) -> str:
        """The name of the loop's record, locks and refs."""
        ascii_id = self.id.encode("ascii", "ignore").decode()
        name = slug(ascii_id, 24) or "loop"
        return f"{self.format}-{name}-{self.digest}"

    @property
    def digest(self) -> str:
        """The part of the key that tells loops of one name apart."""
        text = f"{self.repo.relative(self.home)}\n{self.identity}"
        return f"{zlib.crc32(utf8(text)):08x}"

    @property
    @abstractmethod
    def status(self) -> str:
        """The status in the format's own word."""

    @property
    @abstractmethod
    def standing(self) -> Standing: ...

    @property
    def finished(self) -> bool:
        """Whether it has ended for good, so that a plain `resume` refuses it."""
        return self.standing is Standing.DONE

    @property
    @abstractmethod
    def progress(self) -> str:
        """How far it has come, in a few words."""

    @property
    def reason(self) -> str:
        """Why it stopped, where the file says."""
        return ""

    @property
    def tokens(self) -> int:
        return 0

    @property
    def pull_request(self) -> str:
        return ""

    @property
    def gate_warning(self) -> str:
        """What to tell the user if the state file has moved past the gate at which the loop is held."""
        return ""

    @abstractmethod
    def step(self) -> Step:
        """Return what an active loop does next."""

    def objection(self, result: TurnResult) -> str:
        """Tell the agent why a step that it promised is still incomplete. Return nothing if it is complete."""
        return ""

    def planned_tasks(self) -> "list[PlannedTask]":
        """List the tasks that came from a plan, in the order of their steps."""
        return []

    def listed_tasks(self) -> "list[ListedTask]":
        """List all tasks in order, from a plan or not. A format whose steps aren't known in advance has none."""
        return []

    def verdict(self) -> "Verdict | None":
        """Return what the last review that `--review` asked for came to."""
        return None

    # Changes, which stay in memory

    def follow_plan(self, plan: "Plan", moment: "Moment") -> "list[PlanChange]":
        """Take in what changed in the plan."""
        return []

    def follow_up(self, text: str) -> bool:
        """Before `resume`, make more work of a message if none is left. Return whether the state holds its text."""
        return False

    def ask_for_review(self, *, wanted: bool) -> bool:
        """Before `resume`, add a review if no other work is left, or drop an unwanted one. Return whether it added."""
        if wanted:
            raise UsageError(f"--review is for a loop of tasks, and {self.id} is a {self.format} loop", "Leave it out.")
        return False

    @abstractmethod
    def resume(self, choice: ResumeChoice) -> "Position":
        """Move to the resume point, or raise NotResumableError."""

    @abstractmethod
    def begin_step(self) -> None:
        """Mark the next step as under way."""

    @abstractmethod
    def miss_turn(self) -> None:
        """Count a turn that ended without completing the step, which gets another."""

    @abstractmethod
    def complete_step(self, result: TurnResult) -> None:
        """Take in what the agent handed in, and move past the step."""

    def take_back_tick(self, step_name: str) -> bool:
        """If the state was changed to show this step complete, put it back under way and return True."""
        return False

    def hold_at_gate(self, gate_name: str) -> None:
        """Let no step beyond this `Gate` be the next, whatever the state file says. An empty name holds nothing."""
        return

    def approve(self) -> None:
        """Move past the step's gate, since the person said yes."""
        return

    @abstractmethod
    def stop(self, why: Stop, reason: str) -> None:
        """Write down why the driver let go, as far as the format has words for it."""

    def add_tokens(self, tokens: int) -> None:
        return

    def move_worktree(self, path: str) -> None:
        self.worktree = path

    @abstractmethod
    def set(self, key: str, value: str) -> None:
        """Set one value of the state file. A dotted key reaches a nested one."""

    # Writing

    @abstractmethod
    def encode(self) -> bytes:
        """Return the state file's content, in the form that it came in."""

    def save(self) -> None:
        # The state goes last, so that it never points past a document that isn't there.
        if self.documents:
            self.documents.flush()
        if self.changed:
            write_atomic(self.path, self.encode())

    # What the formats share

    def refuse_task_choice(self, choice: ResumeChoice) -> None:
        if choice.task_number is not None or choice.task_index is not None:
            raise UsageError(
                f"{self.id} is a {self.format} loop and has no tasks", "Leave out --from-task/--from-index."
            )

    def place_worktree(self, stored_path: str, branch: str, branch_line: Callable[[], int | None]) -> None:
        """Set `worktree` and `branch` from the file's untrusted words."""
        self.branch = branch.removeprefix("refs/heads/")
        if branch and not is_branch_name(self.branch):
            raise bad_state(self.path, f"`{branch}` is not a branch name", branch_line())
        if stored_path and stored_path.isprintable():
            path = self.repo.absolute(os.path.join(self.home, stored_path))
            if _may_be_worktree(self.repo, path):
                self.worktree = path
                return
        self.worktree = default_worktree(self.repo.root, self.id)
        if stored_path:
            self.warnings.append(
                f"{stored_path} is no worktree that this clone knows; using {self.repo.shown(self.worktree)}"
            )

    def leads_to(self, stored_path: str, path: str) -> bool:
        """Tell whether a path as the state file spells it is the real path `path`."""
        return real_path(os.path.join(self.home, stored_path)) == path


def task_step_name(number: int) -> str:
    """Name the step that does a plan's task, counted from 1."""
    return f"task:{number}"


def bad_state(path: str, problem: str, line: int | None = None) -> BadFileError:
    return BadFileError(path, problem, line=line, hint="Correct the file, then run `loopctl resume`.")


def _may_be_worktree(repo: Repository, path: str) -> bool:
    """Allow a folder of the project that is not git's, and outside it only a worktree that this clone has known."""
    if is_inside(path, repo.root) and not is_inside(path, repo.common_dir):
        return ".git" not in repo.relative(path).lower().split(os.sep)
    from loopctl.worktrees.diagnose.diagnose import is_known

    return is_known(repo, path)
