"""A clone that has an old copy of a loop neither writes over the newer one, nor is stuck with the old."""

import re
import shutil

import pytest

from tests.support.clones import (
    card_of,
    clone,
    published_files,
    remote_git,
    remote_refs,
    start,
    start_until,
    with_remote,
)
from tests.support.leases import (
    ONE_TASK,
    add_hook,
    asleep,
    commit_of,
    exit_code_of,
    kill_with_children,
    out_of_reach,
    pinned_text,
    wait_until_published,
)
from tests.support.loops import COMMIT, ScriptedAgent, status_of, worktree_of
from tests.support.sandbox import wait_for
from tests.support.tools import LOOPCTL
from tests.support.travels import BLOCK, EXIT_NEEDS_YOU, blocked_loop, go_on


def test_a_backup_of_the_clone_takes_up_what_the_clone_did_later(box):
    remote = with_remote(box)
    steps = {"task:1": f'touch one "$FLAGS/working"; await go; {COMMIT}', "task:2": "touch two; promise", "*": BLOCK}
    agent = ScriptedAgent(box, steps)
    driver = start_until(box, agent, "auth", "working")
    wait_until_published(box, remote, "auth", "one")
    with asleep(driver):
        shutil.copytree(box.repo, box.root / "backup", symlinks=True)
    agent.signal("go")
    assert exit_code_of(driver) == EXIT_NEEDS_YOU
    shutil.rmtree(box.repo)
    (box.root / "backup").rename(box.repo)

    go_on(box, agent)

    assert agent.steps == ["task:1", "task:2", "task:3", "task:3"]
    assert "two" in published_files(box, remote, "auth")


def test_cleaning_an_old_copy_leaves_the_newer_one(box):
    remote = with_remote(box)
    agent = ScriptedAgent(box, {"task": COMMIT})
    start(box, agent, "auth", plan=ONE_TASK)
    go_on(clone(box, "other", remote), agent, "touch follow-up", "-m", "One more thing")
    refusal = add_hook(remote, "pre-receive", "exit 1")
    box.loopctl("resume", "auth", expect=1)
    refusal.unlink()
    box.git("merge", "-q", "loop/auth")

    box.loopctl("clean", "--yes")

    assert "follow-up" in published_files(box, remote, "auth")


def test_a_return_that_the_remote_refused_leaves_the_loop_usable_offline(box):
    remote = with_remote(box)
    agent = blocked_loop(box)
    go_on(clone(box, "other", remote), agent, "touch theirs")
    add_hook(remote, "pre-receive", "exit 1")
    box.loopctl("resume", "auth", expect=1)

    with out_of_reach(remote):
        go_on(box, agent, "touch ours", "--offline")

    assert (worktree_of(box, "auth") / "ours").exists()


def test_a_change_that_a_return_would_undo_is_refused_while_the_remote_is_down(box):
    remote = with_remote(box)
    agent = blocked_loop(box)
    box.loopctl("handoff", "auth")

    with out_of_reach(remote):
        for command in ("cancel auth", "set --loop=auth status=running"):
            assert "has left this machine" in box.loopctl(*command.split(), expect=1).stderr
        box.loopctl("tell", "auth", "Use SQLite")

    go_on(box, agent)
    assert "Use SQLite" in agent.turns[-1]["prompt"]


def test_status_shows_a_move_once_the_remote_was_asked(box):
    remote = with_remote(box)
    agent = blocked_loop(box)
    go_on(clone(box, "other", remote), agent)
    assert status_of(box)["state"] != "elsewhere"

    box.loopctl("status", "--remote")

    assert status_of(box)["state"] == "elsewhere"
    go_on(box, agent)
    assert status_of(box)["state"] != "elsewhere"


def test_a_loop_that_was_forgotten_after_its_handoff_is_this_clones_again(box):
    with_remote(box)
    blocked_loop(box)
    box.loopctl("handoff", "auth")

    box.loopctl("remote", "forget", "auth")

    assert status_of(box)["state"] != "elsewhere"


def test_the_copy_of_a_loop_that_was_merged_elsewhere_can_be_dropped(box):
    remote = with_remote(box)
    agent = blocked_loop(box, "touch draft")
    box.loopctl("handoff", "auth")
    other = clone(box, "other", remote)
    agent.script({"task": COMMIT})
    other.loopctl("resume", "auth", "--accept-commands")
    other.loopctl("merge", "auth", "--yes")
    assert "`loopctl clean auth`" in box.loopctl("resume", "auth", expect=4).stderr

    box.loopctl("clean", "auth", "--yes")

    assert box.json("status")["loops"] == []
    assert remote_refs(box, remote) == []


def test_a_renewal_never_takes_back_work_whose_answer_came_late(box):
    remote = with_remote(box, lease_seconds=20)
    has_first_task = """git log -1 --format=%b $new | grep -q '"progress": *"1/3'"""
    once = box.root / "once"
    add_hook(remote, "post-receive", f"read old new ref; if {has_first_task} && mkdir {once}; then sleep 7; fi")
    # Each later push of the work fails, so only the one that was given up on can have left it there.
    add_hook(remote, "pre-receive", f"read old new ref; ! {{ test -d {once} && {has_first_task}; }}")
    agent = ScriptedAgent(box, {"task:1": "touch one; promise", "task:2": f"sleep 3; {BLOCK}"})

    start(box, agent, "auth", expect=EXIT_NEEDS_YOU)

    assert card_of(box, remote, "auth")["progress"].startswith("1/3")
    assert "one" in published_files(box, remote, "auth")


