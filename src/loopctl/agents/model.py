"""What the driver and the hooks need from any agent: commands to launch it, and a reader for its events."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Failure(StrEnum):
    USAGE_LIMIT = "usage limit"
    CONTEXT = "context exhausted"
    SERVER = "server error"
    CRASH = "agent crashed"
    ACCOUNT = "authentication or billing failed"
    LOST_CONVERSATION = "conversation not found"
    REFUSED = "agent refused to start"
    """A bad flag or an untrusted folder: trying again can't help."""
    FAILED_TURN = "turn failed"
    """Counts against the step, like a turn without the promise."""


@dataclass(frozen=True)
class Launch:
    worktree: str
    outbox: str
    scratch: str
    """A folder of loopctl's, for files that one launch needs."""
    git_dirs: tuple[str, ...]
    """What a commit writes to: the common git folder and the worktree's admin folder."""
    conversation: str = ""
    """One to continue; empty starts a new one."""
    may_push: bool = False
    arguments: tuple[str, ...] = ()
    """The user's own, which win over loopctl's."""


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to the driver's environment."""


@dataclass(frozen=True)
class Turn:
    reply: str = ""
    conversation: str = ""
    tokens: int = 0
    """Of this turn alone."""
    conversation_cost: float = 0.0
    """US dollars for the whole conversation so far; 0 where the agent reports none."""
    failure: Failure | None = None
    detail: str = ""
    resets_at: float | None = None
    denied: tuple[str, ...] = ()
    """Tool calls that the agent's permissions refused."""


class Reader(ABC):
    """Reads one headless turn's standard output, in bounded memory."""

    conversation = ""
    """Set as soon as it is known, so that a killed turn can be continued."""

    @abstractmethod
    def feed(self, line: bytes) -> list[str]:
        """Take one line, and return what a watching person should see of it. Overlong lines come in pieces."""

    @abstractmethod
    def finish(self, exit_code: int, stderr: str) -> Turn:
        """`exit_code` is negative for a signal, and `stderr` is that stream's tail."""


class Agent(ABC):
    name: str
    title: str
    program: str

    @abstractmethod
    def headless(self, launch: Launch) -> Command:
        """One turn, with the prompt on standard input and the worktree as working directory."""

    @abstractmethod
    def reader(self) -> Reader: ...

    def interactive(self, launch: Launch, prompt: str, hook_commands: Mapping[str, str]) -> Command | None:
        """The agent's own interface, with these hooks (by loopctl's event name) active though none is installed.

        None when the agent can't be started that way.
        """
        return None

    def how_to_allow(self, denied: tuple[str, ...]) -> str:
        """The arguments, as typed after `--`, that would allow these tool calls."""
        return ""

    def is_at_work(self, argv: list[str]) -> bool:
        """Whether a process with this command line is one of this agent's conversations."""
        return False
