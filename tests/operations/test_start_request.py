"""How `start` understands its arguments."""

import pytest

from loopctl.errors import UsageError
from loopctl.operations.start import check_name, names_a_file


@pytest.mark.parametrize(
    ("what", "is_file"),
    [("my plan", True), ("missing.md", True), ("MISSING.YML", True), ("Update README.md", False), ("refactor", False)],
)
def test_a_file_is_told_from_a_prompt(tmp_path, monkeypatch, what, is_file):
    (tmp_path / "my plan").touch()
    monkeypatch.chdir(tmp_path)
    assert names_a_file(what) == is_file


@pytest.mark.parametrize("name", ["a b", "-a", "a/b", "a..b", "a.lock", "x" * 65])
def test_a_name_must_suit_a_file_and_a_branch(name):
    with pytest.raises(UsageError):
        check_name(name)
