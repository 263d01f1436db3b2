"""Drive any program as an agent: the prompt goes to its standard input, and its standard output is the reply."""

import shlex

from loopctl.agents.base import Agent, Command, Failure, Launch, Reader, Turn
from loopctl.agents.shared.event_reader import MAX_REPLY
from loopctl.agents.shared.progress_lines import describe_exit, shorten
from loopctl.errors import UsageError

_MAX_SHOWN_BYTES = 2000


class CustomAgent(Agent):
    name = "custom"

    def __init__(self, command_line: str) -> None:
        hint = "Give a program and its arguments, as in `--agent-cmd 'my-agent --flag'`. No shell reads it."
        try:
            self.words = tuple(shlex.split(command_line))
        except ValueError as error:
            raise UsageError(f"--agent-cmd can't be split into words: {str(error).lower()}", hint) from None
        if not self.words or not self.words[0] or "\0" in command_line:
            raise UsageError("--agent-cmd names no program", hint)
        self.program = self.words[0]
        self.title = self.program

    def headless(self, launch: Launch) -> Command:
        return Command((*self.words, *launch.arguments))

    def reader(self) -> Reader:
        return PlainReader()


class PlainReader(Reader):
    def __init__(self) -> None:
        self._tail = bytearray()

    def feed(self, line: bytes) -> list[str]:
        self._tail += line[-MAX_REPLY:]
        del self._tail[:-MAX_REPLY]
        shown = shorten(line[:_MAX_SHOWN_BYTES].decode(errors="replace"))
        return [shown] if shown else []

    def finish(self, exit_code: int, stderr: str) -> Turn:
        reply = self._tail.decode(errors="replace")
        if exit_code == 0:
            return Turn(reply)
        failure = Failure.CRASH if exit_code < 0 else Failure.FAILED_TURN
        return Turn(reply, failure=failure, detail=describe_exit(exit_code, stderr))
