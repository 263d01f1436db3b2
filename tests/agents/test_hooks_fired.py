"""Each real agent fires the hooks as loopctl describes them, and obeys their replies."""

import json
import re
from pathlib import Path

from tests.agents.driving import only
from tests.support.real_agents import TOKENS_PER_REPLY, api_error, say, shell
from tests.support.tools import FIXTURES


@only("claude", "codex", "gemini", "copilot")  # OpenCode has no transcript, and goes on only in its interface.
def test_hooks_installed_once_fire_in_a_linked_worktree(bench):
    bench.install_hooks()
    bench.real.trust_hooks()
    assert bench.hook_findings() == []
    bench.answer_hooks("start", {"context": "POSITION", "message": "Hello."})
    bench.answer_hooks("stop", {"carry_on": "NEXT STEP \udcff", "message": "Step two."}, {"message": "Finished."})
    turn = bench.turn(shell("git status"), say("First."), say("Second."))

    assert "POSITION" in bench.real.prompts[0]
    assert "NEXT STEP" in bench.real.prompts[2].latest
    assert len(bench.real.prompts) == 3
    assert [stop["reply"] for stop in bench.hooks_seen("stop")] == ["First.", "Second."]
    assert bench.hooks_seen("start")[0]["source"] == "startup"
    assert bench.hooks_seen("end")[0]["ended"] == "exited"
    assert bench.hooks_seen("compact") == []
    assert bench.hooks_seen("command")[0]["command"] == "git status"
    assert bench.hooks_seen("tool")[0]["is_shell_call"]
    for event in ("start", "prompt", "command", "tool", "stop", "end"):
        seen = bench.hooks_seen(event)[0]
        assert (seen["conversation"], seen["cwd"], seen["busy"]) == (turn.conversation, str(bench.worktree), False)
        assert seen["pid"] == bench.hooks_seen("start")[0]["pid"] != 0
        sample = json.loads((FIXTURES / f"payloads/{bench.agent.name}-{event}.json").read_text())
        assert sample.keys() == seen["raw"].keys()

    transcript = bench.hooks_seen("stop")[0]["transcript"]
    tokens, offset = bench.agent.tokens_used(transcript, 0)
    assert tokens == 3 * TOKENS_PER_REPLY
    bench.turn(conversation=turn.conversation)
    assert bench.hooks_seen("start")[-1]["source"] == "resume"
    assert bench.agent.tokens_used(transcript, offset)[0] == TOKENS_PER_REPLY


@only("claude", "codex")
def test_compaction_fires_compact_and_then_start(bench):
    bench.install_hooks()
    bench.real.trust_hooks()
    bench.answer_hooks("start", {}, {"context": "POSITION"})
    if bench.agent.name == "claude":
        bench.turn(shell("git status"), shell("git log"), api_error("context"), say("Done."))
    else:
        bench.turn(shell("git status"), say("Done."), arguments=("-c", "model_auto_compact_token_limit=110"))
    assert bench.hooks_seen("compact")[0]["cwd"] == str(bench.worktree)
    assert bench.hooks_seen("start")[1]["source"] == "compact"
    assert "POSITION" in bench.real.prompts[-1]


@only("claude", "codex")
def test_a_long_next_prompt_is_cut_and_says_where_the_rest_is(bench):
    bench.install_hooks()
    bench.real.trust_hooks()
    limit = {"claude": 50_000, "codex": 10_000}[bench.agent.name]
    fitting, long = ("Next step. " * (size // 11) + "End." for size in (limit - 20, limit + 1000))
    bench.answer_hooks("stop", {"carry_on": fitting}, {"carry_on": long})
    bench.turn()
    assert fitting in bench.real.prompts[1].latest
    received = bench.real.prompts[2].latest
    assert "first read the full copy" in received
    assert long in Path(re.search(r"saved to: (\S+\.txt)", received)[1]).read_text()


@only("claude", "codex", "gemini", "copilot")
def test_hooks_that_are_turned_off_are_reported(bench):
    bench.install_hooks()
    bench.real.trust_hooks()
    bench.turn_hooks_off()
    assert len(bench.hook_findings()) == 1
    assert bench.turn().failure is None
    assert bench.hooks_seen("stop") == []
    assert bench.agent.interactive(bench.launch, "Do the task.", bench.hook_commands) is None
