import pytest

from loopctl.checkpoints.save.mass_deletion import Tally, is_mass_deletion


def names(folder, count):
    return [f"{folder}/{number}" for number in range(count)]


def tally(*, present=(), deleted=(), files=1000):
    return Tally(present=list(present), deleted=list(deleted), files=files)


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        pytest.param(tally(), tally(deleted=names("a", 25)), True, id="25 tracked files"),
        pytest.param(tally(), tally(deleted=names("a", 24)), False, id="24 tracked files"),
        pytest.param(tally(present=names("a", 25)), tally(), True, id="25 new files"),
        pytest.param(tally(files=10), tally(deleted=names("a", 5)), True, id="half of a small project"),
        pytest.param(tally(files=2), tally(deleted=names("a", 2)), False, id="all of a tiny project"),
        pytest.param(tally(deleted=names("a", 25)), tally(deleted=names("a", 26)), False, id="deleted earlier"),
        pytest.param(tally(), tally(deleted=names("a", 25), present=names("b", 25)), False, id="moved"),
    ],
)
def test_what_counts_as_a_mass_deletion(tmp_path, before, now, expected):
    assert is_mass_deletion(str(tmp_path), before, now) == expected
