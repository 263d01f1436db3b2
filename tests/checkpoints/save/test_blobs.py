import pytest

from loopctl.checkpoints.save.blobs import is_kept_as_is


@pytest.mark.parametrize(
    ("content", "attributes", "expected"),
    [
        (b"unix\n", {}, True),
        (b"unix\n", {"text": "set", "eol": "crlf"}, True),
        (b"unix\n", {"filter": "lfs"}, False),
        (b"unix\n", {"ident": "set"}, False),
        (b"dos\r\n", {}, False),
        (b"\0\r\n", {}, True),
        (b"\0\r\n", {"text": "auto", "eol": "crlf"}, True),
        (b"\0\r\n", {"text": "set"}, False),
    ],
)
def test_what_git_never_converts(content, attributes, expected):
    assert is_kept_as_is(content, attributes) == expected
