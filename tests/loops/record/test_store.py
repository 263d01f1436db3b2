"""Records that are damaged, or that a later release wrote."""

import json
import shutil

import pytest

from loopctl.system.process_identity import identify
from tests.support.loops import (
    TREE,
    ScriptedAgent,
    add_session,
    status_of,
    tree_of,
    worktree_of,
)
from tests.support.sandbox import write_files


def test_a_newer_record_is_refused(box):
    add_session(box)
    box.loopctl("cancel")
    next((box.repo / ".git/loopctl/loops").glob("*/record.json")).write_text('{"version": 99}')
    assert "Upgrade loopctl" in box.loopctl("resume", "--no-launch", expect=1).stderr
    assert box.json("checkpoint")["id"]


DAMAGE = {
    "cut off": lambda path: path.write_bytes(path.read_bytes()[:100]),
    "zeroed": lambda path: path.write_bytes(bytes(900)),
    "empty": lambda path: path.write_bytes(b""),
    "wrong type": lambda path: put(path, verify=None),
    "only a version": lambda path: path.write_text('{"version": 1}'),
    "deleted": lambda path: path.unlink(),
}


def put(path, **keys):
    path.write_text(json.dumps(json.loads(path.read_text()) | keys))


@pytest.fixture
def record_file(box):
    box.loopctl("start", "Do it", "--name", "v", "--verify", "false", "--no-launch")
    return next(box.repo.glob(".git/loopctl/loops/*/record.json"))


def lose_copy(record_file):
    """Records that the first release wrote have none."""
    record_file.with_name("record.copy.json").unlink()


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_record_is_an_error_and_resume_by_id_goes_on_from_its_copy(box, record_file, damage):
    DAMAGE[damage](record_file)
    agent = ScriptedAgent(box)
    assert (status_of(box)["state"], status_of(box)["next"]) == ("corrupt", "loopctl resume v")
    assert "`loopctl resume v`" in agent.resume(expect=1).stderr
    assert agent.steps == []
    told = agent.resume("v", "--max-turns", "1", expect=5).stderr
    assert all(text in told for text in ("record.json: is damaged", "Verifying: false"))
    assert (status_of(box)["state"], status_of(box)["verify"]) == ("needs you", "false")
    assert record_file.with_suffix(".json.damaged").exists() == (damage != "deleted")


def test_a_live_driver_goes_on_from_the_copy_and_a_tick_is_still_verified(box, record_file):
    damage_and_tick = f"sleep 0.5; loopctl set tasks.0.status=complete status=completed; echo > {record_file}"
    result = ScriptedAgent(box, {"*": damage_and_tick}).resume("--max-turns", "1", expect=5)
    assert "Verifying: false" in result.stderr
    assert status_of(box)["progress"] == "0/1 tasks"


@pytest.mark.parametrize("command", [["cancel"], ["resume", "v", "--no-launch"]])
def test_the_copy_still_knows_what_a_killed_driver_left_running(box, record_file, command):
    agent = ScriptedAgent(box, {"*": TREE})
    driver = agent.resume_until("tree")
    driver.kill()
    driver.wait()
    record_file.write_text("{")
    box.loopctl(*command)
    assert [pid for pid in tree_of(agent) if identify(pid)] == []


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_lost_record_stops_the_loop_until_the_user_says_what_verifies_it(box, record_file, damage):
    lose_copy(record_file)
    DAMAGE[damage](record_file)
    damaged = record_file.read_bytes() if record_file.exists() else None
    agent = ScriptedAgent(box)
    assert (status_of(box)["state"], status_of(box)["next"]) == ("corrupt", "loopctl resume v --verify CMD --force")
    error = box.json("resume", agent.flag, expect=1)["error"]
    assert (error["file"], "--verify CMD" in error["hint"]) == (str(record_file), True)
    assert box.json("resume", "--all", agent.flag)["loops"] == []
    assert agent.steps == []

    assert "Verifying: true" in agent.resume("--verify", "true", "--force").stderr
    assert status_of(box)["state"] == "done"
    kept = record_file.with_suffix(".json.damaged")
    assert (kept.read_bytes() if kept.exists() else None) == damaged


def test_nothing_but_that_resume_writes_over_a_lost_record_and_work_is_still_saved(box, record_file):
    lose_copy(record_file)
    record_file.write_text("{")
    write_files(worktree_of(box, "v"), {"work.txt": "kept"})
    saved = box.json("checkpoint", cwd=worktree_of(box, "v"))
    assert "work.txt" in box.git("stash", "show", "--include-untracked", saved["id"] + "~0")
    for command in (["cancel"], ["set", "a=b"]):
        assert "record.json: is damaged" in box.loopctl(*command, expect=1).stderr
    box.loopctl("resume", "--verify", "true", "--force", "--dry-run")
    assert "Nothing to clean" in box.loopctl("clean", "--yes").stdout
    assert record_file.read_text() == "{"


def test_a_record_lost_during_a_turn_completes_nothing_and_loses_nothing(box, record_file):
    agent = ScriptedAgent(box, {"*": f"sleep 0.5; echo kept > work.txt; rm {record_file.parent}/record*; promise"})
    assert "is damaged" in agent.resume(expect=1).stderr
    assert status_of(box)["progress"] == "0/1 tasks"
    assert " work.txt" in box.git("rev-list", "--objects", "--glob=refs/loopctl/*")


def test_a_loop_that_lost_both_record_and_state_is_listed_and_goes_only_by_name(box, record_file):
    lose_copy(record_file)
    record_file.write_text("{")
    shutil.rmtree(box.repo / ".claude/task-harness")
    key = record_file.parent.name
    assert status_of(box)["next"] == f"loopctl clean {key}"
    assert "is damaged" in box.loopctl("resume", "v", expect=1).stderr
    box.loopctl("resume", key, "--verify", "true", "--no-launch", expect=1)
    assert "Nothing to clean" in box.loopctl("clean", "--yes").stdout
    box.loopctl("clean", key, "--yes")
    assert "Do it" in (box.repo / ".git/loopctl/archive" / key / "state").read_text()
    assert (box.json("status")["loops"], worktree_of(box, "v").is_dir()) == ([], True)


def test_a_later_releases_keys_outlast_a_whole_run(box, record_file):
    put(record_file, later_key={"a": 1}, stop="later_value", reason="its reason", standing="later")
    assert (status_of(box)["state"], status_of(box)["why"]) == ("queued", "its reason")
    assert box.json("resume", "--all")["loops"] == []
    ScriptedAgent(box).resume("--verify", "true")
    assert json.loads(record_file.read_text())["later_key"] == {"a": 1}


def test_a_loop_of_a_later_format_is_left_alone(box, record_file):
    put(record_file, format="later")
    shutil.rmtree(box.repo / ".claude/task-harness")
    assert "`later`" in status_of(box)["why"]
    for command in (["resume", "v", "--no-launch"], ["cancel", "v"], ["clean", "v", "--yes"]):
        assert "Upgrade loopctl" in box.loopctl(*command, expect=1).stderr
    assert "Nothing to clean" in box.loopctl("clean", "--yes").stdout
