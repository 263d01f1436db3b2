"""Read the JSON that agents write. A field that is absent or of the wrong type reads as empty."""

import ujson

# No count, cost or time is this large. The bound also keeps out infinity and NaN.
_MAX_NUMBER = 1e15


def parse(data: bytes | str) -> object:
    """Return None for what isn't JSON."""
    if isinstance(data, bytes):
        data = data.decode(errors="replace")
    try:
        return ujson.loads(data)
    except (ValueError, RecursionError):
        return None


def value(source: object, *path: str) -> object:
    for key in path:
        if not isinstance(source, dict):
            return None
        source = source.get(key)
    return source


def text(source: object, *path: str) -> str:
    found = value(source, *path)
    return found if isinstance(found, str) else ""


def number(source: object, *path: str) -> float:
    found = value(source, *path)
    if isinstance(found, int | float) and 0 < found < _MAX_NUMBER:
        return found
    return 0


def total(source: object, *keys: str) -> int:
    """Add up several fields of one object, as whole numbers."""
    return sum(int(number(source, key)) for key in keys)


def items(source: object, *path: str) -> list[object]:
    found = value(source, *path)
    return found if isinstance(found, list) else []


def table(source: object, *path: str) -> dict[str, object]:
    found = value(source, *path)
    return found if isinstance(found, dict) else {}