def roll_back_by_backup(box, remote, do_more):
    shutil.copytree(remote, box.root / "backup.git")
    do_more()
    shutil.rmtree(remote)
    (box.root / "backup.git").rename(remote)


def roll_back_by_other_remote(box, remote, do_more):
    with_remote(box, box.root / "second.git")
    do_more()
    with_remote(box, remote)


@pytest.mark.parametrize("roll_back", [roll_back_by_backup, roll_back_by_other_remote])
def test_an_older_copy_on_the_remote_does_not_replace_this_clones(box, roll_back):
    remote = with_remote(box)
    agent = blocked_loop(box)
    roll_back(box, remote, lambda: go_on(box, agent, "touch later"))

    for command in ("resume", "handoff", "cancel"):
        refusal = box.loopctl(command, "auth", expect=4).stderr
        assert "is older than this clone's" in refusal
    assert status_of(box)["state"] != "elsewhere"
    [advice] = re.findall(r"`loopctl (remote forget \S+)`", refusal)
    box.loopctl(*advice.split())
    go_on(box, agent)

    assert "later" in published_files(box, remote, "auth")


def test_an_older_copy_of_a_worktree_does_not_replace_this_clones(box):
    remote = with_remote(box)
    here = box.add_worktree()
    box.loopctl("handoff", cwd=here)
    (here / "later").touch()
    roll_back_by_backup(box, remote, lambda: box.loopctl("handoff", cwd=here))

    for command in ("recover", "handoff"):
        assert "is older than this clone's" in box.loopctl(command, "loop/work", expect=4).stderr

    assert (here / "later").exists()


@pytest.mark.parametrize("roll_back", [roll_back_by_backup, roll_back_by_other_remote])
def test_published_work_that_the_arriving_copy_never_had_is_pinned(box, roll_back):
    remote = with_remote(box)
    agent = blocked_loop(box)
    roll_back(box, remote, lambda: go_on(box, agent, "echo ours > ours", "-m", "Use SQLite"))
    other = clone(box, "other", remote)
    for _ in range(2):
        go_on(other, agent, "touch theirs")

    assert "cherry-pick" in go_on(box, agent).stderr

    assert pinned_text(box, "auth", "ours") == "ours"
    assert "Use SQLite" in agent.turns[-1]["prompt"]


def test_a_loop_that_was_published_again_from_an_earlier_state_can_be_taken_up(box):
    remote = with_remote(box, lease_seconds=2)
    agent = blocked_loop(box)
    other = clone(box, "other", remote)
    for _ in range(2):
        go_on(other, agent, "echo theirs > theirs")
    remote_git(box, remote, "update-ref", "-d", *remote_refs(box, remote))
    go_on(box, agent, "touch ours", "--take-over")

    go_on(other, agent)

    assert (worktree_of(other, "auth") / "ours").exists()
    assert pinned_text(other, "auth", "theirs") == "theirs"


def test_another_spelling_of_the_remote_makes_no_difference_to_a_return(box):
    remote = with_remote(box)
    agent = blocked_loop(box, "touch draft")
    box.loopctl("tell", "auth", "Use MySQL")
    other = clone(box, "other", remote)
    go_on(other, agent, "rm draft")
    other.loopctl("tell", "auth", "--forget")
    box.git("config", f"url.{box.root}/.insteadOf", "backup:")
    box.loopctl("remote", "set", "backup:remote.git")

    returned = go_on(box, agent).stderr

    assert "pinned" not in returned and "Warning" not in returned
    assert status_of(box)["messages"] == []


def test_a_push_that_landed_after_its_process_was_killed_counts_as_sent(box):
    remote = with_remote(box)
    agent = blocked_loop(box)
    (worktree_of(box, "auth") / "draft").touch()
    hook = add_hook(remote, "post-receive", f"touch {box.root}/landed; sleep 60")
    setting = box.spawn(LOOPCTL, "set", "--loop=auth", "tasks.2.status=skipped")
    wait_for((box.root / "landed").exists)
    kill_with_children(setting)
    hook.unlink()
    go_on(clone(box, "other", remote), agent, "rm draft")

    returned = go_on(box, agent).stderr

    assert "cherry-pick" not in returned and "Warning" not in returned


def test_a_driver_whose_remote_goes_back_says_so_and_keeps_its_work(box):
    remote = with_remote(box, lease_seconds=8)
    agent = ScriptedAgent(box, {"task": "hang working"})
    driver = start_until(box, agent, "auth", "working", plan=ONE_TASK)
    earlier = commit_of(box, remote, "auth")
    (worktree_of(box, "auth") / "later").touch()
    wait_until_published(box, remote, "auth", "later")

    remote_git(box, remote, "update-ref", card_of(box, remote, "auth")["ref"], earlier)

    assert exit_code_of(driver) == 4
    assert "is older than this clone's" in driver.log.read_text()
    assert "is older than this clone's" in box.loopctl("doctor", expect=None).stdout
    assert status_of(box)["state"] == "interrupted"
    assert (worktree_of(box, "auth") / "later").exists()
