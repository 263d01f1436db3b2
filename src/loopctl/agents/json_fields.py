"""Read the JSON that agents write. A field that is absent or of the wrong type reads as empty."""

import ujson


def parse(data: bytes | str) -> object:
    try:
        return ujson.loads(data.decode(errors="replace") if isinstance(data, bytes) else data)
    except (ValueError, RecursionError):
        return None


def value(source: object, *path: str) -> object:
    for key in path:
        source = source.get(key) if isinstance(source, dict) else None
    return source


def text(source: object, *path: str) -> str:
    found = value(source, *path)
    return found if isinstance(found, str) else ""


def number(source: object, *path: str) -> float:
    found = value(source, *path)
    return found if isinstance(found, int | float) and 0 < found < 1e15 else 0


def total(source: object, *keys: str) -> int:
    return sum(int(number(source, key)) for key in keys)


def items(source: object, *path: str) -> list[object]:
    found = value(source, *path)
    return found if isinstance(found, list) else []


def table(source: object, *path: str) -> dict[str, object]:
    found = value(source, *path)
    return found if isinstance(found, dict) else {}
