"""A Markdown plan as lines, sections and boxes, before anything is known of its family."""

import re
import textwrap
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from loopctl.loops.plans.editing.edits import Splice
from loopctl.loops.plans.faults import check_item_count
from loopctl.loops.plans.markdown.blocks import Blocks, parse_blocks
from loopctl.loops.plans.markdown.headings import Numbering, Topic, numbering_of, plain_text, topic_of

_BOX = re.compile(
    r"""
    (?P<indent>\s*+) (?:[-*+]|\d{1,9}[.)]|(?P<heading>\#{1,6})(?:\ -)?) \s*+
    \[ (?P<mark>\s*+[-xX~/>!?\u2713\u2714\u2705]?\ufe0f?\s*+) \]
    (?P<star>\\?\*)? \s++ (?P<title>\S.*)
    """,
    re.VERBOSE,
)
_TICKS = ("x", "X", "\u2713", "\u2714", "\u2705")


@dataclass(eq=False)
class Section:
    """A heading with all that is under it. The whole file is a section of level 0."""

    text: str
    level: int
    start: int
    body_start: int
    end: int
    parent: "Section | None" = None
    children: list["Section"] = field(default_factory=list)
    is_title: bool = False

    @property
    def own_end(self) -> int:
        """The line on which its first subsection begins, or else its end."""
        return self.children[0].start if self.children else self.end

    @cached_property
    def topic(self) -> Topic | None:
        return None if self.is_title else topic_of(self.text, is_numbered_as_work=self._is_numbered_as_work)

    @property
    def _is_numbered_as_work(self) -> bool:
        """A bare number may be a chapter's, unless the heading above it announces work."""
        if self.numbering is Numbering.PLAIN:
            return self.parent is not None and self.parent.topic is Topic.WORK
        return self.numbering is not None

    @cached_property
    def numbering(self) -> Numbering | None:
        return numbering_of(self.text)

    @property
    def is_phase(self) -> bool:
        return self.numbering is Numbering.PHASE and not (self.is_title and self.children)

    @cached_property
    def has_chapters(self) -> bool:
        """Whether its subsections are numbered as those of an essay are, beginning with an overview or the like."""
        numbered = [child for child in self.children if child.numbering is Numbering.PLAIN]
        return self.topic is not Topic.WORK and any(child.topic is Topic.BACKGROUND for child in numbered[:2])

    @cached_property
    def lineage(self) -> list["Section"]:
        """The headings above it, outermost first, and itself."""
        return [*self.parent.lineage, self] if self.parent else []


@dataclass(eq=False)
class Box:
    line: int
    indent: int
    title: str
    is_ticked: bool
    is_starred: bool
    """Kiro writes `[ ]*` for what may be left out."""
    is_heading: bool
    mark_offsets: tuple[int, int]
    """Where the text between its brackets stands in the file."""
    section: Section

    def tick(self, letter: str) -> Splice:
        return Splice(*self.mark_offsets, letter)


class Document:
    def __init__(self, path: str, lines: list[str], line_offsets: list[int], not_code: Iterable[range] = ()) -> None:
        """`not_code` gives the blocks of lines to read as if they had no indent."""
        self.path = path
        self.lines = lines
        self.blocks = parse_blocks(path, _without_indents(lines, not_code))
        self.sections = _sections(self.blocks, len(lines))
        self.boxes = list(self._boxes(line_offsets))
        self._box_lines = [box.line for box in self.boxes]
        check_item_count(path, len(self.boxes) + len(self.sections))

    @property
    def title(self) -> str:
        return next((section.text for section in self.sections[:2] if section.is_title), "")

    @cached_property
    def size(self) -> int:
        """The number of lines that aren't blank."""
        return self.count_filled(0, len(self.lines))

    def boxes_between(self, start: int, end: int) -> list[Box]:
        return self.boxes[bisect_left(self._box_lines, start) : bisect_left(self._box_lines, end)]

    def hidden_boxes(self) -> Iterator[tuple[int, str]]:
        """Yield the line and the title of each box in code or in a comment."""
        for number in self.blocks.hidden:
            box = _BOX.match(self.lines[number])
            if box:
                yield number, box["title"]

    def indented_lists(self) -> list[range]:
        """Return the blocks with boxes that are code only by their indent."""
        return [block for block in self.blocks.indented_code if any(_BOX.match(self.lines[line]) for line in block)]

    def text(self, numbers: Iterable[int]) -> str:
        """Join lines without their common indent, and with single blank lines outside code."""
        kept: list[str] = []
        for number in numbers:
            if self.lines[number] or number in self.blocks.hidden or (kept and kept[-1]):
                kept.append(self.lines[number])
        return textwrap.dedent("\n".join(kept)).strip()

    def count_filled(self, start: int, end: int) -> int:
        return sum(1 for line in self.lines[start:end] if line)

    def _boxes(self, line_offsets: list[int]) -> Iterator[Box]:
        """Boxes go by their line, as the tools that write plans find them, and not by CommonMark's stricter lists."""
        for section in self.sections:
            for number in range(section.start, section.own_end):
                found = _BOX.match(self.lines[number])
                if found and number not in self.blocks.hidden:
                    offset = line_offsets[number]
                    yield Box(
                        line=number,
                        indent=indent_of(self.lines[number]),
                        title=found["title"],
                        is_ticked=found["mark"].strip().startswith(_TICKS),
                        is_starred=bool(found["star"]),
                        is_heading=bool(found["heading"]),
                        mark_offsets=(offset + found.start("mark"), offset + found.end("mark")),
                        section=section,
                    )


def indent_of(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))


def _without_indents(lines: list[str], blocks: Iterable[range]) -> list[str]:
    lines = _without_common_indent(lines)
    for block in blocks:
        lines[block.start : block.stop] = _without_common_indent(lines[block.start : block.stop])
    return lines


def _without_common_indent(lines: list[str]) -> list[str]:
    """A plan that was pasted with an indent is no block of code."""
    return textwrap.dedent("\n".join(lines)).split("\n")


def _sections(blocks: Blocks, line_count: int) -> list[Section]:
    whole = Section("", 0, 0, 0, line_count)
    sections = [whole]
    for heading in blocks.headings:
        parent = sections[-1]
        while parent.parent and parent.level >= heading.level:
            parent.end = heading.line
            parent = parent.parent
        section = Section(plain_text(heading.text), heading.level, heading.line, heading.end, line_count, parent)
        parent.children.append(section)
        sections.append(section)
    if whole.children:
        first = whole.children[0]
        first.is_title = first.level == 1 or (first.level == 2 and len(whole.children) == 1 and bool(first.children))
    return sections
