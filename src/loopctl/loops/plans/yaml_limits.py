"""Refuse YAML that is small as text but would take great time or memory, before anything is built from it."""

from dataclasses import dataclass

import yaml

_MAX_DEPTH = 20
_MAX_EVENTS = 150_000
_MAX_REPEATED_SIZE = 2**20
_SIZE_OF_A_NODE = 20
"""A node counts as this many characters beside its text, so that empty ones count too."""


class TooLargeError(Exception):
    pass


@dataclass
class _Collection:
    anchor: str | None
    size_before: int


def check_size(text: str) -> None:
    """Bound the depth, the number of values, and how much aliases repeat. Raises the parser's own errors too."""
    size = 0
    repeated = 0
    sizes_by_anchor: dict[str | None, int] = {}
    open_collections: list[_Collection] = []
    for count, event in enumerate(yaml.parse(text, yaml.BaseLoader)):
        match event:
            case yaml.ScalarEvent():
                sizes_by_anchor[event.anchor] = _SIZE_OF_A_NODE + len(event.value)
                size += sizes_by_anchor[event.anchor]
            case yaml.CollectionStartEvent():
                open_collections.append(_Collection(event.anchor, size))
                size += _SIZE_OF_A_NODE
            case yaml.CollectionEndEvent():
                ended = open_collections.pop()
                sizes_by_anchor[ended.anchor] = size - ended.size_before
            case yaml.AliasEvent():
                size += sizes_by_anchor.get(event.anchor, 0)
                repeated += sizes_by_anchor.get(event.anchor, 0)
        if count > _MAX_EVENTS:
            raise TooLargeError("has more keys and values than the limit")
        if len(open_collections) > _MAX_DEPTH:
            raise TooLargeError("is nested too deeply")
        if repeated > _MAX_REPEATED_SIZE:
            raise TooLargeError(f"expands by more than the limit of {_MAX_REPEATED_SIZE >> 20} MiB through its aliases")
