import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopctl import lean_json

TEXT = st.text(st.characters())
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


@given(VALUES, st.booleans(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_it_agrees_with_json(value, sort_keys, encoding):
    text = json.dumps(value, sort_keys=sort_keys)
    assert lean_json.dumps(value, sort_keys=sort_keys) == text
    assert lean_json.loads(f" {text}\n".encode(encoding)) == json.loads(text)


@pytest.mark.parametrize("document", [b"", b"{", b"{} x", b'"\n"', b'"\xff"', b"[1,]"])
def test_bad_input_raises_as_json_does(document):
    with pytest.raises(ValueError):
        lean_json.loads(document)


def test_saving_imports_nothing_slow(box):
    script = (
        "import sys; sys.path.append(sys.argv[1]); from loopctl import lean_json;"
        "import loopctl.checkpoints.save.write_commit;"
        "import loopctl.checkpoints.save.save; lean_json.loads(lean_json.dumps({'a': [1.5]}));"
        "print(*{'typing', 'dataclasses', 'subprocess', 'pathlib', 'hashlib', 'tempfile'} & sys.modules.keys())"
    )
    source = lean_json.__file__.rpartition("/loopctl/")[0]
    assert box.run(sys.executable, "-I", "-S", "-c", script, source).stdout == "\n"
