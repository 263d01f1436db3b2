"""Read the JSON object that an agent writes to a hook, in bounded time and memory."""

import os
import select
import time

from loopctl.agents.json_fields import parse
from loopctl.errors import LoopctlError

_STDIN = 0
_MIB = 2**20
_MAX_BYTES = 16 * _MIB
_MAX_SECONDS = 2.0
_PAUSE_SECONDS = 0.05
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def read_hook_input() -> dict[str, object]:
    data = _read_stdin()
    if not data.strip():
        raise LoopctlError("it got no input")
    sent = _parse_object(data)
    if sent is None:
        raise LoopctlError("its input was not a JSON object")
    return sent


def _read_stdin() -> bytearray:
    data = bytearray()
    size = 0
    deadline = time.monotonic() + _MAX_SECONDS
    while time.monotonic() < deadline:
        readable, _, _ = select.select([_STDIN], [], [], _PAUSE_SECONDS)
        if not readable:
            if _is_whole_object(data):
                break  # The writer is done, though it keeps the pipe open.
            continue
        chunk = os.read(_STDIN, _MIB)
        if not chunk:
            break
        size += len(chunk)
        # Past the limit the rest is read and dropped, or the agent would see a broken pipe.
        if size <= _MAX_BYTES:
            data += chunk
    if size > _MAX_BYTES:
        raise LoopctlError(f"its input was larger than {_MAX_BYTES // _MIB} MiB")
    return data


def _is_whole_object(data: bytearray) -> bool:
    return data.rstrip().endswith(b"}") and _parse_object(data) is not None


def _parse_object(data: bytearray) -> dict[str, object] | None:
    parsed = parse(data.removeprefix(_BYTE_ORDER_MARK).decode(errors="replace"))
    return parsed if isinstance(parsed, dict) else None
