"""The real agents' own interfaces, in a pty, with hooks for that launch alone."""

import json
from dataclasses import replace

import pytest

from loopctl.agents.codex.hook_trust import list_hooks
from loopctl.errors import UsageError
from tests.agents.driving import only
from tests.support.real_agents import say, shell, write_file

PROMPT = "--dash first, then 'quotes' and $(text)\nand a second line"
CONTINUATIONS = 10  # Past Claude Code's own cap of 8.


def stop_hook(command):
    return {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}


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


@only("claude")
def test_the_users_own_settings_are_kept(bench):
    settings = json.dumps({"env": {"MINE": "kept"}, "hooks": stop_hook('touch "$MINE"')})
    with bench.terminal("/not a command", arguments=("--settings", settings)) as wait_until:
        wait_until(lambda: bench.hooks_seen("stop") and (bench.worktree / "kept").exists())
    assert "/not a command" in bench.real.prompts[0]


@only("codex")
def test_other_codex_hooks_keep_the_trust_that_they_had(bench):
    hook_file = bench.agent.hook_file(str(bench.box.repo))
    bench.change_settings(hook_file, hooks=stop_hook("touch trusted"))
    bench.real.trust_hooks()
    bench.change_settings(hook_file, hooks={"Stop": stop_hook("touch trusted")["Stop"] + stop_hook("false")["Stop"]})
    argv = bench.agent.interactive(bench.launch, PROMPT, bench.hook_commands).argv
    options = [f"--config={word}" for word in argv if word.startswith("hooks.")]
    trust = {hook["command"]: hook["trustStatus"] for hook in list_hooks("codex", str(bench.worktree), options)}
    ours = dict.fromkeys(bench.hook_commands.values(), "trusted")
    assert trust == {**ours, "touch trusted": "trusted", "false": "untrusted"}


@only("claude")
def test_launches_that_hooks_could_not_drive_are_left_to_the_headless_driver(bench):
    def interactive(prompt, *arguments):
        launch = replace(bench.launch, arguments=arguments)
        return bench.agent.interactive(launch, prompt, bench.hook_commands)

    assert interactive("long prompt " * 20_000) is None
    assert interactive(PROMPT, "--bare") is None
    assert interactive(PROMPT, '--settings={"disableAllHooks": true}') is None
    for broken in ("missing.json", "{broken"):
        with pytest.raises(UsageError, match=broken):
            interactive(PROMPT, "--settings", broken)
