import pytest

from loopctl.worktrees.repair.receipt import Receipt, age_in_words


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        (-5, "0 seconds"),
        (1.5, "1 second"),
        (119.9, "119 seconds"),
        (120, "2 minutes"),
        (7199, "119 minutes"),
        (7200, "2 hours"),
        (172799, "47 hours"),
        (172800, "2 days"),
    ],
)
def test_an_age_is_in_the_largest_unit_of_which_it_has_two(seconds, expected):
    assert age_in_words(seconds) == expected


@pytest.mark.parametrize(
    ("receipt", "expected"),
    [
        (Receipt("/w"), ["/w is healthy"]),
        (Receipt("/w", "b", notes=["n"]), ["/w is healthy (b)", "  Note:      n"]),
        (
            Receipt("/w", wrong=["one", "two"], restored=["it"]),
            ["Recovered /w", "  Was wrong: one", "             two", "  Came back: it"],
        ),
    ],
)
def test_a_receipts_lines(receipt, expected):
    assert receipt.lines() == expected


def test_only_the_json_lists_every_loss():
    receipt = Receipt("/w")
    receipt.add_left_out({f"file-{number}": "too large" for number in range(23)})
    assert receipt.lines()[-2:] == [f"{'':13}file-19: too large", f"{'':13}and 3 more, which --json lists"]
    assert receipt.as_json()["not_restored"][22] == {"what": "file-22", "why": "too large"}
