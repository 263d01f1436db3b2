"""`resume` on task sessions."""

import json

import pytest

from tests.support.loops import SESSION_ID, ScriptedAgent, add_session, status_of

REPORT = """\
Task Harness Resumed
====================
Session: 1234567890-12345
Harness: implement-auth-feature
Previous Status: cancelled
Resuming from: Task 3 - Implement Auth Routes
Progress: 2/5 tasks previously completed
"""


def read(path):
    return json.loads(path.read_text())


def statuses(path):
    return [task["status"] for task in read(path)["tasks"]]


def test_a_cancelled_session_runs_from_its_first_open_task_to_the_end(box):
    path, agent = add_session(box, unknown={"kept": [1, None]}), ScriptedAgent(box)
    result = agent.resume(cwd=box.repo / "src")
    assert result.stdout.startswith(f"{REPORT}\nExecution restarted...\n")
    assert agent.steps == ["task:3", "task:4", "task:5"]
    assert {turn["cwd"] for turn in agent.turns} == {str(box.repo)}
    assert (read(path)["status"], read(path)["unknown"]) == ("completed", {"kept": [1, None]})
    assert statuses(path) == ["complete"] * 5
    assert "loopctl start" in agent.resume(expect=3).stderr


def test_no_launch_resets_the_state_prints_the_prompt_and_stays_resumable(box):
    path = add_session(box)
    (box.repo / "half-done.py").write_text("x")
    box.loopctl("checkpoint", "-m", "cookie name is sid")
    prompt = box.loopctl("resume", "12345", "--no-launch").stdout
    wanted = ("POST /login", "no new dependency", "gives 401", "Create the User Model", "?? half-done.py", "is sid")
    assert [text for text in (*wanted, "<promise>AUTH ROUTES DONE</promise>") if text not in prompt] == []
    assert "Execution restarted" not in prompt
    session = read(path)
    assert (session["status"], session["currentTaskIndex"], session["tasks"][2]["retries"]) == ("running", 2, 0)
    assert not {"completedAt", "finalMessage"} & session.keys()
    ScriptedAgent(box).resume()


@pytest.mark.parametrize("flag", ["--from-task=2", "--from-index=1"])
def test_a_completed_task_can_be_run_again(box, flag):
    path = add_session(box, task_fields={3: {"status": "complete"}})
    result = box.loopctl("resume", flag, "--no-launch")
    assert "Resuming from: Task 2 - Create the User Model (override)\n" in result.stdout
    assert "Warning: Task 2 was previously completed, re-running" in result.stderr
    assert statuses(path) == ["complete", "in_progress", "pending", "complete", "pending"]
    agent = ScriptedAgent(box)
    agent.resume()
    assert agent.steps == ["task:2", "task:3", "task:5"]


def test_a_skipped_task_is_named_and_can_be_run_later(box):
    path, agent = add_session(box), ScriptedAgent(box)
    assert "1 skipped" in agent.resume("--from-task", "4").stdout
    assert statuses(path)[2] == "pending"
    agent.resume("--reopen")
    assert agent.steps == ["task:4", "task:5", "task:3"]


