import pytest

from loopctl.agents.failure import Failure, failure_for_status


@pytest.mark.parametrize(
    ("statuses", "failure"),
    [
        ((0, 200, 400, 600), None),
        ((429,), Failure.BUSY),
        ((401, 402, 403), Failure.ACCOUNT),
        ((413,), Failure.CONTEXT),
        ((404,), Failure.REFUSED),
        ((408, 499, 500, 529, 599), Failure.SERVER),
    ],
)
def test_what_an_http_status_means(statuses, failure):
    assert {failure_for_status(status) for status in statuses} == {failure}
