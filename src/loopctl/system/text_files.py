"""Read text files in any Unicode encoding and with any line ends, and write them back the way they came."""

import codecs
import os
import stat

from loopctl.errors import BadFileError

MAX_BYTES = 64 * 2**20
_BYTE_ORDER_MARK = "\ufeff"


class TextFile:
    """A file's content. `text` has \\n line ends; `raw` keeps the file's own, for editors that change single lines."""

    def __init__(self, path: str, data: bytes = b"") -> None:
        # Hooks import this module on every run but seldom decode, and json's import would cost them 10 ms.
        from json import detect_encoding

        self.path = path
        self._encoding = detect_encoding(data)
        self._byte_order = "le" if data.startswith(codecs.BOM_LE) else "be"
        try:
            self.raw = data.decode(self._encoding)
        except UnicodeDecodeError as error:
            problem = f"is not valid {error.encoding.upper()} text"
            raise BadFileError(path, problem, line=_line_of(error), hint="Save it as UTF-8.") from None
        self.newline = _commonest_newline(self.raw)
        self.text = self.raw.replace("\r\n", "\n").replace(self.newline, "\n")

    def encode(self, text: str) -> bytes:
        """Turn text with \\n line ends into bytes with this file's encoding and line ends."""
        return self.encode_raw(text.replace("\n", self.newline))

    def encode_raw(self, raw: str) -> bytes:
        """Turn text into bytes with this file's encoding, and leave its line ends as they are."""
        if self._encoding in ("utf-16", "utf-32"):
            # These two codecs read either byte order, but would write the machine's.
            return f"{_BYTE_ORDER_MARK}{raw}".encode(f"{self._encoding}-{self._byte_order}", "backslashreplace")
        return raw.encode(self._encoding, "backslashreplace")


def read_text(path: str) -> TextFile:
    """Read and decode a file. Raises FileNotFoundError if it is absent, and BadFileError for any other trouble."""
    return TextFile(path, read_undecoded(path))


def read_undecoded(path: str) -> bytes:
    """Read a text file's bytes, with the limits and errors of `read_text`."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise BadFileError(path, "is not a regular file", hint="Move it away.")
        if status.st_size > MAX_BYTES:
            raise BadFileError(path, f"is larger than the limit of {MAX_BYTES >> 20} MiB", hint="Shorten or split it.")
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        raise
    except OSError as error:
        raise BadFileError(path, f"can't be read: {error.strerror}", hint="Check its permissions.") from None


def _line_of(error: UnicodeDecodeError) -> int:
    text_before = error.object[: error.start].decode(error.encoding)
    return text_before.count("\n") + 1


def _commonest_newline(raw: str) -> str:
    if "\r" in raw and "\n" not in raw:
        return "\r"
    if raw.count("\r\n") * 2 > raw.count("\n"):
        return "\r\n"
    return "\n"
