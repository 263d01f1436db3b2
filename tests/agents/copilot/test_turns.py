"""What Copilot CLI may do in a turn, what the turn costs, and when it is over."""

import shlex

import pytest

from tests.agents.driving import EMPTY_COMMIT, only
from tests.agents.test_loop_headless import keep_promises
from tests.agents.test_saves_before_acting import drive
from tests.support.loops import add_ralph, status_of
from tests.support.real_agents import TOKENS_PER_REPLY, call_tool, say, shell, write_file

pytestmark = only("copilot")


def test_it_deletes_no_branch_or_tag_unless_the_user_allows_that(bench):
    bench.box.git("branch", "other")
    bench.box.git("tag", "v1")
    deleting = (shell("git branch other -df"), shell("git tag -d v1"))
    turn = bench.turn(*deleting, say("Stuck."))
    assert turn.denied == ("bash(git branch other -df)", "bash(git tag -d v1)")

    bench.turn(*deleting, say("Done."), arguments=tuple(shlex.split(bench.agent.how_to_allow(turn.denied))))
    assert bench.box.git("for-each-ref", "refs/tags", "refs/heads/other") == ""


def test_in_the_main_checkout_it_writes_neither_gits_files_nor_temporary_ones(bench):
    paths = (bench.box.repo / ".git/hooks/pre-commit", bench.outbox.parent / "notes.txt")
    turn = bench.turn(*(write_file(path, "x") for path in paths), say("Stuck."), worktree=str(bench.box.repo))
    assert [path.exists() for path in paths] == [False, False]
    assert shlex.split(bench.agent.how_to_allow(turn.denied)) == [f"--add-dir={bench.outbox.parent}"]


def test_the_users_denials_outrank_our_allowances(bench):
    verify = ("touch first", "true && mkdir second")
    arguments = ("--deny-tool", "shell(git commit)", "shell(mkdir:*)")
    replies = (shell(EMPTY_COMMIT), *map(shell, verify), say("Stuck."))
    turn = bench.turn(*replies, verify_commands=verify, arguments=arguments)
    assert turn.denied == (f"bash({EMPTY_COMMIT})", "bash(true && mkdir second)")
    assert (bench.worktree / "first").exists()


def test_a_conversation_goes_on_in_the_folder_of_this_turn(bench):
    first = bench.turn()
    bench.turn(write_file("here.txt", "x"), say("Done."), conversation=first.conversation, folder="src")
    assert (bench.worktree / "src/here.txt").exists()


def test_credits_are_counted_in_dollars(bench):
    bench.real.server.credits_per_reply = 2.5
    first = bench.turn(shell("git status"), say("One."))
    second = bench.turn(say("Two."), conversation=first.conversation)
    assert (first.conversation_cost, second.conversation_cost) == pytest.approx((0.05, 0.075))


def test_a_server_in_the_background_holds_no_step(bench):
    def in_background(command, shell_id):
        return call_tool("bash", {"command": command, "description": "Serve", "mode": "async", "shellId": shell_id})

    stopped = (in_background("sleep 601", "old"), call_tool("stop_bash", {"shellId": "old"}))
    said = drive(bench, *stopped, in_background("sleep 600", "new"), arguments=("--allow-tool", "shell(sleep)"))

    assert "Ended what the turn left running in the background: sleep 600\n" in said
    assert (status_of(bench.box)["state"], status_of(bench.box)["tokens"]) == ("done", 4 * TOKENS_PER_REPLY)


def test_a_slow_command_that_it_moved_to_the_background_is_waited_for(bench):
    slow = shell("sleep 34; touch result.txt")  # Copilot CLI waits 30 s at least.
    said = drive(bench, slow, say("I wait for the tests."), arguments=("--allow-tool", "shell"))
    assert (bench.worktree / "result.txt").exists()
    assert "Not complete" not in said


def test_a_subagent_in_the_background_is_waited_for_and_counted(bench):
    task = {"agent_type": "general-purpose", "name": "help", "description": "Help", "prompt": "SUBTASK"}
    delegating = [call_tool("task", {**task, "mode": "background"})]

    def model(prompt):
        if "<promise>" not in prompt:
            return say("REPORT", delay=2)
        if delegating:
            return delegating.pop()
        return keep_promises(prompt) if "REPORT" in prompt else say("I wait.")

    add_ralph(bench.worktree)
    bench.real.script(model)
    assert "Not complete" not in bench.box.loopctl("resume").stderr
    assert status_of(bench.box)["tokens"] == len(bench.real.prompts) * TOKENS_PER_REPLY
