"""The file that is kept for each conversation."""

import json
import os
from pathlib import Path

import pytest

from loopctl.agents.conversation_registry import (
    all_conversations,
    forget_old_conversations,
    load_conversation,
    update_conversation,
)
from loopctl.repository import find_repository
from loopctl.system.process_identity import identify
from tests.support.sandbox import write_files

KEYS = ["version", "id", "began", "agent", "process", "worktree", "transcript", "ended", "loop", "saves_before_acting"]


@pytest.fixture
def repo(box):
    return find_repository(str(box.repo))


def file_of(repo, name):
    return Path(repo.data("conversations", f"{name}.json"))


def store(repo, **keys):
    write_files(repo.data("conversations"), {"talk.json": json.dumps({"version": 1, "id": "talk", **keys})})


def test_the_stored_keys(repo):
    update_conversation(repo, "a/b", agent="one", process="two", worktree="three", ended="four", loop="five")
    stored = json.loads(file_of(repo, "a_b").read_text())
    assert list(stored) == KEYS
    assert list(stored.values()) == [1, "a/b", stored["began"], "one", "two", "three", "", "four", "five", False]


def test_unknown_keys_are_kept_and_change_no_attribute(repo):
    store(repo, began=5.5, added=[1], to_stored="text", ended="exited")
    update_conversation(repo, "talk", loop="key")
    stored = json.loads(file_of(repo, "talk").read_text())
    assert (stored["added"], stored["to_stored"], stored["began"], stored["ended"]) == ([1], "text", 5.5, "exited")


@pytest.mark.parametrize("key", KEYS[1:])
@pytest.mark.parametrize("odd", [None, -7, ["x"], {"a": 1}])
def test_a_value_of_the_wrong_type_counts_as_absent(repo, key, odd):
    store(repo, **{key: odd})
    conversation = load_conversation(repo, "talk")
    assert (conversation.id, conversation.agent, conversation.loop, conversation.is_live) == ("talk", "", "", False)
    assert conversation.began > 0
    assert len(all_conversations(repo)) == (0 if key == "id" else 1)
    update_conversation(repo, "newer", agent="any")
    forget_old_conversations(repo, keep=1)


def test_an_update_that_changes_nothing_writes_nothing(repo):
    update_conversation(repo, "talk", agent="one")
    os.utime(file_of(repo, "talk"), (1, 1))
    update_conversation(repo, "talk", agent="one", ended="")
    assert file_of(repo, "talk").stat().st_mtime == 1


def test_old_conversations_are_forgotten_unless_their_agent_runs(repo):
    for age, name in enumerate(("running", "old", "new")):
        update_conversation(repo, name, agent="any")
        if name == "running":
            update_conversation(repo, name, process=identify(os.getpid()))
        os.utime(file_of(repo, name), (age, age))
    forget_old_conversations(repo, keep=1)
    assert [conversation.id for conversation in all_conversations(repo)] == ["running", "new"]
