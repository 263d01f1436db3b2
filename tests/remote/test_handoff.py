"""`handoff` of loops in every state, and when it can't be done."""

import shutil

import pytest

from tests.support.clones import card_of, clone, published_files, remote_refs, start, start_until, with_remote
from tests.support.hosts import refuse, unstarted_loop
from tests.support.loops import COMMIT, SESSION_ID, ScriptedAgent, add_session, status_of, worktree_of
from tests.support.sandbox import write_files
from tests.support.uncommitted_work import cli, cli_json


def gated(box):
    agent = ScriptedAgent(box)
    box.loopctl("start", "--phases", "Add a login", "--name=auth", agent.flag, expect=5)


def blocked(box):
    start(box, ScriptedAgent(box, {"task": "echo '<blocked>Which port?</blocked>'"}), "auth", expect=5)


def done(box):
    start(box, ScriptedAgent(box, {"task": COMMIT}), "auth", plan="- [ ] one\n")


@pytest.mark.parametrize("make", [gated, blocked, done])
def test_a_loop_that_waits_for_a_person_goes_as_it_is(box, make):
    make(box)
    before = status_of(box)
    remote = with_remote(box)

    assert not cli_json(box, "handoff", "auth")["stopped_driver"]

    assert not card_of(box, remote, "auth")["queued"]
    assert status_of(box)["state"] == before["state"]
    other = clone(box, "other", remote)
    other.loopctl("resume", "auth", "--no-launch", "--accept-commands", expect=None)
    assert status_of(other)["progress"] == before["progress"]


def test_a_loop_that_loopctl_never_ran(box):
    add_session(box, status="running")
    write_files(box.repo, {"draft.txt": "draft\n"})
    remote = with_remote(box)

    assert cli_json(box, "handoff")["id"] == SESSION_ID

    assert card_of(box, remote, SESSION_ID)["queued"]
    assert "draft.txt" in published_files(box, remote, SESSION_ID)


def test_it_names_what_stays_behind_and_can_be_repeated(box):
    unstarted_loop(box)
    remote = with_remote(box)
    write_files(worktree_of(box, "auth"), {".env": "TOKEN=made-up\n"})
    box.git("add", ".env", cwd=worktree_of(box, "auth"))

    result = cli(box, "handoff", cwd=worktree_of(box, "auth"))

    assert f"Handed off loop auth to {remote}" in result.stdout
    assert ".env" in result.stderr and "On the other machine: loopctl resume auth" in result.stderr
    assert cli_json(box, "handoff", "loop/auth")["withheld"] == [".env"]
    assert len(remote_refs(box, remote)) == 1


def test_neither_a_dry_run_nor_a_remote_that_is_down_stops_the_driver(box):
    remote = with_remote(box)
    agent = ScriptedAgent(box, {"task": 'touch "$FLAGS/working"; await go; promise'})
    driver = start_until(box, agent, "auth", "working", plan="- [ ] one\n")

    assert "Would stop the driver" in box.loopctl("handoff", "--dry-run").stdout
    away = remote.rename(box.root / "away.git")
    assert str(remote) in box.loopctl("handoff", expect=1).stderr
    away.rename(remote)

    agent.signal("go")
    assert driver.wait(90) == 0
    assert agent.steps == ["task:1"]


def test_a_refused_handoff_leaves_the_loop_here_and_says_so(box):
    remote = with_remote(box)
    agent = unstarted_loop(box)
    hook = refuse(remote, "true")

    assert "is stopped, and the remote lacks its latest work" in box.loopctl("handoff", expect=1).stderr

    loop = status_of(box)
    assert loop["state"] != "elsewhere" and "not on this host" in loop["remote"]["problem"]
    hook.unlink()
    agent.resume()
    assert status_of(box)["state"] == "done"


def test_an_old_copy_is_not_handed_off_over_a_newer(box):
    remote = with_remote(box)
    unstarted_loop(box)
    other = clone(box, "other", remote)
    other.loopctl("resume", "auth", "--no-launch", "--accept-commands")
    card = card_of(box, remote, "auth")

    for flags in (["--dry-run"], []):
        assert "has gone on at" in cli(box, "handoff", *flags, expect=4).stderr
    assert card_of(box, remote, "auth") == card

    other.loopctl("remote", "forget", "auth")
    for flags in (["--dry-run"], []):
        assert "is gone from the remote" in cli(box, "handoff", *flags, expect=4).stderr


def test_a_deleted_worktree_does_not_replace_the_remotes_copy(box):
    remote = with_remote(box)
    unstarted_loop(box)
    cli(box, "handoff")
    shutil.rmtree(worktree_of(box, "auth"))

    assert "loopctl recover" in cli(box, "handoff", "auth", expect=1).stderr
    assert "draft.txt" in published_files(box, remote, "auth")


def test_a_worktree_needs_a_branch(box):
    remote = with_remote(box)
    worktree = box.add_worktree("idea")

    assert cli_json(box, "handoff", worktree, "--dry-run")["kind"] == "worktree"
    box.git("switch", "-q", "--detach", cwd=worktree)
    assert "is on no branch" in cli(box, "handoff", worktree, expect=1).stderr
    cli(box, "handoff", "nothing-of-that-name", expect=1)
    assert remote_refs(box, remote) == []
