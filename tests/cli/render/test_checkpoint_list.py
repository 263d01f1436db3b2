import pytest

from loopctl.cli.render.checkpoint_parts import shortened


@pytest.mark.parametrize(
    ("message", "shown"),
    [("", ""), (" note\n", "note"), ("first\nsecond", "first..."), ("x" * 60, "x" * 60), ("x" * 61, "x" * 60 + "...")],
)
def test_a_note_is_cut_to_one_short_line(message, shown):
    assert shortened(message) == shown
