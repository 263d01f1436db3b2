import pytest

from loopctl.cli.run_flags import limits, parse_duration
from loopctl.errors import UsageError


@pytest.mark.parametrize(("text", "seconds"), [("45s", 45), ("90", 5400), ("1H 30m", 5400), ("0.5d", 43200)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", [" ", "-1m", "1h30", "soon", "1.m"])
def test_what_is_no_duration(text):
    with pytest.raises(UsageError):
        parse_duration(text)


def test_a_limit_of_nothing_is_still_a_limit():
    assert limits(None, "0", None, 0.0) == {"duration": 0, "cost": 0}
