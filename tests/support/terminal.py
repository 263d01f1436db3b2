"""A program in a real pseudo-terminal, and the screen that a person would see."""

import re
import time

import pexpect
import pyte

_DIM, _ITALIC, _NORMAL_WEIGHT, _NOT_ITALIC = 2, 3, 22, 23
_COLOURS_WITH_ARGUMENTS = (38, 48)


class _Screen(pyte.Screen):
    def select_graphic_rendition(self, *codes, **options):
        """pyte has no dim text, so it is kept as italics, which loopctl never prints."""
        if not set(codes) & set(_COLOURS_WITH_ARGUMENTS):
            codes = [_ITALIC if code == _DIM else code for code in codes]
            codes += [_NOT_ITALIC] * (_NORMAL_WEIGHT in codes)
        super().select_graphic_rendition(*codes, **options)


class Terminal:
    """Use it in a `with`, which ends the program."""

    def __init__(self, argv, *, env, cwd=None, columns=80, rows=24):
        program, *arguments = map(str, argv)
        env = {name: value for name, value in env.items() if name not in ("COLUMNS", "LINES")}
        self.screen = _Screen(columns, rows)
        self._stream = pyte.ByteStream(self.screen)
        self.written = b""
        """All that the program wrote, with its escape codes."""
        self.process = pexpect.spawn(
            program, arguments, cwd=cwd, env={"TERM": "xterm"} | env, dimensions=(rows, columns)
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.close(force=True)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def read(self, seconds=0.1):
        """Take in what comes within that time, and return whether more may come."""
        try:
            data = self.process.read_nonblocking(2**16, seconds)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False
        self.written += data
        self._stream.feed(data)
        return True

    def follow(self, seconds):
        """Read for that long, or until the program has ended."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and self.read():
            pass

    def wait_for(self, pattern, timeout=90):
        """Read until the regular expression matches the screen. `^` and `$` match at each line."""
        deadline = time.monotonic() + timeout
        while not (found := re.search(pattern, self.text, re.MULTILINE)):
            assert self.read() and time.monotonic() < deadline, f"{pattern!r} never showed on:\n{self.text}"
        return found

    def type(self, text):
        for keys in (text, "\r"):
            self.follow(0.7)  # Faster typing counts as a paste.
            self.process.send(keys)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        self.process.setwinsize(rows, columns)

    def exit_code(self):
        self.follow(90)
        assert self.process.eof(), f"It has not ended:\n{self.text}"
        self.process.close()
        return self.process.exitstatus
