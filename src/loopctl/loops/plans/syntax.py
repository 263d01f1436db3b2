"""Parsing a plan file as JSON, JSON Lines, TOML or YAML, before anything is known of its family."""

import os
import re
from dataclasses import dataclass
from enum import Enum

from loopctl.config import parse_toml
from loopctl.loops.json_text import parse_json
from loopctl.loops.plans.faults import check_item_count, no_such_plan, too_large
from loopctl.system.text_files import TextFile, read_text


class Syntax(Enum):
    MARKDOWN = "Markdown"
    JSON = "JSON"
    JSON_LINES = "JSON Lines"
    TOML = "TOML"
    YAML = "YAML"


_SYNTAX_BY_SUFFIX = {
    ".toml": Syntax.TOML,
    ".yaml": Syntax.YAML,
    ".yml": Syntax.YAML,
    ".md": Syntax.MARKDOWN,
    ".markdown": Syntax.MARKDOWN,
    ".json": Syntax.JSON,
    ".jsonl": Syntax.JSON_LINES,
}
SUFFIXES = tuple(_SYNTAX_BY_SUFFIX)

_MAX_MEBIBYTES = {Syntax.MARKDOWN: 8, Syntax.JSON: 16, Syntax.JSON_LINES: 16, Syntax.TOML: 4, Syntax.YAML: 4}
"""The slower a parser is, the less it is given."""
_MAX_VALUES = 1_000_000
"""A value of two characters takes a hundred bytes once it is parsed."""
_START_OF_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')


@dataclass(frozen=True)
class DataFile:
    """A file of keys, lists and values."""

    path: str
    data: object


def read_named_file(path: str) -> TextFile:
    try:
        return read_text(path)
    except FileNotFoundError:
        raise no_such_plan(path) from None


def syntax_of(file: TextFile) -> Syntax:
    """Go by the suffix. A file with another one, such as `prd.json.example` or `TODO`, is JSON or Markdown."""
    _, suffix = os.path.splitext(file.path.lower())
    if suffix in _SYNTAX_BY_SUFFIX:
        return _SYNTAX_BY_SUFFIX[suffix]
    return Syntax.JSON if _START_OF_JSON.match(file.text) else Syntax.MARKDOWN


def check_size(file: TextFile, syntax: Syntax) -> None:
    limit = _MAX_MEBIBYTES[syntax]
    if len(file.text) > limit * 2**20:
        raise too_large(file.path, f"is larger than the limit of {limit} MiB for a plan in {syntax.value}")
    if syntax is not Syntax.MARKDOWN and sum(map(file.text.count, ",[{")) > _MAX_VALUES:
        raise too_large(file.path, f"has more than the limit of {_MAX_VALUES:,} commas and brackets")


def parse_data(file: TextFile, syntax: Syntax) -> DataFile:
    match syntax:
        case Syntax.TOML:
            return DataFile(file.path, parse_toml(file))
        case Syntax.YAML:
            # Most plans hold no YAML, and its import is slow.
            from loopctl.loops.plans.yaml_text import parse_yaml

            return DataFile(file.path, parse_yaml(file.path, file.text))
        case Syntax.JSON_LINES:
            return DataFile(file.path, _parse_json_lines(file))
        case _:
            return DataFile(file.path, parse_json(file.path, file.text))


def _parse_json_lines(file: TextFile) -> list[object]:
    check_item_count(file.path, file.text.count("\n"))
    lines = enumerate(file.text.split("\n"), 1)
    return [parse_json(file.path, line, first_line=number) for number, line in lines if line.strip()]
