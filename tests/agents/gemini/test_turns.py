"""How the real Gemini CLI's turns end, where it differs from other agents."""

from loopctl.agents.failure import Failure
from tests.agents.driving import only
from tests.support.real_agents import TOKENS_PER_REPLY, say, shell


@only("gemini")
def test_gemini_refuses_an_untrusted_folder(bench):
    (bench.box.home / ".gemini/trustedFolders.json").unlink()
    turn = bench.turn()
    assert turn.failure is Failure.REFUSED
    assert "--skip-trust" in turn.detail
    assert bench.turn(arguments=("--skip-trust",)).failure is None


@only("gemini")
def test_gemini_noticing_a_full_context_itself(bench):
    assert bench.turn(prompt="many words " * 600_000).failure is Failure.CONTEXT


@only("gemini")
def test_a_gemini_reply_longer_than_a_pipe_holds_is_whole(bench):
    reply = " ".join(f"word{number}" for number in range(30_000))
    turn = bench.turn(shell("git status"), say(reply))
    assert (turn.failure, turn.tokens) == (None, 2 * TOKENS_PER_REPLY)
    assert turn.reply == reply
