"""Read a turn from an agent that prints one JSON event a line. Each agent's reader adds what its events mean."""

from abc import abstractmethod
from collections.abc import Iterable

from loopctl.agents.base import Reader, Turn
from loopctl.agents.failure import Failure, Outcome
from loopctl.agents.json_fields import parse, text
from loopctl.agents.shared.progress_lines import describe_exit, shorten

MAX_REPLY = 4 * 2**20
"""Of a longer reply the end is kept, which is where the promise is."""

_MAX_DENIED = 20
_MAX_DETAIL = 500
# A launcher script reports its child's signal as this number plus the signal's.
_FIRST_SIGNAL_EXIT_CODE = 128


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
    def conclude(self, exit_code: int, stderr: str) -> Outcome | None:
        """Note what can be learnt only after the exit, and return how the agent said the turn ended, if it did."""

    def feed(self, line: bytes) -> list[str]:
        event = parse(line) if line.lstrip().startswith(b"{") else None
        shown = [shorten(said) for said in self.take(text(event, "type"), event)]
        return [said for said in shown if said]

    def finish(self, exit_code: int, stderr: str) -> Turn:
        outcome = self.conclude(exit_code, stderr) or self._unexplained_exit(exit_code, stderr)
        reply = "" if outcome.failure else self.reply[-MAX_REPLY:]
        conversation = "" if outcome.failure is Failure.LOST_CONVERSATION else self.conversation
        return Turn(
            reply=reply,
            conversation=conversation,
            tokens=self.tokens,
            conversation_cost=self.cost,
            failure=outcome.failure,
            detail=shorten(outcome.detail, _MAX_DETAIL),
            resets_at=outcome.resets_at,
            denied=tuple(self.denied),
        )

    def note_background_work(self, *, has_replied: bool, has_subagents: bool, has_slow_command: bool) -> None:
        """A slow command is one that the agent's program, and not the model, moved to the background.

        The model is then told to end its reply and await the result, which a reply with a promise doesn't need.
        """
        awaits_command = has_slow_command and "<promise>" not in self.reply
        is_woken = self.awaits_subagents and not has_subagents and not has_slow_command
        self.awaits_subagents = has_replied and (has_subagents or awaits_command)
        if is_woken:
            self.has_result = False

    def note_denial(self, call: str) -> None:
        if call not in self.denied and len(self.denied) < _MAX_DENIED:
            self.denied.append(call)

    def _unexplained_exit(self, exit_code: int, stderr: str) -> Outcome:
        was_killed = exit_code < 0 or exit_code >= _FIRST_SIGNAL_EXIT_CODE
        failure = Failure.CRASH if self.began or was_killed else Failure.REFUSED
        return Outcome(failure, describe_exit(exit_code, stderr))