@pytest.mark.parametrize(
    ("fields", "arguments", "exit_code", "words"),
    [
        ({}, ["--from-task=6"], 1, "1-5"),
        ({}, ["--from-task=0"], 1, "1-5"),
        ({}, ["--from-index=-1"], 1, "0-4"),
        ({}, ["--from-task=1", "--from-index=0"], 2, "together"),
        ({}, ["--agent", "claude"], 1, "`claude` is not on PATH"),
        ({}, [], 1, "--no-launch"),
        ({}, ["--agent", "clod"], 2, "clod"),
        ({}, ["--agent-cmd", "./absent"], 1, "absent"),
        ({}, ["nope"], 1, "loopctl status"),
        ({}, ["../sessions/" + SESSION_ID], 1, "not a path"),
        ({"status": "completed"}, [], 3, "loopctl start"),
        ({"status": "running"}, [], 3, "--force"),
        ({"tasks": [{"status": "complete"}]}, [], 3, "are complete"),
        ({"tasks": "none"}, [], 1, ".json:8: `tasks` must be a list"),
        ({"tasks": [{"name": "x"}]}, [], 1, ".json:9: `status` of task 1 is missing"),
        ({"currentTaskIndex": "two"}, [], 1, ".json:4: `currentTaskIndex` must be a whole number"),
        ({"worktreeBranch": "--orphan"}, [], 1, "not a branch name"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_the_file(box, fields, arguments, exit_code, words):
    path = add_session(box, **fields)
    before = path.read_bytes()
    result = box.loopctl("resume", *arguments, expect=exit_code)
    assert words in result.stderr
    assert (result.stdout, path.read_bytes()) == ("", before)


@pytest.mark.parametrize(("length", "words"), [(0, "is empty"), (130, ":5: is cut off")])
def test_a_truncated_file_is_reported_as_json_too(box, length, words):
    path = add_session(box)
    path.write_bytes(cut := path.read_bytes()[:length])
    reply = box.json("resume", SESSION_ID, expect=1)
    assert (reply["version"], reply["ok"], reply["error"]["file"]) == (1, False, str(path))
    assert words in reply["error"]["message"]
    assert path.read_bytes() == cut


def test_force_resumes_a_running_session_of_unknown_driver(box):
    add_session(box, status="running")
    assert status_of(box)["next"].endswith("--force")
    ScriptedAgent(box).resume("--force")


def test_a_task_fails_after_its_retries_and_resumes_with_new_ones(box):
    path = add_session(box)
    agent = ScriptedAgent(box, {"task:4": ['echo "$LOOPCTL_PROMISE"', "promise; exit 3", "echo '`'$(promise)'`'"]})
    agent.resume(expect=5)
    assert agent.steps == ["task:3"] + ["task:4"] * 4
    assert (read(path)["status"], statuses(path)[3], read(path)["tasks"][3]["retries"]) == ("failed", "failed", 3)
    agent.script({})
    report = agent.resume().stdout
    assert "Previous Status: failed (max retries on task 4)\n" in report
    assert "previously completed\nRetry count reset to 0\n" in report


def test_blocked_keeps_its_reason(box):
    path, agent = add_session(box), ScriptedAgent(box, {"task:3": ["echo '<blocked>no API\nkey</blocked>'", "promise"]})
    reply = json.loads(agent.resume("--json", expect=5).stdout)
    assert (reply["outcome"], reply["reason"], reply["report"]["task"]) == ("blocked", "no API key", 3)
    assert (read(path)["status"], read(path)["finalMessage"]) == ("blocked", "no API key")
    assert (status_of(box)["state"], status_of(box)["why"]) == ("needs you", "no API key")
    box.loopctl("resume")
    assert "no API key" in agent.turns[1]["prompt"]


def test_an_agent_that_echoes_its_prompt_completes_nothing(box):
    path = add_session(box)
    box.loopctl("resume", "--agent-cmd", "cat", expect=5)
    assert (read(path)["status"], statuses(path)[2]) == ("failed", "failed")


def test_other_spellings_are_written_back_as_found(box):
    path = add_session(box)
    task = {"title": "Only", "prompt": "Do it", "status": "Failed", "retry_count": "2", "completion_promise": "OK  GO"}
    path.write_text(json.dumps({"name": "h", "status": "FAILED", "current_task_index": 0, "tasks": [task]}))
    ScriptedAgent(box, {"*": "printf '<promise> OK\\nGO</promise>'"}).resume()
    session = read(path)
    assert list(session) == ["name", "status", "current_task_index", "tasks", "completed_at", "final_message"]
    assert session["tasks"] == [task | {"status": "complete", "retry_count": 0}]


def test_files_handed_in_are_kept(box):
    add_session(box)
    ScriptedAgent(box, {"task:3": "hand report.md findings; promise"}).resume()
    [kept] = (box.repo / ".git/loopctl/loops").glob("*/outbox/task-3/report.md")
    assert kept.read_text() == "findings\n"
    assert not list((box.root / "tmp").iterdir())


def test_a_task_that_is_ticked_off_during_its_turn_does_not_run_again(box):
    path = add_session(box, task_fields={0: {"status": "Done"}})
    agent = ScriptedAgent(box, {f"task:{n}": f"loopctl set tasks.{n - 1}.status=complete" for n in (3, 5)})
    agent.resume()
    assert (agent.steps, read(path)["status"]) == (["task:3", "task:4", "task:5"], "completed")
