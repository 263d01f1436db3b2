"""Define what the driver and the installer need from any agent: its commands, its events and its hook settings."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from loopctl.agents.failure import Failure as Failure
from loopctl.agents.failure import Outcome
from loopctl.agents.hook_protocol import HOOK_EVENTS, HookProtocol


class Problem(NamedTuple):
    finding: str
    remedy: str


class UsageWindow(NamedTuple):
    """How much of a subscription's allowance for one period is used."""

    name: str
    share: float
    resets_at: float


@dataclass(frozen=True)
class Launch:
    """What an agent is told about its surroundings when it is started."""

    worktree: str
    outbox: str
    scratch: str
    """A folder of loopctl's, for files that one launch needs."""
    git_dirs: tuple[str, ...]
    """What a commit writes to: the common git folder and the worktree's admin folder."""
    conversation: str = ""
    """The conversation to continue; empty starts a new one."""
    may_push: bool = False
    max_cost: float | None = None
    """US dollars that this turn may spend, for an agent that can stop itself there."""
    arguments: tuple[str, ...] = ()
    """The user's own arguments, which win over loopctl's."""
    folder: str = ""
    """Where in the worktree the agent starts; empty for its top. It may edit all of the worktree from there."""
    verify_commands: tuple[str, ...] = ()
    """Shell lines that the agent may run, exactly as they are."""

    @property
    def start_folder(self) -> str:
        return os.path.join(self.worktree, self.folder) if self.folder else self.worktree


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    """Variables to add to the driver's environment."""


@dataclass(frozen=True)
class Turn:
    """What came of one turn."""

    reply: str = ""
    conversation: str = ""
    tokens: int = 0
    """The input and output of this turn alone, less what was read from the cache."""
    conversation_cost: float = 0.0
    """US dollars for the whole conversation so far; 0 where the agent reports none."""
    failure: Failure | None = None
    detail: str = ""
    resets_at: float | None = None
    denied: tuple[str, ...] = ()
    """Tool calls that the agent's permissions refused."""
    usage_windows: tuple[UsageWindow, ...] = ()


class LastWord(NamedTuple):
    """How a turn in an agent's own interface stands. With no reply and no error, the agent is at work."""

    reply: str = ""
    error: Outcome | None = None
    replied_at: float = 0.0
    """Known only for an agent whose subagents can outlast its reply."""


class Reader(ABC):
    """Reads one headless turn's standard output, in bounded memory."""

    conversation = ""
    """It is set as soon as it is known, so that a killed turn can be continued."""
    has_result = False
    """The agent has said how the turn ended. Should it linger, it is killed, which changes nothing in `finish`."""
    awaits_subagents = False
    """The agent has replied, and will go on when its subagents report, or a command that it waits for as for one."""
    background_commands: tuple[str, ...] = ()
    """What it runs in the background besides subagents, and would wait for before it exits."""
    usage_windows: tuple[UsageWindow, ...] = ()
    is_in_tool_call = False

    @abstractmethod
    def feed(self, line: bytes) -> list[str]:
        """Take one line, and return what a watching person should see of it. Overlong lines come in pieces."""

    @abstractmethod
    def finish(self, exit_code: int, stderr: str) -> Turn:
        """Say how the turn went. `exit_code` is negative for a signal, and `stderr` is that stream's tail."""


class Agent(ABC):
    """One agent's program. The defaults are those of an agent that has no hooks and runs only headless."""

    name: str
    title: str
    program: str

    hooks = HookProtocol()
    """The part of the agent that its hooks load."""
    hook_events: Mapping[str, str] = {}
    """The agent's name for each of loopctl's hook events."""
    hooks_are_shared = False
    """Whether `hook_file` is the user's own, and so serves every repository."""
    hook_file_allows_comments = False
    hook_file_takes_any_encoding = False
    """Others read only UTF-8 without a byte order mark."""
    after_install = ""
    """What is left for the user to do once the hooks are installed."""
    reports_usage_windows = False
    instruction_file = ""
    """The file in a checkout that tells it about the project."""
    settings_in_start_folder: tuple[str, ...] = ()
    """The project's settings files that it looks for only in the folder where it starts."""

    @abstractmethod
    def headless(self, launch: Launch) -> Command:
        """Return the command for one turn, which runs in the start folder with the prompt on standard input."""

    @abstractmethod
    def reader(self) -> Reader: ...

    @contextmanager
    def hooks_for_turn(self, launch: Launch, hook_commands: Mapping[str, str]) -> Iterator[list[str] | None]:
        """Have a headless turn that runs in this block fire these hooks, installed or not, and the user's own too.

        It gives the arguments that must follow the user's, or None if the agent would not run the hooks.
        """
        yield None

    def interactive(self, launch: Launch, prompt: str, hook_commands: Mapping[str, str]) -> Command | None:
        """Return the command that opens the agent's own interface, or None if hooks couldn't drive it.

        The hooks, given by loopctl's event name, must be active there though none is installed.
        """
        return None

    def last_word(self, transcript_path: str, offset: int) -> LastWord | None:
        """Read how the turn in its interface stands, since an API error fires no stop hook.

        Return None if no turn has begun or gone on after `offset`.
        """
        return None

    def settings_missed_in(self, checkout: str, folder: str) -> str:
        """Name a settings file at the checkout's top that it would do without if it started in this folder."""
        for name in self.settings_in_start_folder:
            if os.path.exists(os.path.join(checkout, name)) and not os.path.exists(
                os.path.join(checkout, folder, name)
            ):
                return name
        return ""

    def how_to_allow(self, denied: tuple[str, ...]) -> str:
        """Return the arguments, as typed after `--`, that would allow these tool calls; empty if none would."""
        return ""

    def tokens_used(self, transcript_path: str, offset: int) -> tuple[int, int]:
        """Return the tokens that a transcript records after `offset`, and the offset to pass next time."""
        return self.hooks.tokens_used(transcript_path, offset)

    def user_hook_file(self) -> str:
        """Name the file whose hooks fire in all of the user's repositories; empty if there is none."""
        return ""

    def hook_file(self, checkout: str) -> str:
        """Name the file whose hooks fire in this main checkout and all its worktrees; empty if there is none."""
        return self.user_hook_file()

    def hook_plugin(self, hook_commands: Mapping[str, str]) -> bytes | None:
        """Return all of that file, if it is a plugin of loopctl's. None means JSON that the user may have a part in."""
        return None

    def hook_entries(self, hook_commands: Mapping[str, str]) -> dict[str, list[dict[str, object]]]:
        """Return what goes under the JSON file's "hooks" key."""
        entries: dict[str, list[dict[str, object]]] = {}
        for event, agents_name_for_it in self.hook_events.items():
            if command := hook_commands.get(event):
                hook = {"type": "command", "command": command, "timeout": self.hook_timeout(event)}
                group: dict[str, object] = {"hooks": [hook]}
                if event == "command":
                    group["matcher"] = "|".join(self.hooks.shell_tools)
                entries[agents_name_for_it] = [group]
        return entries

    def hook_timeout(self, event: str) -> int:
        """Return how long the event's hook may take, in the agent's own unit."""
        return HOOK_EVENTS[event]

    def hook_problems(self, checkout: str, hook_commands: Mapping[str, str]) -> list[Problem]:
        """Say why these commands would not run in this checkout, though they are installed."""
        return []

    def command_files(self, checkout: str) -> dict[str, str]:
        """Return the slash commands that are installed with the hooks: each one's path, and its name in hooks/."""
        return {}
