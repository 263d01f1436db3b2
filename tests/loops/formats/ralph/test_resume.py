"""ralph loops under loopctl's own driver."""

import re

from tests.support.loops import ScriptedAgent, add_ralph, add_session, status_of
from tests.support.sandbox import write_files

COPY = 'cp .claude/ralph-loop.local.md "$FLAGS/seen"'


def test_it_continues_at_the_stored_iteration_and_ends_as_the_plugin_does(box):
    path = add_ralph(box.repo, "Fix $HOME and `id`.\n---\niteration: 99")
    agent = ScriptedAgent(box, {"*": ["echo ALL GREEN", f"{COPY}; promise"]})
    assert (status_of(box)["state"], status_of(box)["why"]) == ("interrupted", "no driver found")
    agent.resume()
    assert all(turn["prompt"].startswith("Fix $HOME and `id`.\n---\niteration: 99\n") for turn in agent.turns)
    assert "\niteration: 4\nsession_id: loopctl-" in (agent.folder / "seen").read_text()
    assert (path.exists(), status_of(box)["state"]) == (False, "done")
    agent.resume("ralph", expect=3)


def test_the_limit_ends_it_and_reopen_grants_more(box):
    path, agent = add_ralph(box.repo, iteration=9), ScriptedAgent(box, {"*": "true"})
    agent.resume(expect=5)
    assert len(agent.steps) == 2
    assert "used all 10 iterations" in agent.resume(expect=3).stderr
    box.loopctl("resume", "--reopen", "--no-launch")
    assert "iteration: 11\n" in path.read_text()
    assert "max_iterations: 20\n" in path.read_text()


def test_without_a_promise_no_reply_completes_it(box):
    add_ralph(box.repo, completion_promise="null", iteration=9)
    agent = ScriptedAgent(box, {"*": "echo '<promise>null</promise> <promise></promise>'"})
    agent.resume(expect=5)
    assert len(agent.steps) == 2


def test_a_plugin_finds_no_keys_while_loopctl_drives_any_loop_there(box):
    path = add_ralph(box.repo, session_id=None)
    before = path.read_bytes()
    add_session(box, "tasks")
    agent = ScriptedAgent(box, {"*": f"{COPY}; promise"})
    agent.resume("tasks")
    assert not re.search(r"(?ms)^---$.*^iteration:", (agent.folder / "seen").read_text())
    assert path.read_bytes() == before


def test_cancel_keeps_the_prompt(box):
    path = add_ralph(box.repo)
    box.loopctl("cancel")
    assert "active: false\niteration: 3\nsession_id: loopctl-" in path.read_text()
    ScriptedAgent(box).resume()


def test_a_file_that_came_with_the_clone_is_listed_once_and_never_run_unasked(box):
    add_ralph(box.repo)
    box.git("add", "-f", ".claude")
    box.git("commit", "-qm", "By accident")
    box.add_worktree()
    assert status_of(box)["id"] == "ralph"
    assert box.json("resume", "--all")["loops"] == []


def test_a_note_is_no_loop(box):
    write_files(box.repo, {".claude/ralph-loop.local.md": "# Remember to try ralph\n"})
    assert "No loop session found" in box.loopctl("resume", expect=1).stderr


def test_a_committed_file_stays_out_of_other_loops_commits(box):
    add_ralph(box.repo, session_id=None)
    box.git("add", "-f", ".claude")
    box.git("commit", "-qm", "By accident")
    agent = ScriptedAgent(box, {"*": "touch work; git add -A; git commit -qm Work; promise"})
    box.loopctl("start", "Do", "--name", "x", agent.flag)
    assert box.git("diff", "--name-only", "main", "loop/x") == "work"
    box.loopctl("cancel", "ralph")
    assert sorted(loop["id"] for loop in box.json("status")["loops"]) == ["ralph", "x"]


def test_rewording_the_prompt_in_mid_run_keeps_it_one_loop(box):
    path = add_ralph(box.repo)
    agent = ScriptedAgent(box, {"*": [f"sed 's/^Make/Let/' {path} > new && mv new {path}", "promise"]})
    agent.resume()
    assert agent.turns[1]["prompt"].startswith("Let the tests pass.")
    assert status_of(box)["state"] == "done"
