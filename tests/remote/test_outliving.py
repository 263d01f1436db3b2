"""A loop goes on after its repository is gone, or on another machine, and comes back."""

import json
import shutil

import psutil
import pytest

from tests.support.clones import (
    another_machine,
    card_of,
    clone,
    published_files,
    remote_refs,
    start,
    start_until,
    with_remote,
)
from tests.support.leases import asleep, exit_code_of, kill_with_children, out_of_reach
from tests.support.loops import COMMIT, ScriptedAgent, status_of, worktree_of
from tests.support.sandbox import read_tree, wait_for, write_files

HALF_DONE = "echo draft > draft.txt; echo staged > staged.txt; git add staged.txt; hand notes.md early; hang working"
FINISH = f'test -f draft.txt && test -f "$LOOPCTL_OUTBOX/notes.md" && {{ {COMMIT}; }}'


@pytest.fixture
def agent(box):
    return ScriptedAgent(box, {"task": COMMIT, "task:2": [HALF_DONE, FINISH]})


def test_a_loop_finishes_after_its_whole_repository_was_deleted(box, agent):
    remote = with_remote(box)
    verify = f"echo $LOOPCTL_STEP >> {box.root}/verified"
    driver = start_until(box, agent, "auth", "working", "--verify", verify)
    wait_for(lambda: "draft.txt" in published_files(box, remote, "auth"))
    kill_with_children(driver)
    shutil.rmtree(box.repo)

    box.git("clone", "-q", remote, box.repo, cwd=box.root)
    box.loopctl("remote", "set", remote)
    result = box.loopctl("resume", "--accept-commands")

    assert f"verify: {verify}" in result.stderr
    assert agent.steps == ["task:1", "task:2", "task:2", "task:3"]
    assert (box.root / "verified").read_text().split() == ["task:1", "task:2", "task:3"]
    assert box.git("show", "loop/auth:draft.txt") == "draft"
    assert card_of(box, remote, "auth")["stop"] == "done"


def test_a_driver_that_outlives_its_repository_ends_its_agent_and_leaves_no_folder(box):
    # A save or a publish that is under way at the very moment may still write its last file.
    remote = with_remote(box, checkpoint_seconds=600, publish_seconds=600)
    agent = ScriptedAgent(box, {"task:1": "echo draft > draft.txt; promise", "task:2": ["hang working", COMMIT]})
    driver = start_until(box, agent, "auth", "working")
    wait_for(lambda: "draft.txt" in published_files(box, remote, "auth"))

    with asleep(driver):
        started = psutil.Process(driver.pid).children()
        shutil.rmtree(box.repo)

    assert exit_code_of(driver) == 1
    assert f"The repository at {box.repo} is gone" in driver.log.read_text()
    assert not any(process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in started)
    assert not box.repo.exists()
    box.git("clone", "-q", remote, box.repo, cwd=box.root)
    box.loopctl("remote", "set", remote)
    box.loopctl("resume", "--accept-commands")
    assert box.git("show", "loop/auth:draft.txt") == "draft"


def test_a_paused_driver_that_outlives_its_repository_leaves_no_folder(box):
    remote = with_remote(box, lease_seconds=2, checkpoint_seconds=600)
    agent = ScriptedAgent(box, {"task": "hang working"})
    driver = start_until(box, agent, "auth", "working")

    with out_of_reach(remote):
        wait_for(lambda: status_of(box)["state"] == "waiting")
        with asleep(driver):
            shutil.rmtree(box.repo)
        assert exit_code_of(driver) == 1

    assert f"The repository at {box.repo} is gone" in driver.log.read_text()
    assert not box.repo.exists()
    assert not psutil.pid_exists(agent.turns[0]["pid"])


def test_a_handoff_carries_work_position_messages_and_totals(box, agent):
    remote = with_remote(box)
    driver = start_until(box, agent, "auth", "working", "--max-turns", "9")
    box.loopctl("tell", "auth", "Use SQLite")

    handed_off = box.json("handoff")

    assert (handed_off["stopped_driver"], handed_off["next"]) == (True, "loopctl resume auth")
    assert driver.wait(30) == 143
    assert status_of(box)["state"] == "elsewhere"
    assert box.json("resume", "--all")["loops"] == []
    server = clone(box, "server", remote)
    [listed] = server.json("status", "--remote")["loops"]
    assert (listed["id"], listed["state"], listed["holder"]) == ("auth", "queued", None)

    prompt = server.json("resume", "auth", "--no-launch", "--accept-commands")["prompt"]

    assert "Task 2 of 3" in prompt and "Use SQLite" in prompt and "Task 1 of 3: one: done" in prompt
    there, here = worktree_of(server, "auth"), worktree_of(box, "auth")
    assert read_tree(there) == read_tree(here)
    assert server.git("status", "--porcelain", cwd=there) == "A  staged.txt\n?? draft.txt"
    assert server.git("rev-parse", "loop/auth") == box.git("rev-parse", "loop/auth")
    [record] = (server.repo / ".git/loopctl/loops").glob("*/record.json")
    assert json.loads(record.read_text())["spent"]["turns"] == 1
    reasons = [saved["reason"] for saved in server.json("checkpoints", "auth")["checkpoints"]]
    assert reasons[-1].startswith("from ")


