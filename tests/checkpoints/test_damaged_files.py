"""Damage to the files in a worktree's store loses no work, blocks nothing, and gives no wrong result in silence."""

import json
import os
import time

import pytest

from loopctl.checkpoints import history
from loopctl.checkpoints.loop_files import read_loop_files
from loopctl.checkpoints.restore import apply_changes
from loopctl.checkpoints.retention import drop_old
from loopctl.checkpoints.worktree_store import WorktreeStore
from tests.support.sandbox import write_files
from tests.support.uncommitted_work import (
    checkpoint,
    cli,
    cli_json,
    config_with,
    delete,
    destroy,
    make_work,
    repo_of,
    saved_files,
    state_of,
)

NOT_OURS = ["", '{"version": 1, "wor', "[]", '{"version": 1}']
WRONG_VALUES = [None, 7, "text\0", [7], {"key": 7}]


def store_file(box, worktree, name):
    return box.root / WorktreeStore(repo_of(box), str(worktree)).file(name)


def set_keys(file, **keys):
    file.write_text(json.dumps({**json.loads(file.read_text()), **keys}))


def damaged_versions(text):
    """Yield what is not loopctl's at all, then the file with each of its values, at any depth, made wrong."""
    yield from NOT_OURS
    for keys in with_one_wrong_value(json.loads(text)):
        if keys["version"] != 7:  # That is a newer format, which is refused.
            yield json.dumps(keys)


def with_one_wrong_value(keys):
    for key, value in keys.items():
        inner = with_one_wrong_value(value) if isinstance(value, dict) else []
        for wrong in [*WRONG_VALUES, *inner]:
            yield {**keys, key: wrong}


def pinned(box, worktree):
    return [found.id for found in history.pinned(repo_of(box), str(worktree))]


@pytest.mark.parametrize("name", ["newest.json", "cache.json", "index.json", "record.json"])
def test_saving_and_listing_go_on_whatever_a_file_holds(box, name):
    worktree = box.add_worktree()
    write_files(worktree, {"steady": "x", ".claude/state": "1"})
    loops = {"key": {"state": str(worktree / ".claude/state")}}
    time.sleep(0.05)  # Only files that have settled are cached.
    checkpoint(box, worktree, loops)
    file = store_file(box, worktree, name)

    for number, text in enumerate(damaged_versions(file.read_text())):
        file.write_text(text)
        assert list(history.newest_times(repo_of(box))) == [str(worktree)], text
        write_files(worktree, {"counter": str(number)})
        saved = checkpoint(box, worktree, loops)
        assert box.git("show", f"{saved.id}^4:counter", f"{saved.id}^4:steady") == f"{number}x", text
        assert read_loop_files(repo_of(box), "key") == {"state": b"1"}, text


def test_a_damaged_cache_does_not_hide_a_mass_deletion(box):
    write_files(box.repo, {f"new/{number}": "x" for number in range(5)})
    precious = checkpoint(box, box.repo)
    store_file(box, box.repo, "cache.json").write_text("")
    delete(box.repo / "new")
    checkpoint(box, box.repo)
    assert pinned(box, box.repo) == [precious.id]


def test_a_damaged_cache_beside_a_damaged_checkpoint_blocks_no_save(box):
    write_files(box.repo, {"new": "x"})
    tree = box.git("rev-parse", f"{checkpoint(box, box.repo).id}^4^{{tree}}")
    (box.repo / ".git/objects" / tree[:2] / tree[2:]).unlink()
    store_file(box, box.repo, "cache.json").write_text("")
    write_files(box.repo, {"newer": "x"})
    assert {"new", "newer"} <= saved_files(box, checkpoint(box, box.repo))


def test_damaged_facts_of_the_index_do_not_hide_a_marked_file(box):
    box.git("update-index", "--assume-unchanged", "README.md")
    time.sleep(0.05)
    first = checkpoint(box, box.repo)
    set_keys(store_file(box, box.repo, "index.json"), assume_unchanged=None)
    assert checkpoint(box, box.repo).id == first.id


