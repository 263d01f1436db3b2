"""What the driver and the hooks need from any agent: commands to launch it, and a reader for its events."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

from loopctl.agents.failure import Failure as Failure
from loopctl.agents.shared.transcripts import count_tokens

HOOK_SECONDS = {"start": 30, "tool": 30, "compact": 30, "stop": 3600, "end": 30}
"""The stop hook may run the user's verify command."""

Problem = tuple[str, str]
"""A finding, and its remedy."""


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
    max_cost: float | None = None
    """US dollars that this turn may spend, for an agent that can stop itself there."""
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
    """Of this turn alone: input and output, less what was read from the cache."""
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

    hook_events: Mapping[str, str] = {}
    """The agent's name for each of loopctl's hook events."""
    hooks_are_shared = False
    """Whether `hook_file` is the user's own, and so serves every repository."""
    after_install = ""
    """What is left for the user to do once the hooks are installed."""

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
        """The arguments, as typed after `--`, that would add these tool calls; empty if none would."""
        return ""

    def tokens_used(self, transcript_path: str, offset: int) -> tuple[int, int]:
        """The tokens that a transcript records after `offset`, and the offset to pass next time."""
        return count_tokens(self.name, transcript_path, offset)

    def hook_file(self, checkout: str) -> str:
        """The JSON file whose hooks fire in this main checkout and in all its worktrees; empty if there is none."""
        return ""

    def hook_entries(self, hook_commands: Mapping[str, str]) -> dict[str, list[dict[str, object]]]:
        """What goes under that file's "hooks" key."""
        return {
            native: [{"hooks": [{"type": "command", "command": command, "timeout": self.hook_timeout(event)}]}]
            for event, native in self.hook_events.items()
            if (command := hook_commands.get(event))
        }

    def hook_timeout(self, event: str) -> int:
        """In the agent's own unit."""
        return HOOK_SECONDS[event]

    def hook_problems(self, checkout: str, hook_commands: Mapping[str, str]) -> list[Problem]:
        """Why these commands would not run in this checkout, though they are installed."""
        return []
