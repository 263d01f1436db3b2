"""Failures and reset times in errors that come as prose."""

from datetime import datetime

import pytest

from loopctl.agents.failure import Failure
from loopctl.agents.shared.error_text import failure_in, reset_time_in

NOW = datetime(2026, 3, 4, 9, 30, 15)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("or try again at 3:05 PM.", datetime(2026, 3, 4, 15, 6)),
        ("Try again at Mar 5th, 2026 12:01 AM.", datetime(2026, 3, 5, 0, 2)),
        ("try again in 1 day 2 hours 5 minutes.", datetime(2026, 3, 5, 11, 35, 15)),
        ("Please try again in 6m0s.", datetime(2026, 3, 4, 9, 36, 15)),
        ("Your quota will reset after 1h2m3s.", datetime(2026, 3, 4, 10, 32, 18)),
        ("Please retry in 500ms.", datetime(2026, 3, 4, 9, 30, 15, 500_000)),
        ("try again at Feb 31st, 2026 1:00 AM", None),
        ("try again later", None),
    ],
)
def test_reset_times_in_prose(message, expected):
    assert reset_time_in(message, NOW.timestamp()) == (expected and expected.timestamp())


def test_a_rate_limit_that_mentions_billing_is_no_account_failure():
    assert failure_in("Rate limit reached. Please try again in 20s. Visit /account/billing.") is Failure.USAGE_LIMIT
    assert failure_in("Invalid prompt: it was flagged.") is Failure.FAILED_TURN
