"""Where a resume found a loop, and where it goes on."""

from collections.abc import Mapping
from typing import NamedTuple


class Position(NamedTuple):
    lines: tuple[str, ...]
    facts: Mapping[str, object]
