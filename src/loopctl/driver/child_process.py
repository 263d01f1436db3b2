"""Running one program to its end, with its output streamed in bounded memory."""

import os
import selectors
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from loopctl.errors import LoopctlError
from loopctl.git.program import clean_environment
from loopctl.system.process_identity import identify
from loopctl.system.process_tree import RUN_MARK, end_processes

_MAX_LINE = 8 * 2**20
_TAIL = 8000
_TICK_SECONDS = 0.2
_DRAIN_SECONDS = 1.0


@dataclass(frozen=True)
class Exit:
    code: int
    stderr: str
    """The tail."""
    aborted: str = ""


def run_child(
    argv: Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    *,
    stdin: str = "",
    on_start: Callable[[str], None] = lambda identity: None,
    on_line: Callable[[bytes], None] = lambda line: None,
    abort: Callable[[float], str],
) -> Exit:
    """`abort` is asked several times a second, with the seconds of silence; a reason ends the whole process tree."""
    # A file, unlike a pipe, can't block on a program that never reads it.
    with tempfile.TemporaryFile() as prompt:
        prompt.write(stdin.encode("utf-8", "backslashreplace"))
        prompt.seek(0)
        process = start(argv, cwd, env, stdin=prompt.fileno(), output=subprocess.PIPE)
    identity = identify(process.pid)
    with process:
        try:
            on_start(identity)
            stderr, aborted = _stream(process, on_line, abort)
        except BaseException:
            end_processes(env.get(RUN_MARK, ""), identity)
            raise
        if aborted or process.returncode < 0:
            end_processes(env.get(RUN_MARK, ""), identity)
        return Exit(process.wait(), stderr.decode(errors="replace"), aborted)


def start(
    argv: Sequence[str], cwd: str, env: Mapping[str, str], *, stdin: int | None = None, output: int | None = None
) -> subprocess.Popen[bytes]:
    """Without `stdin` it shares our terminal. With it, it gets its own session, so that Ctrl-C reaches us alone."""
    environment = clean_environment() | {"PWD": cwd} | {name: text.replace("\0", "") for name, text in env.items()}
    try:
        return subprocess.Popen(
            argv,
            cwd=cwd,
            env=environment,
            stdin=stdin,
            stdout=output,
            stderr=output,
            start_new_session=stdin is not None,
        )
    except OSError as error:
        raise LoopctlError(f"Can't start {argv[0]}: {error.strerror}", "Mend that, then `loopctl resume`.") from None


def _stream(
    process: subprocess.Popen[bytes], on_line: Callable[[bytes], None], abort: Callable[[float], str]
) -> tuple[bytes, str]:
    assert process.stdout and process.stderr
    partial, stderr, aborted = bytearray(), b"", ""
    heard = asked = time.monotonic()
    give_up = None
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        selector.register(process.stderr, selectors.EVENT_READ)
        while not aborted:
            # A background process may hold the pipes open, so the child's own end decides.
            if give_up is None and process.poll() is not None:
                give_up = time.monotonic() + _DRAIN_SECONDS
            ready = selector.select(0 if give_up else _TICK_SECONDS if selector.get_map() else 0.005)
            for key, _ in ready:
                heard = time.monotonic()
                if not (chunk := os.read(key.fd, 1 << 20)):
                    selector.unregister(key.fileobj)
                elif key.fileobj is process.stderr:
                    stderr = (stderr + chunk)[-_TAIL:]
                else:
                    _split_lines(partial, chunk, on_line)
            now = time.monotonic()
            if give_up and (not ready or now > give_up):
                break
            if not give_up and now - asked >= _TICK_SECONDS:
                asked, aborted = now, abort(now - heard)
    if partial:
        on_line(bytes(partial))
    return stderr, aborted


def _split_lines(partial: bytearray, chunk: bytes, on_line: Callable[[bytes], None]) -> None:
    *lines, rest = chunk.split(b"\n")
    for line in lines:
        on_line(bytes(partial) + line + b"\n")
        partial.clear()
    partial += rest
    if len(partial) >= _MAX_LINE:
        on_line(bytes(partial))
        partial.clear()
