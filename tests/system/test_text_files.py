import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopctl.errors import BadFileError
from loopctl.system.text_files import TextFile, read_text
from tests.support.hooks import count_python_starts, fire, loopctl
from tests.support.sandbox import write_files

MARKED = [("\ufeff", encoding) for encoding in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")]
UNMARKED = [("", encoding) for _, encoding in MARKED]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("mark", "encoding"), MARKED + UNMARKED)
@pytest.mark.parametrize("text", ["a", "\n", "a\n", "aĀ\n", "name: é 日本 😀\nsecond\n"])
def test_a_file_reads_and_is_written_back_the_way_it_came(mark, encoding, newline, text):
    data = (mark + text.replace("\n", newline)).encode(encoding)
    file = TextFile("file", data)
    assert file.text == text
    assert file.encode(file.text) == data
    assert file.encode_raw(file.raw + "é") == data + "é".encode(encoding)


@given(st.sampled_from(MARKED), st.text(st.characters(codec="utf-8", min_codepoint=1)))
def test_with_a_mark_any_text_comes_back_byte_for_byte(marked, raw):
    mark, encoding = marked
    data = (mark + raw).encode(encoding)
    file = TextFile("file", data)
    assert (file.raw, file.encode_raw(raw)) == (raw, data)


@pytest.mark.parametrize(
    ("raw", "newline"),
    [("", "\n"), ("a\rb", "\r"), ("a\rb\n", "\n"), ("a\r\nb\n", "\n"), ("a\r\nb\r\nc\n", "\r\n")],
)
def test_new_lines_end_as_most_of_the_files_lines_do(raw, newline):
    assert TextFile("file", raw.encode()).newline == newline


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("a\nb\ncafé\n".encode("cp1252"), "file:3: is not valid UTF-8 text"),
        (b"\xef\xbb\xbfa\n\n\xff", "file:3: is not valid UTF-8 text"),
        ("\ufeffĊ\nb".encode("utf-16-le")[:-1], "file:2: is not valid UTF-16-LE text"),
        ("\ufeffa\n\ud800b".encode("utf-16-be", "surrogatepass"), "file:2: is not valid UTF-16-BE text"),
        ("\ufeffa\nb".encode("utf-32-be")[:-1], "file:2: is not valid UTF-32-BE text"),
    ],
)
def test_undecodable_bytes_are_an_error_with_their_line_and_never_a_guess(data, message):
    with pytest.raises(BadFileError) as refusal:
        TextFile("file", data)
    assert refusal.value.message == message


def test_an_absent_file_differs_from_one_that_cant_be_read(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_text(str(tmp_path / "absent"))
    with pytest.raises(BadFileError, match="is not a regular file"):
        read_text(str(tmp_path))


def test_a_hook_decodes_its_settings_only_when_they_have_changed(box):
    loopctl(box, "install-hooks")
    count_python_starts(box)
    python = box.root / "counting-python"
    python.write_text(python.read_text().replace('"$@"', '-X importtime "$@"'))

    def imports_json():
        return any(line.endswith(" json") for line in fire(box, "stop").stderr.splitlines())

    for days in (7, 8):
        write_files(box.repo, {".git/loopctl/config.toml": f"keep_days = {days}\n".encode("utf-16")})
        assert [imports_json(), imports_json()] == [True, False]
