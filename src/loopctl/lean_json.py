"""JSON for the hooks' hot path: the json module's own C core, without the 9 ms that importing `re` adds to it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_WHITE_SPACE = " \t\n\r"


class _Decoding:
    strict = True
    object_hook = object_pairs_hook = None
    parse_int = int
    parse_float = parse_constant = float


def loads(document: str | bytes) -> Any:
    """As `json.loads`, which still gets whatever is not plain and valid, and so raises the errors."""
    try:
        from _json import make_scanner

        text = (document if isinstance(document, str) else document.decode()).strip(_WHITE_SPACE)
        value, end = make_scanner(_Decoding)(text, 0)  # type: ignore[arg-type]
        if end == len(text):
            return value
    except Exception:
        pass
    import json

    return json.loads(document)


def dumps(value: object, *, sort_keys: bool = False) -> str:
    """As `json.dumps`."""
    try:
        from _json import encode_basestring_ascii, make_encoder

        encode = make_encoder({}, _refuse, encode_basestring_ascii, None, ": ", ", ", sort_keys, False, True)
        return "".join(encode(value, 0))
    except (ImportError, TypeError):
        import json

        return json.dumps(value, sort_keys=sort_keys)


def _refuse(value: object) -> None:
    raise TypeError
