import json
import sys

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from loopctl.system.versioned_json import DamagedRecordError, NewerFormatError, read_cache, read_record, to_json
from tests.support.tools import PROJECT

TEXT = st.text(st.characters())
ALL_BUT_FLOATS = st.none() | st.booleans() | st.integers() | TEXT


def values_of(leaves):
    return st.recursive(
        leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3), max_leaves=8
    )


@given(values_of(ALL_BUT_FLOATS), st.booleans())
@example({'src/é "\n\x7f\udc80😀.py': ["100644 abc", 3, True, None], "a": {}}, True)
def test_it_spells_as_json_does(value, sort_keys):
    assert to_json(value, sort_keys=sort_keys) == json.dumps(value, sort_keys=sort_keys)


@given(values_of(ALL_BUT_FLOATS | st.floats(allow_nan=False)), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_it_reads_and_writes_the_same_values_as_json(tmp_path, value, encoding):
    text = json.dumps({"version": 1, "value": value})
    (tmp_path / "file.json").write_bytes(f" {text}\n".encode(encoding))
    assert read_record(str(tmp_path / "file.json")) == {"value": json.loads(text)["value"]}
    assert json.loads(to_json(value)) == json.loads(text)["value"]


@pytest.mark.parametrize("content", [b"", b"{", b"{} x", b'"\n"', b'"\xff"', b"[1,]", b"{}", b"\0" * 9, b"[" * 9999])
def test_a_damaged_record_is_an_error_and_a_damaged_cache_is_empty(tmp_path, content):
    (tmp_path / "file.json").write_bytes(content)
    with pytest.raises(DamagedRecordError):
        read_record(str(tmp_path / "file.json"))
    assert read_cache(str(tmp_path / "file.json")) == {}


@pytest.mark.parametrize("read", [read_record, read_cache])
def test_an_absent_file_is_empty_and_a_newer_one_refused(tmp_path, read):
    assert read(str(tmp_path / "file.json")) == {}
    (tmp_path / "file.json").write_text('{"version": 99}')
    with pytest.raises(NewerFormatError):
        read(str(tmp_path / "file.json"))


def test_saving_imports_nothing_slow(box):
    script = (
        "import sys; sys.path += sys.argv[1:]; import loopctl.checkpoints.save.write_commit;"
        "import loopctl.checkpoints.save.save, loopctl.checkpoints.save.new_checkpoint;"
        "print(*{'typing', 'dataclasses', 'subprocess', 'pathlib', 'hashlib', 'tempfile'} & sys.modules.keys())"
    )
    libraries = [folder for folder in sys.path if folder.endswith("site-packages")]
    assert box.run(sys.executable, "-I", "-S", "-c", script, PROJECT / "src", *libraries).stdout == "\n"
