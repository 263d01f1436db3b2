import pytest

from loopctl.loops.untrusted_values import is_branch_name, is_plain_name, slug, whole_number, word


@pytest.mark.parametrize(
    ("function", "value", "expected"),
    [
        (is_plain_name, "dark mode", True),
        (is_plain_name, "", False),
        (is_plain_name, "..", False),
        (is_plain_name, "a/b", False),
        (is_plain_name, "\ud800", False),
        (is_plain_name, "é" * 101, False),
        (is_branch_name, "loop/dark-mode", True),
        (is_branch_name, "-f", False),
        (is_branch_name, "a..b", False),
        (is_branch_name, "a/.b", False),
        (is_branch_name, "a.lock/b", False),
        (is_branch_name, "HEAD", False),
        (whole_number, " 3", 3),
        (whole_number, 3.0, 3),
        (whole_number, -1, None),
        (whole_number, True, None),
        (word, "In Progress.", "in_progress"),
        (word, "in-progress # again", "in_progress"),
        (slug, "Fix the log_in, now!", "fix-the-log-in-now"),
        (slug, "?!", ""),
    ],
    ids=lambda value: getattr(value, "__name__", ascii(value)[:20]),
)
def test_untrusted_values(function, value, expected):
    assert function(value) == expected
