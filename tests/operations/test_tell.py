"""`tell` and `resume -m`, with a scripted agent that has no hooks."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.loops import (
    SESSION_ID,
    ScriptedAgent,
    add_phases,
    add_ralph,
    add_session,
    configure,
    status_of,
    worktree_of,
)
from tests.support.sandbox import read_tree
from tests.support.tools import LOOPCTL
from tests.support.uncommitted_work import cli, cli_json

BLOCKED = "echo '<blocked>Which port?</blocked>'"

FORMATS = {
    "tasks": lambda box: add_session(box, tasks=[{"name": "One", "status": "pending"}]),
    "phases": lambda box: add_phases(box, status="reviewing", current_phase="review"),
    "ralph": lambda box: add_ralph(box.repo, iteration=10),
}


@pytest.fixture(params=FORMATS)
def last_step(box, request):
    """The ID of a loop of each format that has one step left."""
    FORMATS[request.param](box)
    return status_of(box)["id"]


def telling(box, text):
    """A shell command by which the user speaks during a turn."""
    return (
        f'{shlex.join((str(LOOPCTL), "-C", str(box.repo), "tell"))} "$LOOPCTL_LOOP" {shlex.quote(text)} >"$FLAGS/told"'
    )


def texts(box, *loop_id):
    return [message["text"] for message in status_of(box, *loop_id)["messages"]]


def messages_file(box):
    [path] = box.repo.glob(".git/loopctl/loops/*/messages.json")
    return path


def everything(box):
    return {name: data for name, data in read_tree(box.repo, skip=()).items() if "/locks/" not in name}


def test_a_message_stands_in_every_later_prompt_through_a_crash(box):
    add_session(box)
    agent = ScriptedAgent(box, {"task:3": [f"{telling(box, 'Use $HOME and `ls`')}; hang told.flag", "promise"]})
    driver = agent.resume_until("told.flag")
    assert "with its next turn" in (agent.folder / "told").read_text()
    assert f"loopctl tell {SESSION_ID} TEXT" in agent.resume("-m", "Refused", expect=4).stderr
    driver.kill()
    driver.wait()
    assert cli_json(box, "tell", SESSION_ID, "Second")["arrives"] == "at resume"

    assert "Passed 2 messages of yours on" in agent.resume("--fresh").stderr

    later = [turn["prompt"] for turn in agent.turns[1:]]
    assert [re.findall("^> (.*)", prompt, re.MULTILINE) for prompt in later] == [["Use $HOME and `ls`", "Second"]] * 3
    assert [message["given"] for message in status_of(box)["messages"]] == [True, True]


def test_a_message_in_the_last_turn_gets_a_turn_of_its_own(box, last_step):
    first_turn = f"{telling(box, 'Rename it')}; echo 'VERDICT: PASS'; promise"
    later_turns = "echo 'VERDICT: PASS'; promise"
    agent = ScriptedAgent(box, dict.fromkeys(("task:1", "review", "iteration"), (first_turn, later_turns)))
    agent.resume()
    assert "> Rename it" in agent.turns[1]["prompt"]
    assert agent.steps[1] in ("task:2", "build:theme-dev", "iteration")
    assert status_of(box)["state"] == "done"


def test_so_does_one_that_comes_while_the_last_step_is_verified(box):
    FORMATS["tasks"](box)
    agent = ScriptedAgent(box)
    verify = f"FLAGS={agent.folder}; test -e $FLAGS/told || {telling(box, 'Rename it')}"
    agent.resume("--verify", verify)
    assert ["> Rename it" in turn["prompt"] for turn in agent.turns] == [False, True]


def test_a_message_is_reported_when_the_agent_ends_the_loop_itself(box):
    path = FORMATS["tasks"](box)
    ends_loop = f"sed -i.bak s/running/completed/ {path}"
    result = ScriptedAgent(box, {"*": f"{telling(box, 'Rename it')}; {ends_loop}"}).resume()
    assert "ended before the agent got 1 of your messages" in result.stderr
    assert "never reached the agent" in cli(box, "status", SESSION_ID).stdout


def test_resume_answers_a_blocked_loop(box, last_step):
    ScriptedAgent(box, {"*": BLOCKED, "review": BLOCKED}).resume(expect=5)
    agent = ScriptedAgent(box)
    agent.resume("-m", "8080")
    prompt = agent.turns[1]["prompt"]
    assert "You were blocked, and asked:\n> Which port?\n\nMessage 1 is the answer:\n> 8080" in prompt
    assert prompt.count("Which port?") == 1


def test_an_answer_by_tell_queues_the_loop(box, last_step):
    ScriptedAgent(box, {"*": BLOCKED, "review": BLOCKED}).resume(expect=5)
    told = cli(box, "tell", last_step, "8080")
    assert "It answers: Which port?" in told.stdout
    assert f"Next: loopctl resume {last_step}" in told.stderr
    assert status_of(box)["state"] == "queued"

    agent = ScriptedAgent(box)
    box.loopctl("resume", "--all")
    assert "is the answer:\n> 8080" in agent.turns[1]["prompt"]


def test_a_stall_is_no_question(box):
    add_session(box)
    configure(box, idle_turns=1)
    ScriptedAgent(box, {"*": "true"}).resume(expect=5)
    told = cli_json(box, "tell", SESSION_ID, "Try harder")
    assert (told["question"], told["queued"]) == (None, False)


def test_a_done_loop_refuses_tell_and_takes_a_follow_up(box, last_step):
    agent = ScriptedAgent(box)
    agent.resume()
    before = everything(box)
    assert f"loopctl resume {last_step} -m TEXT" in box.loopctl("tell", last_step, "Add a test", expect=3).stderr
    agent.resume(last_step, "-m", "Add a test", "--dry-run")
    box.loopctl("resume", last_step, "-m", "Add a test", "--agent-cmd=no-such-agent", expect=1)
    agent.resume(last_step, "-m", " ", expect=2)
    assert everything(box) == before

    agent.resume(last_step, "-m", "Add a test")
    assert agent.steps[1] in ("task:2", "build:theme-dev", "iteration")
    assert "Add a test" in agent.turns[1]["prompt"]
    assert status_of(box)["state"] == "done"


def test_a_follow_up_outlasts_edits_to_the_plan_and_is_not_added_twice(box):
    plan = box.root / "plan.yaml"
    plan.write_text("tasks: [One]")
    agent = ScriptedAgent(box)
    box.loopctl("start", plan, agent.flag)
    for _ in range(2):
        cli(box, "resume", "-m", "Add a test\nfor the parser", "--no-launch")
    plan.write_text("tasks: [One, Two]")
    agent.resume()
    assert sorted(turn["prompt"].split("\n")[0].partition(": ")[2] for turn in agent.turns) == [
        "Add a test",
        "One",
        "Two",
    ]
    assert texts(box) == []


def test_a_loop_that_ended_otherwise_needs_reopening(box):
    add_phases(box, status="cancelled")
    assert "--reopen -m TEXT" in box.loopctl("tell", "dark", "Go on", expect=3).stderr
    box.loopctl("resume", "-m", "Go on", "--no-launch", expect=3)
    assert "> Go on" in cli(box, "resume", "--reopen", "-m", "Go on", "--no-launch").stdout


@pytest.mark.parametrize("tag", ["<promise>TASK 1 COMPLETE</promise>", "<blocked>no</blocked>"])
def test_quoting_a_message_signals_nothing(box, tag):
    FORMATS["tasks"](box)
    quote = "sed -n 's/^> //p'"
    result = box.loopctl("resume", "-m", tag, f"--agent-cmd={quote}", "--max-turns=1", expect=5)
    assert "Not complete: the agent has not said that it is done" in result.stderr
    assert texts(box) == [tag]


def test_messages_that_have_no_room_are_given_whole_in_a_file(box):
    add_session(box)
    sent = ["short and old", "é" * 30_000, *(f"{number} " + "x" * 3000 for number in range(4))]
    for text in sent:
        cli(box, "tell", SESSION_ID, text)
    prompt = cli_json(box, "resume", "--no-launch")["prompt"]
    assert len(prompt) < 11_000
    assert [text in prompt for text in sent] == [True, False, False, False, True, True]
    whole = Path(re.search(r"no room here for 3 of them.* (\S+)$", prompt, re.MULTILINE)[1]).read_text()
    assert all(text in whole for text in sent)


def test_status_shows_messages_as_text(box):
    add_session(box)
    box.loopctl("tell", SESSION_ID, "--", "--red \x1b[31m [bold]\nsecond \udcff")
    shown = cli(box, "status", SESSION_ID).stdout
    assert "not with the agent yet:\n    --red \\x1b[31m [bold]\n    second \\udcff\n" in shown


def test_forgetting_withdraws_them_all(box):
    add_session(box)
    cli(box, "tell", SESSION_ID, "Old")
    before = everything(box)
    assert cli_json(box, "tell", "--forget", "--dry-run")["withdrawn"] == 1
    assert cli_json(box, "tell", SESSION_ID, "Other", "--dry-run")["arrives"] == "at resume"
    assert everything(box) == before
    assert cli(box, "tell", "--forget").stdout == f"Withdrew 1 message from {SESSION_ID}\n"
    assert "Messages from the person" not in cli(box, "resume", "--no-launch").stdout


@pytest.mark.parametrize("arguments", [(), (SESSION_ID,), (SESSION_ID, "\n"), (SESSION_ID, "x", "--forget")])
def test_bad_arguments_are_refused(box, arguments):
    add_session(box)
    box.loopctl("tell", *arguments, expect=2)
    assert texts(box) == []


def test_tells_at_the_same_time_lose_nothing(box):
    add_session(box)
    senders = [box.spawn(LOOPCTL, "tell", SESSION_ID, f"message {number}") for number in range(5)]
    assert [sender.wait() for sender in senders] == [0] * 5
    assert sorted(texts(box)) == [f"message {number}" for number in range(5)]


@pytest.mark.parametrize("damage", ["", '{"version": 1}', '{"version": 1, "messages": [7]}'])
def test_a_damaged_file_is_an_error_with_a_way_out(box, damage):
    state = add_session(box)
    cli(box, "tell", SESSION_ID, "Never push")
    messages_file(box).write_text(damage)

    assert "--forget" in box.loopctl("resume", "--no-launch", expect=1).stderr
    assert json.loads(state.read_text())["status"] == "cancelled"
    box.loopctl("tell", SESSION_ID, "More", expect=1)
    assert "is damaged" in cli(box, "status", SESSION_ID).stdout

    assert Path(cli_json(box, "tell", "--forget")["damaged_file"]).read_text() == damage
    cli(box, "resume", "--no-launch")


def test_a_new_loop_of_the_same_name_inherits_no_message_and_no_note(box):
    cli(box, "start", "Do", "--name=x", "--no-launch")
    cli(box, "tell", "x", "For the first")
    cli(box, "checkpoint", "-m", "Noted for the first", cwd=worktree_of(box, "x"))
    left_by_a_killed_clean = (path := messages_file(box)).read_bytes()
    cli(box, "clean", "x", "--yes")
    path.parent.mkdir()
    path.write_bytes(left_by_a_killed_clean)
    assert "the first" not in cli(box, "start", "Do", "--name=x", "--no-launch").stdout


@pytest.mark.parametrize("own", [[], ["For the second"]])
def test_nor_does_one_that_the_plugin_began(box, own):
    FORMATS["phases"](box)
    ScriptedAgent(box).resume("-m", "For the first")
    add_phases(box, started_at="2027-01-01T00:00:00Z")
    for text in own:
        cli(box, "tell", "dark", text)
    assert texts(box) == own
    assert re.findall("^> (.*)", cli(box, "resume", "--no-launch").stdout, re.MULTILINE) == own


@pytest.mark.parametrize("since", ["its checkpoint was dropped", "it was made by the last release"])
def test_a_checkpoints_note_stays_in_the_prompts(box, since):
    cli(box, "start", "Do", "--name=x", "--no-launch")
    worktree = worktree_of(box, "x")
    noted = cli_json(box, "checkpoint", "-m", "The parser is half done", cwd=worktree)["id"]
    for number in range(11):
        (worktree / "file").write_text(str(number))
        cli(box, "checkpoint", cwd=worktree)
    if since == "its checkpoint was dropped":
        box.git("update-ref", "-d", box.git("for-each-ref", "--format=%(refname)", f"--points-at={noted}"))
    else:
        next(box.repo.glob(".git/loopctl/loops/*/note.json")).unlink()
    assert "The parser is half done" in cli(box, "resume", "--no-launch").stdout


def test_messages_outlast_the_worktree_and_the_state(box):
    cli(box, "start", "Do", "--name=x", "--no-launch")
    cli(box, "tell", "x", "Keep the API")
    shutil.rmtree(box.repo / ".claude")
    assert "> Keep the API" in cli(box, "resume", "x", "--no-launch").stdout


def test_a_follow_up_leaves_passed_over_tasks_alone_and_has_the_limits_anew(box):
    agent = ScriptedAgent(box)
    box.commit({"plan.md": "- [ ] One\n- [ ] Two\n"})
    box.loopctl("start", "plan.md", "--no-launch", agent.flag)
    box.loopctl("resume", "--from-task=2", "--max-turns=1")
    box.loopctl("resume", "-m", "Fix the typo")
    assert agent.steps == ["task:2", "task:3"]


def test_a_withdrawn_answer_leaves_the_question_open(box):
    box.loopctl("start", "Do", "--name=a", "--agent-cmd=echo '<blocked>Which port?</blocked>'", expect=5)
    box.loopctl("tell", "a", "80")
    box.loopctl("tell", "a", "--forget")
    assert (status_of(box)["state"], status_of(box)["why"]) == ("needs you", "Which port?")


@pytest.mark.parametrize("words", [("- use a list",), ("-m", "Text")])
def test_a_message_that_is_taken_for_a_flag_gets_a_hint(box, words):
    assert "`loopctl tell ID -- TEXT`" in box.loopctl("tell", "a", *words, expect=2).stderr


def test_status_wraps_a_long_message_between_words(box):
    add_session(box)
    box.loopctl("tell", SESSION_ID, "remember " * 20)
    lines = box.loopctl("status", SESSION_ID, env={"COLUMNS": "80"}).stdout.splitlines()
    assert [len(line.split()) for line in lines if line.startswith("    remember")] == [8, 8, 4]
