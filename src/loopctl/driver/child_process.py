"""Start a program for a loop, and run it to its end with its output streamed in bounded memory."""

import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from loopctl.errors import LoopctlError
from loopctl.git.program import clean_environment
from loopctl.system.process_identity import RUN_MARK, identify
from loopctl.system.process_tree import end_processes

_MAX_LINE_BYTES = 8 * 2**20
_READ_BYTES = 2**20
_STDERR_BYTES_KEPT = 8000
_TICK_SECONDS = 0.2
_EXIT_POLL_SECONDS = 0.005
_DRAIN_SECONDS = 1.0


@dataclass(frozen=True)
class Exit:
    code: int
    stderr: str
    """The end of it."""
    aborted: str = ""
    """Why we ended the program, if we did so before it was finished."""
    lingered: bool = False


def run_child(
    argv: Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    *,
    stdin: str = "",
    on_start: Callable[[str], None] = lambda identity: None,
    on_line: Callable[[bytes], None],
    reason_to_abort: Callable[[float], str],
    is_finished: Callable[[], bool] = lambda: False,
) -> Exit:
    """Run a program with no terminal.

    `reason_to_abort` is asked several times a second, with the seconds of silence. A reason ends all that has the
    run's mark. `is_finished` is asked as often, and ends only this program's tree, which spares what setup started.
    """
    # A file, unlike a pipe, can't block on a program that never reads it.
    with tempfile.TemporaryFile() as prompt:
        prompt.write(stdin.encode("utf-8", "backslashreplace"))
        prompt.seek(0)
        process = _start(argv, cwd, env, stdin=prompt.fileno())
    identity = identify(process.pid)
    mark = env.get(RUN_MARK, "")
    with process, selectors.DefaultSelector() as selector:
        try:
            output = _Output(process, selector, on_line)
            on_start(identity)
            aborted = _follow(process, output, reason_to_abort, is_finished)
            was_killed = (process.poll() or 0) < 0
            lingers = not aborted and process.returncode is None
            if lingers:
                end_processes("", identity)
            output.flush()
        except BaseException:
            end_processes(mark, identity)
            raise
        if aborted or was_killed:
            end_processes(mark, identity)
        exit_code = process.wait()
        return Exit(-signal.SIGTERM if lingers else exit_code, output.stderr.decode(errors="replace"), aborted, lingers)


def start_on_terminal(argv: Sequence[str], cwd: str, env: Mapping[str, str]) -> subprocess.Popen[bytes]:
    return _start(argv, cwd, env, stdin=None)


def _start(argv: Sequence[str], cwd: str, env: Mapping[str, str], *, stdin: int | None) -> subprocess.Popen[bytes]:
    environment = {**clean_environment(), "PWD": cwd}
    for name, text in env.items():
        environment[name] = text.replace("\0", "")
    is_headless = stdin is not None
    output = subprocess.PIPE if is_headless else None
    try:
        # In a session of its own it doesn't get the Ctrl-C that is meant for us.
        return subprocess.Popen(
            argv, cwd=cwd, env=environment, stdin=stdin, stdout=output, stderr=output, start_new_session=is_headless
        )
    except OSError as error:
        raise LoopctlError(f"Can't start {argv[0]}: {error.strerror}", "Mend that, then `loopctl resume`.") from None


class _Output:
    """Reads a child's two pipes: stdout line by line, and of stderr only the end."""

    def __init__(
        self, process: subprocess.Popen[bytes], selector: selectors.BaseSelector, on_line: Callable[[bytes], None]
    ) -> None:
        assert process.stdout and process.stderr
        selector.register(process.stdout, selectors.EVENT_READ, self._take_stdout)
        selector.register(process.stderr, selectors.EVENT_READ, self._take_stderr)
        self._selector = selector
        self._on_line = on_line
        self._unfinished_line = bytearray()
        self.stderr = b""

    @property
    def is_closed(self) -> bool:
        return not self._selector.get_map()

    def read(self, timeout: float) -> bool:
        """Take what arrives within the time, and return whether anything did."""
        ready = self._selector.select(timeout)
        for pipe, _ in ready:
            if chunk := os.read(pipe.fd, _READ_BYTES):
                pipe.data(chunk)
            else:
                self._selector.unregister(pipe.fileobj)
        return bool(ready)

    def flush(self) -> None:
        if self._unfinished_line:
            self._on_line(bytes(self._unfinished_line))
            self._unfinished_line.clear()

    def _take_stdout(self, chunk: bytes) -> None:
        *line_ends, rest = chunk.split(b"\n")
        for line_end in line_ends:
            self._unfinished_line += line_end + b"\n"
            self.flush()
        self._unfinished_line += rest
        if len(self._unfinished_line) >= _MAX_LINE_BYTES:
            self.flush()

    def _take_stderr(self, chunk: bytes) -> None:
        self.stderr = (self.stderr + chunk)[-_STDERR_BYTES_KEPT:]


def _follow(
    process: subprocess.Popen[bytes],
    output: _Output,
    reason_to_abort: Callable[[float], str],
    is_finished: Callable[[], bool],
) -> str:
    """Read until the child has ended or is finished, or until there is a reason to abort, which is returned."""
    last_heard = time.monotonic()
    last_asked = last_heard
    while process.poll() is None:
        if output.read(_EXIT_POLL_SECONDS if output.is_closed else _TICK_SECONDS):
            last_heard = time.monotonic()
        now = time.monotonic()
        if now - last_asked >= _TICK_SECONDS:
            last_asked = now
            if is_finished():
                return ""
            if reason := reason_to_abort(now - last_heard):
                return reason
            last_heard += time.monotonic() - now  # The program may have been paused meanwhile, which is no silence.
    # A background process may hold the pipes open and go on writing, so we don't wait for their end.
    deadline = time.monotonic() + _DRAIN_SECONDS
    while output.read(0) and time.monotonic() <= deadline:
        pass
    return ""
