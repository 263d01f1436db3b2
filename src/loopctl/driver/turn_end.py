"""Tell when a headless turn is over although its process runs on, and say what was cut short with it."""

from dataclasses import replace

from loopctl.agents.base import Reader, Turn
from loopctl.agents.failure import Failure
from loopctl.agents.shared_limits import Rest, rest_for_usage
from loopctl.driver.child_process import Exit
from loopctl.driver.events import BackgroundCommandsEnded, SubagentsCutOff
from loopctl.driver.run import Run

_SECONDS_TO_EXIT = 10.0
"""An agent runs the user's last hooks, and writes its transcript, after its result."""


class TurnEnd:
    def __init__(self, run: Run, reader: Reader, *, max_usage: float = 0.0) -> None:
        self._run = run
        self._reader = reader
        self._max_usage = max_usage
        self._patience: float | None = None
        self._since = 0.0
        self._pause: Rest | None = None

    def is_reached(self) -> bool:
        """Ask this several times a second."""
        patience = self._seconds_to_wait()
        if patience is None:
            self._patience = None
            if not self._reader.is_in_tool_call:  # A pause leaves no command half run.
                self._pause = rest_for_usage(self._reader.usage_windows, self._max_usage)
            return self._pause is not None
        if patience != self._patience:
            self._patience = patience
            self._since = self._run.working_time()
        return self._run.working_time() - self._since >= patience

    def turn(self, ended: Exit) -> Turn:
        turn = replace(self._reader.finish(ended.code, ended.stderr), usage_windows=self._reader.usage_windows)
        if self._pause:
            return replace(turn, failure=Failure.MAX_USAGE, detail=self._pause.reason, reply="")
        if ended.lingered and self._reader.awaits_subagents:
            self._run.emit(SubagentsCutOff(self._run.config.subagent_seconds))
        if ended.lingered and self._reader.background_commands:
            self._run.emit(BackgroundCommandsEnded(self._reader.background_commands))
        return turn

    def _seconds_to_wait(self) -> float | None:
        """Return how long the process may go on as it is, or None while the agent itself is at work."""
        if self._reader.awaits_subagents:
            return self._run.config.subagent_seconds or None
        if not self._reader.has_result:
            return None
        return 0.0 if self._reader.background_commands else _SECONDS_TO_EXIT
