"""Values as they are typed for `loopctl config`."""

import pytest

from loopctl.errors import UsageError
from loopctl.operations.settings import parse_value


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("agent", "codex", "codex"),
        ("codex_args", "--model 'a b'", ("--model", "a b")),
        ("always_save", '["a b", "c"]', ("a b", "c")),
        ("always_save", "", ()),
        ("notify", "[ -t 1 ] && echo", "[ -t 1 ] && echo"),
        ("auto_recover", "off", False),
    ],
)
def test_a_typed_value_is_read_as_its_keys_type(key, text, value):
    assert parse_value(key, text) == value


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("agent", "other"),
        ("always_save", "[1]"),
        ("always_save", "[open"),
        ("always_save", "'open"),
        ("setup", "\udcff"),
    ],
)
def test_a_bad_value_is_a_usage_error(key, text):
    with pytest.raises(UsageError):
        parse_value(key, text)
