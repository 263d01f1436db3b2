"""The YAML at the top of a Markdown plan, which is either in our own keys or another tool's."""

import re
from dataclasses import dataclass

from loopctl.loops.plans.data import own_keys
from loopctl.loops.plans.faults import too_large
from loopctl.loops.plans.model import Plan
from loopctl.loops.plans.syntax import DataFile

_KEY = re.compile(r"""["']?(?P<key>\w[\w -]{0,80})["']?\s*:(?:\s|$)|\{""")
_BOX = re.compile(r"[-*+] \[.?\] ")
_MAX_SIZE = 2**18


@dataclass(frozen=True)
class FrontMatter:
    settings: Plan
    line_count: int = 0
    is_ours: bool = False


def read_front_matter(path: str, lines: list[str]) -> FrontMatter:
    end = _closing_line(lines)
    if end is None:
        return FrontMatter(Plan([]))
    # An empty line stands for the opening fence, so that an error names the right line.
    keys = _parse(path, ["" if line.strip() == "---" else line for line in lines[:end]])
    if keys is None:
        return FrontMatter(Plan([]))
    is_ours = any(map(own_keys.is_about_running, keys)) or all(map(own_keys.plan_key, keys))
    if not is_ours:
        keys = _of_use_to_us(keys)
    return FrontMatter(own_keys.read_settings(DataFile(path, keys)), end + 1, is_ours)


def _closing_line(lines: list[str]) -> int | None:
    """Find the end of the front matter. A plan may as well begin with a rule, and have another further down."""
    filled = (number for number, line in enumerate(lines) if line)
    start = next(filled, None)
    if start is None or lines[start].strip() != "---":
        return None
    end = next((number for number in filled if lines[number] == "---"), None)
    inside = [line for line in lines[start + 1 : end] if line and not line.lstrip().startswith("#")]
    if not inside or not _KEY.match(inside[0].lstrip()) or any(map(_BOX.match, inside)):
        return None
    return end


def _parse(path: str, lines: list[str]) -> dict[str, object] | None:
    """Return the keys. Other tools write much that isn't quite YAML, which is an error only if a command is lost."""
    from loopctl.loops.plans.yaml_text import NotYamlError, parse_yaml  # Its import is slow.

    text = "\n".join(lines) + "\n"
    if len(text) > _MAX_SIZE:
        raise too_large(path, f"has more front matter than the limit of {_MAX_SIZE >> 10} KiB")
    try:
        keys = parse_yaml(path, text)
    except NotYamlError:
        found = filter(None, (_KEY.match(line.lstrip()) for line in lines))
        if any(own_keys.is_about_running(key["key"] or "") for key in found):
            raise
        return None
    return keys if isinstance(keys, dict) else None


def _of_use_to_us(keys: dict[str, object]) -> dict[str, object]:
    """Keep the first text that another tool gives for each of our keys."""
    kept: dict[str, object] = {}
    for key, value in keys.items():
        name = own_keys.plan_key(key)
        is_list_of_texts = isinstance(value, list) and all(isinstance(point, str) for point in value)
        if name and (isinstance(value, str) or (is_list_of_texts and name in own_keys.MAY_BE_LISTS)):
            kept.setdefault(name, value)
    return kept