def test_going_back_loses_nothing_from_either_machine(box, agent):
    remote = with_remote(box)
    start_until(box, agent, "auth", "working")
    here = worktree_of(box, "auth")
    write_files(here, {".env": "TOKEN=1\n"})
    box.git("add", ".env", cwd=here)
    box.loopctl("handoff")
    box.commit({"committed-here.txt": "mine\n"}, cwd=here)
    own_commit = box.git("rev-parse", "loop/auth")
    write_files(here, {"edited-here.txt": "mine too\n"})
    server = clone(box, "server", remote)
    server.loopctl("resume", "auth", "--accept-commands")
    assert "has gone on at" in box.loopctl("merge", "auth", "--yes", expect=4).stderr

    result = box.loopctl("resume", "auth")

    assert "is pinned" in result.stderr and "Next: loopctl merge auth" in result.stderr
    assert box.git("rev-parse", "loop/auth") == server.git("rev-parse", "loop/auth")
    assert box.git("status", "--porcelain", cwd=here) == "?? .env"
    [pinned] = [saved for saved in box.json("checkpoints", "auth")["checkpoints"] if saved["pinned"]]
    assert box.git("show", f"{pinned['id']}^4:edited-here.txt") == "mine too"
    assert box.git("rev-parse", f"{pinned['id']}^1") == own_commit
    assert card_of(box, remote, "auth")["term"] == 0

    assert "warning" not in box.loopctl("merge", "auth", "--yes").stderr.lower()

    assert (box.repo / "draft.txt").read_text() == "draft\n"


def test_merging_a_loop_takes_it_off_the_remote(box):
    remote = with_remote(box)
    start(box, ScriptedAgent(box, {"task": COMMIT}), "auth")
    assert len(remote_refs(box, remote)) == 1

    box.loopctl("merge", "--yes")

    assert remote_refs(box, remote) == []
    assert box.git("for-each-ref", "refs/loopctl/remote") == ""


@pytest.mark.parametrize("kind", ["shallow", "partial", "empty"])
def test_any_kind_of_clone_takes_a_loop_up(box_with_each_git, kind):
    box = box_with_each_git
    agent = ScriptedAgent(box, {"task": COMMIT, "task:2": [HALF_DONE, FINISH]})
    box.commit({"second.txt": "2\n"})
    remote = with_remote(box)
    box.git("-C", remote, "config", "uploadpack.allowFilter", "true")
    start_until(box, agent, "auth", "working")
    box.loopctl("handoff")
    if kind == "empty":
        other = another_machine(box, "other")
        other.git("init", "-q", other.repo, cwd=box.root)
        with_remote(other, remote)
    else:
        option = "--depth=1" if kind == "shallow" else "--filter=blob:none"
        other = clone(box, "other", remote, option, source=f"file://{remote}")

    other.loopctl("resume", "auth", "--accept-commands")

    assert other.git("show", "loop/auth:draft.txt") == "draft"
    assert card_of(box, remote, "auth")["stop"] == "done"
    other.git("fsck", "--no-dangling")


def test_a_held_loop_is_refused_until_its_term_is_waited_out(box, agent):
    remote = with_remote(box, lease_seconds=4)
    driver = start_until(box, agent, "auth", "working")
    wait_for(lambda: "draft.txt" in published_files(box, remote, "auth"))
    other = clone(box, "other", remote)

    assert "is held by" in other.loopctl("resume", "auth", "--accept-commands", expect=4).stderr
    other.loopctl("resume", "auth", "--accept-commands", "--take-over", expect=4)
    assert other.json("status")["loops"] == []
    kill_with_children(driver)
    other.loopctl("resume", "auth", "--accept-commands", expect=4)
    result = other.loopctl("resume", "auth", "--accept-commands", "--take-over")

    assert "Waiting 4s" in result.stderr
    assert status_of(other)["state"] == "done"


def test_a_worktree_with_no_loop_goes_there_and_back(box):
    remote = with_remote(box)
    here = box.add_worktree("idea")
    box.commit({"one.txt": "1\n"}, cwd=here)
    write_files(here, {"draft.txt": "draft\n"})
    assert box.json("handoff", cwd=here)["next"] == "loopctl recover loop/idea"
    other = clone(box, "other", remote)

    [receipt] = other.json("recover", "loop/idea")["worktrees"]

    there = other.repo / ".claude/worktrees/loop-idea"
    assert receipt["path"] == str(there)
    assert read_tree(there) == read_tree(here)

    write_files(there, {"draft.txt": "better\n"})
    other.loopctl("handoff", "loop/idea")
    assert "loopctl recover loop/idea" in box.loopctl("handoff", cwd=here, expect=4).stderr
    [receipt] = box.json("recover", "loop/idea")["worktrees"]

    assert (here / "draft.txt").read_text() == "better\n"
    assert receipt["not_restored"] == []
    assert not box.json("recover", "loop/idea")["worktrees"][0]["changed"]


def test_status_gives_no_age_for_a_copy_on_an_earlier_remote(box, agent):
    with_remote(box)
    start(box, agent, "auth", "--no-launch")
    assert status_of(box)["remote"]["sent_at"]

    with_remote(box, box.root / "another.git")

    assert status_of(box)["remote"]["sent_at"] is None
