"""What `doctor` and `status` say of the remote's copy."""

import re

from tests.support.clones import clone, with_remote
from tests.support.hosts import refuse, unstarted_loop
from tests.support.sandbox import write_files
from tests.support.uncommitted_work import cli


def remote_checks(box):
    checks = box.json("doctor", expect=None)["checks"]
    return [(check["ok"], check["finding"]) for check in checks if check["subject"] == "remote"]


def test_the_age_of_the_copy_is_shown(box):
    unstarted_loop(box)
    assert remote_checks(box) == []
    remote = with_remote(box)
    assert remote_checks(box) == [(True, f"{remote} answers, and has 0 loops"), (True, "auth was never sent")]
    assert re.search(r"SENT.*never", cli(box, "status").stdout, re.DOTALL)

    cli(box, "handoff")

    assert re.fullmatch(r"auth was sent .* ago", remote_checks(box)[1][1])
    assert re.search(r"Sent: .* ago", cli(box, "status", "auth").stdout)
    with_remote(box, box.root / "second.git")
    assert remote_checks(box)[1] == (True, "auth was never sent")


def test_a_loop_that_went_on_elsewhere_or_is_gone(box):
    remote = with_remote(box)
    unstarted_loop(box)
    other = clone(box, "other", remote)

    other.loopctl("resume", "auth", "--no-launch", "--accept-commands")
    assert "auth has gone on at" in remote_checks(box)[1][1]
    other.loopctl("remote", "forget", "auth")
    assert "is gone from there" in remote_checks(box)[1][1]


def test_each_fault_fails_its_check(box):
    remote = with_remote(box)
    unstarted_loop(box)
    refuse(remote, "true")
    cli(box, "handoff", expect=1)
    remote.rename(box.root / "away.git")

    (answers, unreachable), (is_sent, refusal) = remote_checks(box)

    assert not answers and str(remote) in unreachable
    assert not is_sent and "not on this host" in refusal
    [link] = box.repo.glob(".git/loopctl/loops/*/remote.json")
    link.write_text("{")
    is_sound, damage = remote_checks(box)[1]
    assert not is_sound and "remote.json" in damage
    write_files(box.repo, {".git/loopctl/remote.json": "{"})
    [(is_sound, damage)] = remote_checks(box)
    assert not is_sound and "loopctl/remote.json" in damage
