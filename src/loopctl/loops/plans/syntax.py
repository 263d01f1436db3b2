"""Parsing a plan file as TOML, YAML or Markdown, before anything is known of its family."""

import os
import re
from dataclasses import dataclass
from typing import Any

from loopctl.config import parse_toml
from loopctl.errors import BadFileError
from loopctl.loops.json_text import parse_json
from loopctl.loops.untrusted_values import first_line
from loopctl.system.text_files import TextFile, read_text

SUFFIXES = (".toml", ".yaml", ".yml", ".md", ".markdown", ".json", ".jsonl")

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?P<keys>.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)


@dataclass(frozen=True)
class DataFile:
    """A file of keys, lists and values."""

    path: str
    data: object


@dataclass(frozen=True)
class MarkdownFile:
    path: str
    front_matter: dict[str, Any]
    body: str


def bad_plan(path: str, problem: str, *, line: int | None = None, otherwise: str = "") -> BadFileError:
    """Make the error for a fault in a plan. `otherwise` names a way out besides correcting it."""
    hint = f"Correct the plan, then run `loopctl start` again. {otherwise}".strip()
    return BadFileError(path, problem, line=line, hint=hint)


def no_such_plan(path: str) -> BadFileError:
    return BadFileError(path, "there is no such plan file", hint="Check the name, or give a prompt.")


def read_named_file(path: str) -> TextFile:
    try:
        return read_text(path)
    except FileNotFoundError:
        raise no_such_plan(path) from None


def parse_plan_file(file: TextFile) -> DataFile | MarkdownFile:
    path = file.path
    _, suffix = os.path.splitext(path)
    match suffix.lower():
        case ".json":
            return DataFile(path, parse_json(path, file.text))
        case ".toml":
            return DataFile(path, parse_toml(file))
        case ".yaml" | ".yml":
            return DataFile(path, _parse_yaml(path, file.text))
        case _:
            return _parse_markdown(path, file.text)


def _parse_markdown(path: str, text: str) -> MarkdownFile:
    front_matter = _FRONT_MATTER.match(text)
    if not front_matter:
        return MarkdownFile(path, {}, text)
    # An empty line stands for the opening fence, so that an error names the right line.
    keys = _parse_yaml(path, f"\n{front_matter['keys']}")
    if not isinstance(keys, dict):
        raise bad_plan(path, "its front matter must be a set of keys and values", line=1)
    return MarkdownFile(path, keys, text[front_matter.end() :])


def _parse_yaml(path: str, text: str) -> object:
    # Most plans hold no YAML, and its import is slow.
    import yaml

    from loopctl.loops.plans.yaml_limits import TooLargeError, check_size

    class Loader(yaml.BaseLoader):
        """Every scalar stays text, so a task called `no` or `1.10` keeps its name, and no key hides another."""

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            mapping = super().construct_mapping(node, deep)
            seen = set()
            for key, _ in node.value:
                if key.value in seen:
                    raise bad_plan(path, f"`{key.value}` is given twice", line=key.start_mark.line + 1)
                seen.add(key.value)
            return mapping

    try:
        check_size(text)
        return yaml.load(text, Loader)
    except TooLargeError as error:
        raise bad_plan(path, str(error)) from None
    except yaml.MarkedYAMLError as error:
        problem = error.problem or first_line(str(error))
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise bad_plan(path, f"is not valid YAML: {problem}", line=line) from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise bad_plan(path, f"is not valid YAML: {first_line(str(error))}") from None
