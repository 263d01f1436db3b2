import pytest

from loopctl.system import printable


@pytest.mark.parametrize(
    ("text", "as_line", "as_block"),
    [
        ("plain é", "plain é", "plain é"),
        ("a\r\n\tb", r"a\r\n\tb", "a\n\tb"),
        ("\x1b[2J\x9b", r"\x1b[2J\x9b", r"\x1b[2J\x9b"),
        ("\u202eevil", r"\u202eevil", r"\u202eevil"),
        ("name\udcff", r"name\udcff", r"name\udcff"),
    ],
)
def test_escapes_are_shown(text, as_line, as_block):
    assert (printable.line(text), printable.block(text)) == (as_line, as_block)


@pytest.mark.parametrize(("word", "typed"), [("a/é.txt", "a/é.txt"), ("", "''"), ("a b", "'a b'"), ("'", r"''\'''")])
def test_an_argument_is_quoted_only_where_a_shell_needs_that(word, typed):
    assert printable.argument(word) == typed
