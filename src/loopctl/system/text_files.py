"""Text files as people save them: read in any Unicode encoding, and written back the way they came."""

import codecs
import os
import stat

from loopctl.errors import BadFileError

MAX_BYTES = 64 * 2**20

# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class TextFile:
    """`text` has \\n line ends; `raw` keeps the file's own, for editors that change single lines."""

    def __init__(self, path: str, data: bytes = b"") -> None:
        self.path = path
        self._mark, self._encoding = _detect(data)
        body = data[len(self._mark) :]
        try:
            self.raw = body.decode(self._encoding)
        except UnicodeDecodeError as error:
            raise BadFileError(
                path,
                f"is not valid {self._encoding.upper()} text",
                line=body.count(b"\n", 0, error.start) + 1,
                hint="Save it as UTF-8.",
            ) from None
        self.newline = _commonest_newline(self.raw)
        self.text = self.raw.replace("\r\n", "\n").replace(self.newline, "\n")

    def encode(self, text: str) -> bytes:
        """New content with \\n line ends, in this file's encoding and line ends."""
        return self.encode_raw(text.replace("\n", self.newline))

    def encode_raw(self, raw: str) -> bytes:
        return self._mark + raw.encode(self._encoding, "backslashreplace")


def read_text(path: str) -> TextFile:
    """Raises FileNotFoundError for an absent file, and BadFileError for any other that can't be read."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise BadFileError(path, "is not a regular file", hint="Move it away.")
        if status.st_size > MAX_BYTES:
            raise BadFileError(path, f"is larger than the limit of {MAX_BYTES >> 20} MiB", hint="Shorten or split it.")
        with open(path, "rb") as file:
            return TextFile(path, file.read())
    except FileNotFoundError:
        raise
    except OSError as error:
        raise BadFileError(path, f"can't be read: {error.strerror}", hint="Check its permissions.") from None


def _detect(data: bytes) -> tuple[bytes, str]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return mark, encoding
    # Unmarked UTF-16: all these formats start with an ASCII character.
    if len(data) >= 2 and (data[0] == 0) != (data[1] == 0):
        return b"", "utf-16-be" if data[0] == 0 else "utf-16-le"
    return b"", "utf-8"


def _commonest_newline(raw: str) -> str:
    if "\n" not in raw:
        return "\r" if "\r" in raw else "\n"
    return "\r\n" if raw.count("\r\n") * 2 > raw.count("\n") else "\n"
