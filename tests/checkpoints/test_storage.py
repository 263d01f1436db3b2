"""Storage is bounded, and told truly."""

import os
import random
import re
import time

import pytest

from loopctl.checkpoints.save.rationing import CHANGES_TOO_OFTEN, WAITS_ITS_TURN, Ration
from tests.support.sandbox import write_files
from tests.support.uncommitted_work import checkpoint, cli, cli_json

MIB = 2**20


@pytest.mark.parametrize(("files", "size"), [(1, 8 * MIB), (1, MIB // 4), (3, 9 * MIB)])
def test_a_night_of_large_files_that_always_change(monkeypatch, files, size):
    stored, total = None, 0
    for moment in range(0, 6 * 3600, 30):
        monkeypatch.setattr(time, "time", lambda moment=moment: moment)
        ration = Ration(stored, is_routine=True)
        held_back = ration.hold_back({"source.py": 50_000, **{f"db{number}": size for number in range(files)}})
        assert "source.py" not in held_back
        total += size * (files - len(held_back))
        stored = ration.to_stored()
    assert 120 * MIB < total <= 120 * MIB + files * (24 * MIB + size)


def test_of_too_much_at_once_the_largest_files_wait():
    sizes = {"small": 10, **{f"large{number}": (100 + number) * MIB // 10 for number in range(13)}}
    assert Ration(None, is_routine=True).hold_back(sizes) == {"large12": WAITS_ITS_TURN}
    assert Ration(None, is_routine=False).hold_back(sizes) == {}


def test_a_large_file_that_keeps_changing_is_named_and_keeps_its_last_saved_version(box):
    for number in range(5):
        write_files(box.repo, {"app.db": str(number) * 8 * MIB, "source.py": str(number)})
        saved = checkpoint(box, box.repo)
    assert saved.left_out == [("app.db", CHANGES_TOO_OFTEN)]
    assert box.git("show", f"{saved.id}^4:source.py") == "4"
    assert box.git("show", f"{saved.id}^4:app.db")[0] == "3"
    on_request = cli_json(box, "checkpoint")
    assert (on_request["left_out"], box.git("show", f"{on_request['id']}^4:app.db")[0]) == ([], "4")
    assert not checkpoint(box, box.repo).created


def test_many_saves_leave_few_loose_objects_and_few_packs_and_the_users_objects_alone(box_with_each_git):
    box = box_with_each_git
    dangling = box.git("hash-object", "-w", "--stdin", input="a dropped stash")
    for number in range(141):
        write_files(box.repo, {f"src/{name}.py": f"# {name}\n{number}\n" for name in range(3)})
        checkpoint(box, box.repo, keep_recent=5)

    def counts():
        return {key: int(value) for key, value in re.findall(r"(\S+): (\d+)", box.git("count-objects", "-v"))}

    assert counts()["count"] < 30
    assert (counts()["packs"] <= 3, counts()["garbage"]) == (True, 0)
    assert (box.repo / ".git/objects" / dangling[:2] / dangling[2:]).exists()
    box.git("gc", "-q")
    assert counts()["count"] < 30
    box.git("fsck", "--no-dangling")


def test_doctor_counts_the_checkpoints_that_were_dropped(box):
    for number in range(21):
        write_files(box.repo, {"app.db": random.Random(number).randbytes(MIB // 2)})
        checkpoint(box, box.repo, keep_recent=2)
    said = re.search(r"checkpoints use (\S+) MiB at most, of which (\S+) MiB", cli(box, "doctor", expect=1).stdout)
    assert 10.5 <= float(said[1]) < 11
    assert float(said[2]) >= 9


@pytest.mark.parametrize(("command", "exit_code"), [("doctor", 1), ("status", 0), ("checkpoint", 0)])
def test_a_stale_lock_that_stops_retention_is_named(box, command, exit_code):
    (box.repo / ".git/packed-refs.lock").touch()
    assert "packed-refs" not in "".join(vars(cli(box, command, expect=exit_code)).values())
    os.utime(box.repo / ".git/packed-refs.lock", (0, 0))
    assert "packed-refs.lock" in "".join(vars(cli(box, command, expect=exit_code)).values())