@pytest.mark.parametrize("text", ["", '{"version": 1, "worktree": 7, "birth": [], "retired": true}'])
def test_a_lost_worktree_is_found_and_recovered_despite_a_damaged_record(box, text):
    worktree = box.add_worktree()
    make_work(box, worktree)
    checkpoint(box, worktree)
    state = state_of(box, worktree)
    destroy(box, worktree)
    store_file(box, worktree, "record.json").write_text(text)
    cli(box, "recover")
    assert state_of(box, worktree) == state


def test_a_damaged_record_does_not_let_a_new_worktree_bury_lost_work(box):
    worktree = box.add_worktree()
    write_files(worktree, {"work": "x"})
    lost = checkpoint(box, worktree)
    box.git("worktree", "remove", "--force", worktree)
    box.git("worktree", "add", "-q", worktree, "loop/work")
    store_file(box, worktree, "record.json").write_text("")
    checkpoint(box, worktree)
    assert pinned(box, worktree) == [lost.id]


def test_a_damaged_record_does_not_send_a_restore_to_where_the_worktree_was(box):
    worktree, moved = box.add_worktree(), box.root / "moved"
    first = checkpoint(box, worktree)
    box.git("worktree", "move", worktree, moved)
    checkpoint(box, moved)
    store_file(box, moved, "record.json").write_text("")
    assert cli_json(box, "restore", first.id)["worktree"] == str(moved)


def test_the_record_keeps_keys_that_it_does_not_know(box):
    checkpoint(box, box.repo)
    file = store_file(box, box.repo, "record.json")
    unknown = {"later": {"a": [1]}, "zero": 0, "nothing": None}
    set_keys(file, retired="yes", **unknown)
    checkpoint(box, box.repo)
    assert json.loads(file.read_text()) == {"version": 1, "worktree": ".", "admin": ".git", **unknown}


def interrupt_restore(box, monkeypatch):
    def die(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(apply_changes, "swap_index", die)
        cli(box, "restore", expect=130)


@pytest.fixture
def interrupted(box, monkeypatch):
    """A checkpoint whose restore was cut off, after which a hook saved. `.state` is what it holds."""
    make_work(box, box.repo)
    target = checkpoint(box, box.repo)
    target.state = state_of(box, box.repo)
    box.git("reset", "-q", "--hard")
    write_files(box.repo, {"later": "work\n"})
    interrupt_restore(box, monkeypatch)
    checkpoint(box, box.repo)
    return target


def test_after_damage_to_the_journal_restore_asks_for_an_id(box, interrupted):
    journal = store_file(box, box.repo, "restoring.json")
    half_restored = state_of(box, box.repo)
    for text in damaged_versions(journal.read_text()):
        journal.write_text(text)
        assert "loopctl restore ID" in cli(box, "restore", expect=1).stderr, text
        assert "may be partly restored" in cli(box, "checkpoints").stderr, text
    assert state_of(box, box.repo) == half_restored

    cli(box, "restore", interrupted.id)
    assert state_of(box, box.repo) == interrupted.state
    assert not journal.exists()


@pytest.mark.parametrize("target", [7, "f" * 40], ids=["damaged", "gone"])
def test_a_restore_that_cannot_be_finished_is_named_and_blocks_no_other(box, interrupted, target):
    set_keys(store_file(box, box.repo, "restoring.json"), target=target)
    write_files(box.repo, {"both": "newer\n"})
    assert "both" in saved_files(box, checkpoint(box, box.repo))
    assert "may be partly restored" in cli(box, "restore", interrupted.id, "--", "both").stderr
    assert (box.repo / "both").read_text() == "second\n"


def test_retention_keeps_what_is_older_than_a_damaged_journal_and_nothing_newer(box, interrupted):
    journal = store_file(box, box.repo, "restoring.json")
    journal.write_text("")
    keep_nothing = config_with(keep_recent=0, keep_days=0)
    assert drop_old(repo_of(box), keep_nothing) == 0
    os.utime(journal, (0, 0))
    assert drop_old(repo_of(box), keep_nothing) == 2


def test_the_journal_keeps_keys_that_it_does_not_know(box, interrupted, monkeypatch):
    journal = store_file(box, box.repo, "restoring.json")
    set_keys(journal, later={"a": 0})
    before = json.loads(journal.read_text())
    interrupt_restore(box, monkeypatch)
    assert json.loads(journal.read_text()) == before
