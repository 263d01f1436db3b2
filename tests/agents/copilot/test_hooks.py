"""Copilot CLI also runs the hooks in Claude Code's settings. Each event saves once, under Copilot CLI's name."""

import json

import pytest

from loopctl.agents.conversation_registry import all_conversations
from loopctl.repository import find_repository
from tests.agents.driving import only
from tests.agents.test_loop_conversations import status_in, three_tasks
from tests.agents.test_saves_before_acting import script
from tests.support.hooks import failures, loopctl, saved_by
from tests.support.loops import add_ralph
from tests.support.real_agents import call_tool, say, shell
from tests.support.sandbox import write_files

pytestmark = only("copilot")

# With this at the start of the shim's Python, each hook notes the saves that it begins.
COUNTING = """\
import sys
sys.path += [sys.argv[1].rpartition("/")[0], *sys.argv[2].split(":")]
from loopctl.loops import save_state
real = save_state.save_for_agent
def counted(*arguments, **options):
    with open({log!r}, "a") as log:
        print(options["reason"], file=log)
    return real(*arguments, **options)
save_state.save_for_agent = counted
"""


def count_saves(box):
    """Return a function that lists the saves begun from now on. One that finds no change leaves no checkpoint."""
    log, shim = box.root / "saves", box.repo / ".git/loopctl/run-python"
    shim.write_text(shim.read_text().replace("import sys\n", COUNTING.format(log=str(log)).replace("'", '"'), 1))
    return lambda: log.read_text().splitlines()


@pytest.mark.parametrize("installed", [("claude",), ("claude", "copilot")], ids=" and ".join)
def test_in_the_users_conversation(bench, installed):
    box = bench.box
    loopctl(box, "install-hooks", *(f"--agent={name}" for name in installed))
    saves = count_saves(box)
    script(bench, lambda: write_files(box.repo, {"notes.txt": "notes\n"}), shell("git status"))

    turn = bench.turn(worktree=str(box.repo), arguments=("--trust-folder",))

    assert saves() == [f"{event} hook" for event in ("start", "prompt", "command", "tool", "stop", "end")]
    assert (saved_by(box, "notes.txt"), failures(box)) == ({"notes\n": "command hook"}, "")
    [conversation] = all_conversations(find_repository(str(box.repo)))
    assert (conversation.id, conversation.agent, bool(conversation.process)) == (turn.conversation, "copilot", True)


def test_in_a_driven_turn(bench):
    box = bench.box
    loopctl(box, "install-hooks", "--agent", "claude")
    write_files(box.home, {".copilot/config.json": json.dumps({"trustedFolders": [str(box.repo)]})})
    add_ralph(box.repo)
    counters = []
    script(bench, lambda: counters.append(count_saves(box)), shell("git status"))

    box.loopctl("resume", "--agent", "copilot")

    assert counters[0]() == ["command hook", "tool hook"]
    assert all_conversations(find_repository(str(box.repo))) == []


def test_a_conversation_takes_a_loop_over_and_its_subagents_stop_moves_nothing(bench):
    box = bench.box
    path = three_tasks(box)
    loopctl(box, "install-hooks")
    box.loopctl("resume", "--no-launch")
    task = call_tool("task", {"agent_type": "general-purpose", "name": "help", "description": "Help", "prompt": "Look"})
    script(bench, shell("loopctl resume --here"), task, say("<promise>TASK 1 COMPLETE</promise>"))

    bench.turn(worktree=str(box.repo), arguments=("--allow-tool", "shell(loopctl)"))

    assert "was interrupted at 0/3 tasks" in bench.real.prompts[0]
    assert (status_in(path), len(bench.real.prompts), failures(box)) == ("completed", 6, "")
