import json
import tarfile

import pytest

from loopctl.loops.model import Stop
from loopctl.loops.record.holder import LaunchedConversation, Nobody, OurProcess, UsersConversation
from loopctl.loops.record.stored_keys import WrongTypeError, decode, encode, merge
from loopctl.loops.record.transitions import Record
from tests.support.tools import FIXTURES


def test_released_records_are_written_back_key_for_key():
    with tarfile.open(FIXTURES / "stored/version-1.tar.gz") as archive:
        names = [name for name in archive.getnames() if "/loopctl/loops/" in name and name.endswith("/record.json")]
        records = [json.load(archive.extractfile(name)) for name in names]
    assert len(records) == 3
    for stored in records:
        assert {"version": 1, **encode(decode(stored["key"], stored))}.items() >= stored.items()


def test_every_key_reaches_its_own_field():
    samples = {str: str, int: len, float: lambda key: len(key) + 0.5, bool: bool, list: lambda key: [key]}
    stored = {key: samples[type(empty)](key) for key, empty in encode(Record("key")).items() if type(empty) in samples}
    stored |= {"standing": "blocked", "stop": "budget", "mode": "headless", "fallback": ["codex"]}
    stored |= {"spent": {"turns": 1}, "budget": {"turns": 2}, "step_verify": {"task:1": "true"}}
    stored |= {"plan_commands": {"setup": "make"}, "task_verify": {"5d41402a": "true"}}
    assert encode(decode("key", stored)) == stored


@pytest.mark.parametrize(
    ("mode", "run", "driver", "holder"),
    [
        ("", "", "", Nobody()),
        ("", "mark", "", Nobody("mark")),
        ("headless", "mark", "1@1", OurProcess("1@1", "mark")),
        ("plugin", "mark", "1@1", OurProcess("1@1", "mark", through_plugin=True)),
        ("conversation", "mark", "1@1", LaunchedConversation("1@1", "mark")),
        ("conversation", "", "", UsersConversation("")),
        ("plugin", "", "1@1", UsersConversation("1@1", through_plugin=True)),
    ],
)
def test_holders(mode, run, driver, holder):
    stored = {"mode": mode, "run": run, "driver": driver, "child": ""}
    record = decode("key", stored)
    assert (type(record.holder), record.holder) == (type(holder), holder)
    assert encode(record).items() >= stored.items()


def test_a_later_releases_keys_and_values_stay_until_that_field_changes():
    stored = {"later": [1], "stop": "later", "standing": "later", "mode": "later", "run": "m", "budget": {"later": 1}}
    record = decode("key", stored)
    assert (record.progress.stop, record.seen.standing, record.is_held) == (Stop.PAUSED, None, True)
    record.use_outbox("folder")
    assert merge(stored, record).items() >= {**stored, "outbox": "folder"}.items()
    record.release(Stop.DONE, "")
    assert merge(stored, record).items() >= {"later": [1], "stop": "done", "mode": ""}.items()


@pytest.mark.parametrize(
    "stored",
    [{"verify": None}, {"step_verify": {"task:1": 1}}, {"summaries": [1]}, {"may_push": "no"}, {"tokens": "1"}],
)
def test_a_value_of_the_wrong_type_is_never_taken_for_the_default(stored):
    with pytest.raises(WrongTypeError, match=next(iter(stored))):
        decode("key", stored)
