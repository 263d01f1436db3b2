import json
import shutil
from pathlib import Path

import pytest

from loopctl.loops.locked_editing import editing_record
from loopctl.loops.record.store import record_file
from loopctl.operations import watch
from loopctl.operations.watch import Watcher
from loopctl.repository import find_repository
from tests.support.loops import ScriptedAgent, add_phases, add_ralph, add_session, only_entry, phases_worktree


@pytest.fixture
def repo(box):
    return find_repository(str(box.repo))


def states_after_refresh(watcher):
    watcher.refresh()
    return {loop.entry.id: loop.status.situation.state for loop in watcher.loops}


def test_only_the_loop_that_changed_is_read_again(box, repo, monkeypatch):
    monkeypatch.setattr(watch, "_SURVEY_SECONDS", 3600)
    add_session(box, "alpha")
    add_session(box, "beta")
    watcher = Watcher(repo)
    alpha, _ = watcher.loops
    add_session(box, "beta", status="blocked")
    assert states_after_refresh(watcher) == {"alpha": "cancelled", "beta": "needs you"}
    assert watcher.loops[0] is alpha


@pytest.mark.parametrize("add", [add_session, add_phases, lambda box: add_ralph(box.repo)])
def test_a_half_written_state_shows_as_corrupt_until_it_is_whole(box, repo, add):
    watcher = Watcher(repo)
    path = add(box)
    whole = path.read_bytes()
    before = states_after_refresh(watcher)
    path.write_bytes(whole[:12])
    assert list(states_after_refresh(watcher).values()) == ["corrupt"]
    path.write_bytes(whole)
    assert states_after_refresh(watcher) == before
    path.unlink()
    assert states_after_refresh(watcher) == {}


def test_a_failed_reading_keeps_the_loops_and_is_tried_again(box, repo, monkeypatch):
    monkeypatch.setattr(watch, "_RETRY_SECONDS", 0)
    box.loopctl("start", "Work", "--name", "work", "--no-launch")
    watcher = Watcher(repo)
    path = Path(record_file(repo, only_entry(box).record.key))
    sound = path.read_text()
    path.write_text(json.dumps(json.loads(sound) | {"version": 99}))
    assert states_after_refresh(watcher) == {"work": "queued"}
    assert "version 99" in watcher.problem.message
    path.write_text(sound[:20])
    assert (states_after_refresh(watcher), watcher.problem) == ({"work": "corrupt"}, None)
    path.write_text(sound)
    assert states_after_refresh(watcher) == {"work": "queued"}


def test_the_survey_finds_what_no_file_of_a_loop_shows(box, repo, monkeypatch):
    monkeypatch.setattr(watch, "_SURVEY_SECONDS", 0)
    add_phases(box)
    watcher = Watcher(repo)
    shutil.rmtree(phases_worktree(box))
    add_ralph(box.add_worktree("other"))
    watcher.refresh()
    assert watcher.loops[0].status.lacks_worktree
    assert len(states_after_refresh(watcher)) == 2


def test_the_clock_runs_only_while_the_loop_does(box, repo):
    box.loopctl("start", "Work", "--name", "work", "--no-launch")
    watcher = Watcher(repo)
    assert watcher.loops[0].seconds_run(now=2e9) is None

    driver = ScriptedAgent(box, {"task": "hang turn"}).resume_until("turn")
    key = only_entry(box).record.key
    with editing_record(repo, key) as record:
        record.start_budget({}, 1000, restart_clock=True)
    assert states_after_refresh(watcher) == {"work": "running"}
    assert watcher.loops[0].seconds_run(now=1090) == 90

    driver.terminate()
    driver.wait()
    assert states_after_refresh(watcher) == {"work": "interrupted"}
    [stopped] = watcher.loops
    assert stopped.seconds_run(now=1090) == stopped.log.written - 1000
