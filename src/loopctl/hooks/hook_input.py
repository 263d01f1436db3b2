"""Read the JSON object that an agent writes to a hook, in bounded time and memory."""

from __future__ import annotations

import os
import select
import time

import ujson

from loopctl.errors import LoopctlError

TYPE_CHECKING = False  # Importing typing would slow every hook.
if TYPE_CHECKING:
    from typing import Any

_MAX_BYTES = 16 * 2**20
_MAX_SECONDS = 2.0
_PAUSE_SECONDS = 0.05


def read_hook_input() -> dict[str, Any]:
    data, size = bytearray(), 0
    deadline = time.monotonic() + _MAX_SECONDS
    while time.monotonic() < deadline:
        if select.select([0], [], [], _PAUSE_SECONDS)[0]:
            if not (chunk := os.read(0, 1 << 20)):
                break
            size += len(chunk)
            # The rest is still read, or the agent would see a broken pipe.
            data += chunk if size <= _MAX_BYTES else b""
        elif data.rstrip().endswith(b"}") and _parse(data) is not None:
            break  # The writer is done, though it keeps the pipe open.
    if size > _MAX_BYTES:
        raise LoopctlError(f"its input was larger than {_MAX_BYTES >> 20} MiB")
    if (payload := _parse(data)) is None:
        raise LoopctlError("its input was not a JSON object" if data.strip() else "it got no input")
    return payload


def _parse(data: bytearray) -> dict[str, Any] | None:
    try:
        value = ujson.loads(data.decode("utf-8-sig" if data[:1] == b"\xef" else "utf-8", "replace"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
