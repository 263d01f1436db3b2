"""One view of a loop, whatever its format. Methods change it in memory; only `save` writes."""

import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from enum import StrEnum
from types import MappingProxyType
from typing import ClassVar, NamedTuple

from loopctl.errors import BadFileError, UsageError
from loopctl.loops.documents import Documents
from loopctl.loops.places import default_worktree
from loopctl.loops.positions import Position
from loopctl.loops.values import is_branch_name, slug
from loopctl.repository import Repository, is_inside
from loopctl.system.atomic_files import write_atomic
from loopctl.system.text_files import TextFile

# Hooks import the loop formats, so these use no dataclasses: that import alone would take a fifth of a hook's time.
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
    ERROR = "error"
    INTERRUPTED = "interrupted"
    """By something other than a person, so `resume --all` takes it up again."""
    PAUSED = "paused"
    QUEUED = "queued"


class Step(NamedTuple):
    name: str
    """What the agent sees in LOOPCTL_STEP."""
    key: str
    """Tells this step from the same one in another cycle."""
    title: str
    promise: str
    template: str
    """The absolute path of the file that words the step for the agent."""
    fields: Mapping[str, str] = _NOTHING
    references: Mapping[str, str] = _NOTHING
    """Texts that the agent should read, by name."""
    documents: tuple[str, ...] = ()
    """What the agent must hand in."""
    turns_left: float | None = None
    """None where the state file sets no limit, and the configured one applies."""
    gate: str = ""
    """The question that a person must say yes to first."""
    asks_person: bool = False
    is_verified: bool = False
    publishes: bool = False


class Result(NamedTuple):
    reply: str
    files: Mapping[str, bytes]
    """The outbox."""


class Choice(NamedTuple):
    """What the user asked of a resume."""

    task_number: int | None = None
    task_index: int | None = None
    reopen: bool = False
    driver_is_gone: bool = False


class Loop(ABC):
    format: ClassVar[str]
    deleting_cancels: ClassVar[bool] = False
    """Whether people stop such a loop by deleting its file."""
    needs_known_driver: ClassVar[bool] = False
    """Whether an active one is refused unless its driver is known to be gone."""

    id: str
    identity: str
    """Differs for a second loop in the same file."""
    worktree: str
    branch = ""
    documents: Documents | None = None
    began = ""
    """Differs for a later loop that reuses this one's name."""
    conversation = ""
    """The conversation that the state file names as its driver."""

    def __init__(self, repo: Repository, home: str, file: TextFile) -> None:
        self.repo = repo
        self.home = home
        self.path = file.path
        self.warnings: list[str] = []
        self.changed = False

    @classmethod
    @abstractmethod
    def state_files(cls, checkout: str) -> list[str]: ...

    @classmethod
    @abstractmethod
    def guess_id(cls, repo: Repository, home: str, path: str) -> str:
        """What to call a loop whose file can't be read."""

    @property
    def key(self) -> str:
        """Names the loop's record, locks and refs."""
        name = slug(self.id.encode("ascii", "ignore").decode(), 24) or "loop"
        return f"{self.format}-{name}-{self.digest}"

    @property
    def digest(self) -> str:
        text = f"{self.repo.relative(self.home)}\n{self.identity}"
        return f"{zlib.crc32(text.encode('utf-8', 'backslashreplace')):08x}"

    @property
    @abstractmethod
    def status(self) -> str: ...

    @property
    @abstractmethod
    def standing(self) -> Standing: ...

    @property
    def finished(self) -> bool:
        """Completed or terminal: a plain `resume` refuses it."""
        return self.standing is Standing.DONE

    @property
    @abstractmethod
    def progress(self) -> str: ...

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

    @abstractmethod
    def resume(self, choice: Choice) -> Position:
        """Move to the resume point, or raise NotResumableError."""

    @abstractmethod
    def step(self) -> Step:
        """What an active loop does next."""

    @abstractmethod
    def begin_step(self) -> None: ...

    @abstractmethod
    def miss_turn(self) -> None:
        """A turn ended without completing the step, which gets another."""

    @abstractmethod
    def complete_step(self, result: Result) -> None: ...

    @abstractmethod
    def stop(self, why: Stop, reason: str) -> None: ...

    @abstractmethod
    def set(self, key: str, value: str) -> None: ...

    @abstractmethod
    def encode(self) -> bytes: ...

    def objection(self, result: Result) -> str:
        """Why a promised step is still incomplete, addressed to the agent."""
        return ""

    def take_back_tick(self, step_name: str) -> bool:
        """If the state was changed to show this step complete, put it back under way and return True."""
        return False

    def approve(self) -> None:
        """The person passed the step's gate."""
        return

    def add_tokens(self, tokens: int) -> None:
        return

    def move_worktree(self, path: str) -> None:
        self.worktree = path

    def save(self) -> None:
        # The state goes last, so that it never points past a document that isn't there.
        if self.documents:
            self.documents.flush()
        if self.changed:
            write_atomic(self.path, self.encode())

    def bad(self, problem: str, line: int | None = None) -> BadFileError:
        return BadFileError(self.path, problem, line=line, hint="Correct the file, then run `loopctl resume`.")

    def refuse_task_choice(self, choice: Choice) -> None:
        if choice.task_number is not None or choice.task_index is not None:
            raise UsageError(
                f"{self.id} is a {self.format} loop and has no tasks", "Leave out --from-task/--from-index."
            )

    def place_worktree(self, stored_path: str, branch: str, branch_line: Callable[[], int | None]) -> None:
        """Set `worktree` and `branch` from the file's untrusted words."""
        self.branch = branch.removeprefix("refs/heads/")
        if branch and not is_branch_name(self.branch):
            raise self.bad(f"`{branch}` is not a branch name", branch_line())
        usable = stored_path and stored_path.isprintable()
        if usable and self._may_use(path := self.repo.absolute(os.path.join(self.home, stored_path))):
            self.worktree = path
            return
        self.worktree = default_worktree(self.repo.root, self.id)
        if stored_path:
            self.warnings.append(
                f"{stored_path} is no worktree that this clone knows; using {self.repo.shown(self.worktree)}"
            )

    def _may_use(self, path: str) -> bool:
        repo = self.repo
        if is_inside(path, repo.root) and not is_inside(path, repo.common_dir):
            return ".git" not in repo.relative(path).lower().split(os.sep)
        from loopctl.worktrees.diagnose.diagnose import is_known

        return is_known(repo, path)
