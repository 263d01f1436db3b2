import re
import shutil

import pytest

from tests.support.loops import (
    add_phases,
    add_ralph,
    add_session,
    on_terminal,
    phases_worktree,
)


@pytest.mark.parametrize(("columns", "colour"), [(80, True), (160, False)])
def test_the_table_fits_the_terminal(box, columns, colour):
    add_session(box, status="blocked", finalMessage="The staging database refuses the password in the secrets file")
    add_phases(box)
    add_ralph(box.repo)
    shutil.rmtree(phases_worktree(box))
    screen = on_terminal(box, "status", columns=columns, env={} if colour else {"NO_COLOR": "1"}).read()
    lines = re.sub("\x1b\\[\\d+m", "", screen).splitlines()
    assert ("\x1b" in screen) == colour
    assert max(map(len, lines)) <= columns
    assert ("NEXT" in lines[0]) == (columns == 160)
    assert all(text in screen for text in ("needs you", "loopctl resume ralph", "is damaged", "loopctl recover"))
