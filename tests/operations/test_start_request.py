"""How `start` understands its arguments."""

import pytest

from loopctl.errors import UsageError
from loopctl.operations.start_request import check_name


@pytest.mark.parametrize("name", ["a b", "-a", "a/b", "a..b", "a.lock", "x" * 65])
def test_a_name_must_suit_a_file_and_a_branch(name):
    with pytest.raises(UsageError):
        check_name(name)
