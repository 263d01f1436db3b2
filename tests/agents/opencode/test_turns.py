"""What OpenCode may do in a turn beside the user's own rules, and what the turn's plugin adds to its events."""

import json
import shlex

import pytest

from loopctl.agents.base import Launch
from loopctl.agents.failure import Failure
from loopctl.agents.registry import agent_named
from loopctl.errors import UsageError
from tests.agents.driving import EMPTY_COMMIT, only
from tests.agents.test_saves_before_acting import drive
from tests.agents.test_steering import FIRST, counts, telling
from tests.support.loops import status_of
from tests.support.real_agents import TOKENS_PER_REPLY, call_tool, say, shell, write_file

COMMANDS = ("git add -A", "git commit --allow-empty -m Work", "touch mine", "mkdir other")


@only("opencode")
@pytest.mark.parametrize(
    ("settings", "denied"),
    [
        ({"permission": {"bash": {"git commit *": "deny", "touch *": "allow"}}}, [1, 3]),
        ({"permission": {"*": "ask", "bash": {"git commit *": "ask", "touch *": "allow"}}}, [1, 3]),
        ({"agent": {"build": {"permission": {"bash": {"*": "ask", "git add *": "deny"}}}}}, [0, 2, 3]),
    ],
    ids=["denial", "asks about everything", "agent's own"],
)
def test_the_users_rules_hold_but_a_question_about_everything_gets_our_answer(bench, settings, denied):
    bench.change_settings(bench.box.home / ".config/opencode/opencode.json", **settings)
    replies = (write_file("new.txt", "new"), *map(shell, COMMANDS), shell("rm new.txt"), say("Done."))
    turn = bench.turn(*replies, arguments=("--allow-tool", "bash(rm *)", "--allow-tool", "bash(git *)"))
    assert (turn.failure, turn.denied) == (None, tuple(f"bash({COMMANDS[index]})" for index in denied))


@only("opencode")
def test_other_folders_the_web_and_its_own_settings_are_denied_until_allowed(bench):
    elsewhere, url = bench.box.home / "notes.txt", bench.real.server.url
    calls = (write_file(elsewhere, "x"), call_tool("webfetch", {"url": url, "format": "text"}))
    own_settings = write_file(bench.worktree / "opencode.json", "{}")
    turn = bench.turn(*calls, own_settings, say("Stuck."))
    assert turn.denied == (f"write({elsewhere})", f"webfetch({url})", f"write({own_settings.path})")

    arguments = shlex.split(bench.agent.how_to_allow(turn.denied))
    assert arguments[1::2] == [f"external_directory({bench.box.home}/*)", "webfetch"]
    assert bench.turn(*calls, say("Done."), arguments=tuple(arguments)).denied == ()
    assert elsewhere.exists()


@only("opencode")
def test_should_our_plugin_fail_nothing_is_allowed(bench):
    bench.turn(shell("touch ran"), shell(EMPTY_COMMIT), say("Done."), env={"LOOPCTL_OPENCODE_TURN": "broken"})
    assert bench.box.git("status", "--short", cwd=bench.worktree) + bench.box.git("log", "main..loop/work") == ""


@only("opencode")
def test_a_conversation_from_another_folder_is_lost_before_it_can_act_there(bench):
    first = bench.turn()
    turn = bench.turn(conversation=first.conversation, folder="src")
    assert (turn.failure, turn.conversation, len(bench.real.prompts)) == (Failure.LOST_CONVERSATION, "", 1)


@only("opencode")
def test_a_subagent_is_restricted_and_counted_and_leaves_messages_for_the_agent(bench):
    task = call_tool("task", {"description": "Look", "prompt": "Look around", "subagent_type": "general"})
    drive(bench, task, shell("touch ran"), telling(bench, FIRST), shell("git status"), say("Nothing here"))

    assert "Look around" in bench.real.prompts[1].latest
    assert not (bench.worktree / "ran").exists()
    assert counts(bench, FIRST) == [0, 0, 0, 0, 1]
    assert status_of(bench.box)["tokens"] == 5 * TOKENS_PER_REPLY


@only("opencode")
def test_a_kill_after_the_result_leaves_a_success(bench):
    command = bench.agent.headless(bench.launch)
    result = bench.box.run(*command.argv, cwd=bench.worktree, env=command.env, input="Do the task.")
    reader = bench.agent.reader()
    for line in result.stdout.encode().splitlines():
        reader.feed(line)
    assert reader.has_result
    assert (reader.finish(-9, "").failure, reader.finish(-9, "").reply) == (None, "ok")


def headless(*arguments):
    return agent_named("opencode").headless(Launch("/work", "/outbox", "/scratch", (), arguments=arguments))


def test_the_users_own_configuration_in_the_environment_is_kept(empty_box, monkeypatch):
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"model": "a/b", /* mine */ "plugin": ["x"], "permission": "deny"}')
    config = json.loads(headless().env["OPENCODE_CONFIG_CONTENT"])
    assert (config["model"], config["plugin"][0], config["permission"]["*"]) == ("a/b", "x", "deny")
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", "{broken")
    with pytest.raises(UsageError, match="OPENCODE_CONFIG_CONTENT"):
        headless()


@only("opencode")
def test_without_plugins_it_is_not_run(bench):
    said = drive(bench, arguments=("--pure",), expect=2)
    assert ("wouldn't load the plugin" in said, bench.real.prompts) == (True, [])


@only("opencode")
def test_output_is_redirected_only_to_where_it_may_write(bench):
    mine = bench.box.repo / "README.md"
    mine.write_text("my edit\n")
    denied = [
        f"git show HEAD:README.md > {mine}",
        "git status && git log >>../../../README.md",
        f"> '{mine}'",
        'git log -1 > "$HOME/x"',
        "git log -1 > opencode.json",
    ]
    allowed = [
        "git log -1 > 'a log.txt' 2>/dev/null",
        f"git log -1 > {bench.outbox}/log.txt 2>&1",
        "git commit --allow-empty -m 'a > /b' -m \"By <a@b.c> /d\"",
        "git commit --allow-empty -m \"$(cat <<'EOF'\nIt's > /e\nEOF\n)\"",
    ]

    turn = bench.turn(*map(shell, denied + allowed), say("Done."))

    assert turn.denied == tuple(f"bash({command})" for command in denied)
    assert (mine.read_text(), (bench.worktree / "a log.txt").exists()) == ("my edit\n", True)
