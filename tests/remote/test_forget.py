"""`remote forget`, and `status --remote`, which shows what there is to forget."""

import os
import re

import pytest

from tests.support.clones import PREFIX, clone, remote_git, remote_refs, start_until, with_remote
from tests.support.git_servers import LOSE_ACKNOWLEDGEMENTS, Relay, serve_with_daemon
from tests.support.hosts import bare_repository, refuse, unstarted_loop
from tests.support.leases import add_hook
from tests.support.loops import ScriptedAgent, worktree_of
from tests.support.sandbox import wait_for
from tests.support.travels import RemoteCopy
from tests.support.uncommitted_work import cli, cli_json


@pytest.fixture
def remote(box):
    return with_remote(box)


def test_it_deletes_the_remotes_copy_and_keeps_this_clones(box, remote):
    unstarted_loop(box)
    [ref] = remote_refs(box, remote)

    planned = cli_json(box, "remote", "forget", "auth", "--dry-run")
    assert (planned["id"], PREFIX + planned["remote_id"], planned["dry_run"]) == ("auth", ref, True)
    assert "nothing called au" in box.loopctl("remote", "forget", "au", expect=1).stderr
    assert remote_refs(box, remote) == [ref]

    assert "Deleted auth" in cli(box, "remote", "forget", "auth").stdout

    assert "has no loop" in cli(box, "status", "--remote").stdout
    assert (worktree_of(box, "auth") / "draft.txt").exists()
    cli(box, "handoff")
    assert len(remote_refs(box, remote)) == 1


def test_loops_of_one_name_are_told_apart_by_their_full_ids(box, remote):
    unstarted_loop(box)
    unstarted_loop(clone(box, "other", remote))
    first, second = (loop["remote_id"] for loop in cli_json(box, "status", "--remote")["loops"])

    assert f"loopctl resume {second}" in box.loopctl("status", "--remote").stdout
    assert first in cli(box, "remote", "forget", "auth", expect=2).stderr
    cli(box, "remote", "forget", first)

    assert remote_refs(box, remote) == [PREFIX + second]


def test_a_held_loop_is_forgotten_only_once_its_holder_is_silent(box):
    remote = with_remote(box, lease_seconds=4)
    driver = start_until(box, ScriptedAgent(box, {"task": "hang working"}), "auth", "working")
    other = clone(box, "other", remote)
    [listed] = wait_for(lambda: other.json("status", "--remote")["loops"])

    assert (listed["state"], listed["holder"]) == ("held", os.uname().nodename)
    box.loopctl("remote", "forget", "auth", "--take-over", expect=4)
    assert "is held by" in other.loopctl("remote", "forget", "auth", expect=4).stderr
    driver.kill()
    driver.wait()
    other.loopctl("remote", "forget", "auth", "--take-over")

    assert remote_refs(box, remote) == []
    box.loopctl("remote", "unset")
    box.loopctl("cancel", "auth")  # This ends the agent that the driver left.


def test_a_ref_that_is_not_loopctls_work_is_listed_and_can_be_forgotten(box, remote):
    for name in ("stray-0123456789ab", "no/id"):
        remote_git(box, remote, "update-ref", PREFIX + name, "main")

    [listed] = cli_json(box, "status", "--remote")["loops"]
    cli(box, "remote", "forget", listed["remote_id"])

    assert listed["state"] == "unreadable"
    assert remote_refs(box, remote) == [PREFIX + "no/id"]


def test_a_deletion_that_the_host_refuses_is_an_error(box, remote):
    unstarted_loop(box)
    refuse(remote, "true")

    assert "not on this host" in cli(box, "remote", "forget", "auth", expect=1).stderr
    assert cli_json(box, "status")["loops"][0]["remote"]["sent_at"]


def test_a_deletion_whose_answer_is_lost_counts(box):
    host = bare_repository(box)
    with Relay(f"{serve_with_daemon(box, box.root)}/{host.name}") as relay:
        with_remote(box, relay.url)
        unstarted_loop(box)
        relay.mode = LOSE_ACKNOWLEDGEMENTS

        box.loopctl("remote", "forget", "auth")

    assert remote_refs(box, host) == []


def test_a_look_clears_away_old_scratch_folders_and_leaves_no_object(box, remote):
    unstarted_loop(clone(box, "other", remote))
    old, in_use = (box.repo / f".git/loopctl-cards-elsewhere-{pid}-x" for pid in (1, 2))
    for folder in (old, in_use):
        folder.mkdir()
    os.utime(old, (0, 0))
    objects = box.git("count-objects", "-v")

    assert "auth" in cli(box, "status", "--remote").stdout

    assert list(box.repo.glob(".git/loopctl-*")) == [in_use]
    assert box.git("count-objects", "-v") == objects


def test_a_copy_that_this_clone_lacks_is_kept_and_can_be_put_back(box, remote):
    other = clone(box, "other", remote)
    unstarted_loop(other)
    other.loopctl("handoff")

    [advice] = re.findall(r"`(git push .*)`", box.loopctl("remote", "forget", "auth").stderr)

    assert remote_refs(box, remote) == []
    remote_git(box, remote, "gc", "-q", "--prune=now")
    box.run("sh", "-c", advice)
    box.loopctl("resume", "auth", "--no-launch", "--accept-commands")
    assert (worktree_of(box, "auth") / "draft.txt").read_text() == "draft\n"


def test_a_loop_that_another_machine_writes_meanwhile_is_not_deleted(box, remote):
    unstarted_loop(box)
    copy = RemoteCopy(box, remote)
    copy.with_card(machine="server")
    theirs = copy.git("rev-parse", copy.ref)
    copy.put_back()
    add_hook(remote, "pre-receive", f"env -u GIT_QUARANTINE_PATH git update-ref {copy.ref} {theirs}")

    assert "has just written it" in box.loopctl("remote", "forget", "auth", expect=4).stderr

    assert copy.git("rev-parse", copy.ref) == theirs


def test_a_newer_loopctls_copy_is_kept_and_this_clones_own_worktree_is_not(box, remote):
    unstarted_loop(box)
    copy = RemoteCopy(box, remote)
    copy.with_card(version=99)
    box.loopctl("handoff", cwd=box.add_worktree())

    assert cli_json(box, "remote", "forget", copy.ref.removeprefix(PREFIX))["kept_as"]
    assert cli_json(box, "remote", "forget", "loop/work")["kept_as"] is None
