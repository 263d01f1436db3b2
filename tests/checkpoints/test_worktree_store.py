import pytest

from loopctl.checkpoints.worktree_store import key_for


@pytest.mark.parametrize(
    ("stored_path", "name"),
    [("a/Loop_One", "loop-one"), ("../.hidden.", "hidden"), ("日本", "x"), ("n" * 50, "n" * 40)],
)
def test_a_key_starts_with_a_name_that_is_safe_in_a_ref(stored_path, name):
    assert key_for(stored_path).rpartition("-")[0] == name


def test_keys_tell_worktrees_apart():
    assert key_for(".") == "main"
    assert len({key_for("."), key_for("main"), key_for("a/main")}) == 3
