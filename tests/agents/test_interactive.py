"""The real agents' own interfaces, in a pty, with hooks for that launch alone."""

from tests.agents.driving import PROMPT, only
from tests.support.real_agents import say, shell, write_file

CONTINUATIONS = 10  # Past Claude Code's own cap of 8.


@only("claude", "codex")
def test_the_stop_hook_carries_the_conversation_on_with_nothing_installed(bench):
    work = (write_file(bench.outbox / "report.md", "report"), shell("git commit --allow-empty -m Work"))
    bench.real.script([*work, *(say(f"Reply {n}.") for n in range(20))])
    bench.answer_hooks("stop", *({"carry_on": f"Step {n}."} for n in range(CONTINUATIONS)))
    takes_a_list = {"claude": ("--allowedTools", "Bash(make *)"), "codex": ()}[bench.agent.name]
    with bench.terminal(PROMPT, arguments=takes_a_list) as wait_until:
        wait_until(lambda: len(bench.hooks_seen("stop")) > CONTINUATIONS)
    assert PROMPT in bench.real.prompts[0]
    assert [stop["reply"] for stop in bench.hooks_seen("stop")] == [f"Reply {n}." for n in range(CONTINUATIONS + 1)]
    assert bench.hooks_seen("stop")[0]["pid"]
    assert bench.box.git("log", "-1", "--format=%s", "loop/work") == "Work"
    assert (bench.outbox / "report.md").read_text() == "report"
    if bench.agent.name == "codex":
        assert "hooks" not in (bench.box.home / ".codex/config.toml").read_text()


@only("claude", "codex")
def test_installed_hooks_run_once_in_a_continued_conversation(bench):
    conversation = bench.turn(prompt="Earlier work.").conversation
    bench.install_hooks()
    bench.real.trust_hooks()
    bench.real.script([say("First."), say("Second.")])
    bench.answer_hooks("stop", {"carry_on": "Next."})
    with bench.terminal("update", conversation=conversation) as wait_until:
        wait_until(lambda: len(bench.hooks_seen("stop")) > 1)
    assert [stop["reply"] for stop in bench.hooks_seen("stop")] == ["First.", "Second."]
    assert bench.hooks_seen("stop")[0]["conversation"] == conversation
    assert "Earlier work." in bench.real.prompts[-1]
