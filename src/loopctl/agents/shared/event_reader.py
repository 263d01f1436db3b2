"""What the readers of the agents' JSON event streams have in common."""

import signal
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import replace

from loopctl.agents.base import Failure, Reader, Turn
from loopctl.agents.json_fields import parse, text
from loopctl.system import printable

MAX_REPLY = 4 * 2**20
"""Of a longer reply the end is kept, which is where the promise is."""
MAX_DENIED = 20

_SUBJECT_KEYS = ("command", "file_path", "notebook_path", "url", "pattern", "query", "dir_path", "path", "description")


class EventReader(Reader):
    def __init__(self) -> None:
        self.reply = ""
        self.tokens = 0
        self.cost = 0.0
        self.denied: list[str] = []
        self.began = False
        """Whether the agent got as far as starting the turn."""

    @abstractmethod
    def take(self, kind: str, event: object) -> Iterable[str]:
        """Note one event, and give its progress lines."""

    @abstractmethod
    def outcome(self, exit_code: int, stderr: str) -> Turn | None:
        """How the agent said that the turn ended: only `failure`, `detail` and `resets_at`. None if it didn't say."""

    def feed(self, line: bytes) -> list[str]:
        event = parse(line) if line.lstrip()[:1] == b"{" else None
        return [shown for said in self.take(text(event, "type"), event) if (shown := shorten(said))]

    def finish(self, exit_code: int, stderr: str) -> Turn:
        turn = self.outcome(exit_code, stderr) or self._unexplained(exit_code, stderr)
        return replace(
            turn,
            reply="" if turn.failure else self.reply[-MAX_REPLY:],
            conversation="" if turn.failure is Failure.LOST_CONVERSATION else self.conversation,
            tokens=self.tokens,
            conversation_cost=self.cost,
            detail=shorten(turn.detail, 500),
            denied=tuple(self.denied),
        )

    def deny(self, call: str) -> None:
        if call not in self.denied and len(self.denied) < MAX_DENIED:
            self.denied.append(call)

    def _unexplained(self, exit_code: int, stderr: str) -> Turn:
        # A launcher script reports its child's signal as 128 and the number.
        refused = not self.began and 0 <= exit_code < 128
        return Turn(failure=Failure.REFUSED if refused else Failure.CRASH, detail=describe_exit(exit_code, stderr))


def describe_exit(exit_code: int, stderr: str) -> str:
    known = -exit_code in set(signal.Signals)
    how = f"killed by {signal.Signals(-exit_code).name}" if known else f"exit code {exit_code}"
    lines = [line for line in stderr.splitlines() if line.strip()]
    errors = [line for line in lines if line.lower().startswith(("error", "unknown argument", "invalid value"))]
    return f"{how}: {shorten(errors[-1] if errors else ' '.join(lines[-3:])[-450:], 450)}" if lines else how


def subject_of(tool_input: object) -> str:
    """What a tool call acts on."""
    return next(filter(None, (text(tool_input, key) for key in _SUBJECT_KEYS)), "")


def tool_line(tool: str, subject: str) -> str:
    return f"> {tool} {subject[:2000]}"


def shorten(said: str, width: int = 200) -> str:
    folded = printable.line(" ".join(said.lstrip()[: width * 10].split()))
    return folded if len(folded) <= width else f"{folded[: width - 3]}..."
