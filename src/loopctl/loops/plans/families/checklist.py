"""Plans as a Markdown checklist: each box is a task, its indented lines are its details, and the rest is the goal."""

import re
import textwrap
from collections.abc import Collection
from dataclasses import dataclass, field

from loopctl.loops.plans.families import own_keys
from loopctl.loops.plans.model import Plan
from loopctl.loops.plans.syntax import DataFile, MarkdownFile

_BOX = re.compile(r"(?P<indent>[ \t]*)(?:[-*+]|\d+[.)])\s+\[(?P<mark>[ xX]?)\]\s+(?P<title>\S.*)")


@dataclass
class _Item:
    title: str
    is_ticked: bool
    indent: int
    line: int = 0
    details: list[str] = field(default_factory=list)


@dataclass
class _Checklist:
    items: list[_Item] = field(default_factory=list)
    other_lines: list[str] = field(default_factory=list)


def read(file: MarkdownFile) -> Plan:
    """Read the checklist as if it were in our own keys, which its front matter is."""
    checklist = _parse(file.body)
    keys = dict(file.front_matter)
    if not any(own_keys.is_objective_key(key) for key in keys):
        keys["objective"] = _joined(checklist.other_lines)
    keys["tasks"] = [_as_keys(item) for item in checklist.items]
    return own_keys.read(DataFile(file.path, keys))


def ticked(raw: str, body: str, indices: Collection[int]) -> str:
    lines = re.split(r"(?<=\n)", raw)
    first = len(lines) - len(body.split("\n"))
    items = _parse(body).items
    for index in indices:
        item = items[index]
        for number in range(first + item.line, first + item.line + 1 + len(item.details)):
            lines[number] = re.sub(r"^(\s*(?:[-*+]|\d+[.)])\s+)\[ ?\]", r"\1[x]", lines[number])
    return "".join(lines)


def _parse(body: str) -> _Checklist:
    checklist = _Checklist()
    item: _Item | None = None
    in_code = False
    for number, raw_line in enumerate(body.split("\n")):
        line = raw_line.rstrip()
        if not in_code and not _continues(item, line):
            item = _parse_item(line)
            if item:
                item.line = number
                checklist.items.append(item)
                continue
        if item:
            item.details.append(line)
        else:
            checklist.other_lines.append(line)
        if line.lstrip().startswith(("```", "~~~")):
            in_code = not in_code
    return checklist


def _continues(item: _Item | None, line: str) -> bool:
    """Tell whether a line belongs to the item above it, as a blank or a further indented one does."""
    if item is None:
        return False
    indent = len(line) - len(line.lstrip())
    return not line or indent > item.indent


def _parse_item(line: str) -> _Item | None:
    box = _BOX.match(line)
    if not box:
        return None
    return _Item(box["title"], is_ticked=box["mark"] in ("x", "X"), indent=len(box["indent"]))


def _as_keys(item: _Item) -> dict[str, str]:
    return {
        "objective": f"{item.title}\n{_joined(item.details)}",
        "status": "complete" if item.is_ticked else "pending",
    }


def _joined(lines: list[str]) -> str:
    text = textwrap.dedent("\n".join(lines))
    return re.sub(r"\n{3,}", "\n\n", text).strip()
