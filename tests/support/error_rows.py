"""Serve a service's error to a real agent, and check how its turn is read."""

import signal
import time
from typing import NamedTuple

import pytest

from loopctl.agents.failure import Failure
from tests.support.model_servers import Reply


class Row(NamedTuple):
    reply: Reply
    failure: Failure
    words: str
    """Some of what the turn's detail must say."""
    resets_at: float | None = None
    resets_in: float | None = None

    def check(self, outcome):
        assert (outcome.failure, self.words in outcome.detail) == (self.failure, True), outcome
        if self.resets_in:
            assert outcome.resets_at == pytest.approx(time.time() + self.resets_in, abs=10)
        else:
            assert outcome.resets_at == self.resets_at


def rows(table):
    """Run a test that takes `row` for each entry of the table."""
    return pytest.mark.parametrize("row", table.values(), ids=table)


def turn_as_exited_and_as_killed(bench, *replies):
    """Run one turn, and read it with its own exit code and as if the driver had killed it after its result."""
    bench.real.script(replies)
    command = bench.agent.headless(bench.launch)
    result = bench.box.run(*command.argv, cwd=bench.worktree, env=command.env, input="Do the task.", expect=None)
    turns = []
    for exit_code in (result.returncode, -signal.SIGKILL):
        reader = bench.agent.reader()
        *during_the_turn, last = result.stdout.encode().splitlines()
        for line in during_the_turn:
            reader.feed(line)
            assert not reader.has_result
        reader.feed(last)
        assert reader.has_result
        turns.append(reader.finish(exit_code, result.stderr[-8000:]))
    return turns
