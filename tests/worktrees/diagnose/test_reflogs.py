import pytest

from loopctl.worktrees.diagnose.reflogs import parse_reflog


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        ("a b T <t> 1 +0000\tfirst\nb c T <t> 2 +0000\tsecond", [("b", "c", "second"), ("a", "b", "first")]),
        ("a b T <t> 1 +0000", [("a", "b", "")]),
        ("a b T <t> 1 +0000\tfirst\nb c", [("a", "b", "first")]),
    ],
)
def test_entries_come_newest_first_without_those_cut_short(text, expected):
    assert parse_reflog(text) == expected
