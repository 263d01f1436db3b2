"""What Claude Code's command lines allow, and when its own interface can be used."""

import json
import shlex
from dataclasses import replace

import pytest

from loopctl.agents.registry import agent_named
from loopctl.errors import UsageError
from tests.agents.driving import PROMPT, only, stop_hook
from tests.support.real_agents import say, write_file


@only("claude")
def test_claude_writes_elsewhere_only_where_the_user_says(bench):
    replies = (write_file(bench.box.home / "notes/todo.txt", "x"), say("Done."))
    turn = bench.turn(*replies)
    assert turn.denied == (f"Write({bench.box.home}/notes/todo.txt)",)
    assert bench.turn(*replies, arguments=tuple(shlex.split(bench.agent.how_to_allow(turn.denied)))).denied == ()
    assert (bench.box.home / "notes/todo.txt").exists()


@only("claude")
def test_the_users_own_settings_are_kept(bench):
    settings = json.dumps({"env": {"MINE": "kept"}, "hooks": stop_hook('touch "$MINE"')})
    with bench.terminal("/not a command", arguments=("--settings", settings)) as wait_until:
        wait_until(lambda: bench.hooks_seen("stop") and (bench.worktree / "kept").exists())
    assert "/not a command" in bench.real.prompts[0]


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


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        ("npm test -- --watch 2>&1 | tail -5", "'Bash(npm test *)' 'Bash(tail *)'"),
        ("CI=1 pytest -k 'a; b' > out.txt && git add .", "'Bash(pytest *)'"),
        ("python3 - <<'EOF'\nimport os; print(1)\nEOF\nmake", "'Bash(python3 *)' 'Bash(make *)'"),
        ("for f in a b; do ./check.sh $f; done", "'Bash(./check.sh *)'"),
        ("$COMMAND", "Bash"),
    ],
)
def test_how_to_allow_names_each_command_of_a_shell_line(command, allowed):
    assert agent_named("claude").how_to_allow((f"Bash({command})",)) == f"--allowedTools {allowed}"
