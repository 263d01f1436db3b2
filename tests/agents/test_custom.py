"""Any program as an agent."""

import pytest

from loopctl.agents.base import Launch
from loopctl.agents.custom import CustomAgent
from loopctl.agents.failure import Failure
from loopctl.errors import UsageError


@pytest.mark.parametrize(("exit_code", "failure"), [(0, None), (3, Failure.FAILED_TURN), (-9, Failure.CRASH)])
def test_a_custom_agents_exit_decides(exit_code, failure):
    reader = CustomAgent("program").reader()
    for piece in (b"usage limit \xc3", b"\xa9\n", b"\n"):
        reader.feed(piece)
    turn = reader.finish(exit_code, "the cause\n")
    assert (turn.reply, turn.failure) == ("usage limit é\n\n", failure)
    assert ("the cause" in turn.detail) == bool(failure)


def test_a_custom_command_is_split_without_a_shell():
    agent = CustomAgent("'my agent' $HOME \"a;b\" #c")
    assert agent.program == "my agent"
    assert agent.headless(Launch("", "", "", (), arguments=("-x",))).argv == ("my agent", "$HOME", "a;b", "#c", "-x")


@pytest.mark.parametrize("command_line", ["", "  ", "''", "agent 'open", "agent \\"])
def test_a_custom_command_that_cannot_be_split(command_line):
    with pytest.raises(UsageError, match="--agent-cmd"):
        CustomAgent(command_line)
