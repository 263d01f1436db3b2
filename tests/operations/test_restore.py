import pytest

from loopctl.operations.restore import Request, after_interruption

UNFINISHED = Request("interrupted", ["a"])


@pytest.mark.parametrize(
    ("named", "paths", "afterwards"),
    [
        (None, [], []),
        (None, ["a"], []),
        ("interrupted", ["a"], []),
        (None, ["b"], [Request("interrupted", ["b"])]),
        ("another", ["a"], [Request("another", ["a"])]),
    ],
)
def test_an_interrupted_restore_is_finished_first_and_only_once(named, paths, afterwards):
    assert after_interruption(UNFINISHED, named, paths) == [UNFINISHED, *afterwards]
