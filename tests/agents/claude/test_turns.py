"""How the real Claude Code's turns end, where it differs from other agents."""

import time

from loopctl.agents.failure import Failure
from tests.agents.driving import only
from tests.support.real_agents import api_error, say, shell


@only("claude")
def test_a_claude_subscription_gives_its_reset_time(bench):
    resets_at = int(time.time()) + 3600
    bench.box.env["CLAUDE_CODE_OAUTH_TOKEN"] = bench.box.env.pop("ANTHROPIC_API_KEY")
    turn = bench.turn(api_error("usage_limit", resets_at=resets_at))
    assert (turn.failure, turn.resets_at) == (Failure.USAGE_LIMIT, resets_at)


@only("claude")
def test_claude_rides_out_a_blip_unless_the_user_says_otherwise(bench, monkeypatch):
    assert bench.turn(api_error("server"), say("Done.")).failure is Failure.SERVER
    monkeypatch.delenv("CLAUDE_CODE_MAX_RETRIES")
    assert bench.turn(api_error("server"), say("Done.")).reply == "Done."
    assert bench.shown[0].startswith("Retrying")


@only("claude")
def test_claude_started_from_inside_claude_can_be_continued(bench):
    inherited = {"CLAUDECODE": "1", "CLAUDE_CODE_CHILD_SESSION": "1", "CLAUDE_CODE_ENTRYPOINT": "cli"}
    first = bench.turn(env=inherited)
    assert bench.turn(conversation=first.conversation, env=inherited).failure is None


@only("claude")
def test_claudes_own_turn_limit_is_a_failed_turn(bench):
    assert bench.turn(shell("git status"), arguments=("--max-turns", "1")).failure is Failure.FAILED_TURN
