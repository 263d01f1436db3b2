"""The top-level boxes of a document, each with the lines and the boxes that belong to it."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from loopctl.loops.plans.markdown.blocks import IN_CODE
from loopctl.loops.plans.markdown.document import Box, Document, Section, indent_of
from loopctl.loops.plans.markdown.headings import Topic, is_marked_optional, plain_text, topic_of

_MAX_LABEL_LENGTH = 300
_NUMBER = re.compile(r"\**(?P<number>\d{1,9}(?:\.\d{1,9})*+)")
_LABEL = re.compile(r"\s*+(?P<bullet>(?:[-*+]|\d+[.)])\s++)?(?P<text>\W{0,3}\*\*[^*]+\*\*:?(?: \(.*\):?)?|.{1,80}:)")
_START_OF_A_BLOCK = re.compile(r"\s*+(?:[-*+>|<_=#]|\d+[.)])")


@dataclass(eq=False)
class Item:
    box: Box
    end: int
    label: str
    """The line such as `**Tests:**` that stands over its list, as a heading would."""
    children: list[Box] = field(default_factory=list)

    @property
    def lines(self) -> range:
        return range(self.box.line, self.end)

    @cached_property
    def number(self) -> str:
        return number_of(self.box)

    @cached_property
    def topics(self) -> list[tuple[str, Topic | None]]:
        """The headings and the label over it, outermost first, each with its topic."""
        topics = [(section.text, section.topic) for section in self.box.section.lineage if not section.is_title]
        if self.label:
            topics.append((self.label.rstrip(":"), topic_of(self.label)))
        return topics

    def heading_about(self, topic: Topic) -> str | None:
        return next((text for text, own_topic in self.topics if own_topic is topic), None)

    def heading_marked_optional(self) -> str | None:
        return next((text for text, _ in self.topics if is_marked_optional(text)), None)

    def required_children(self) -> list[Box]:
        """Return its boxes without the optional ones and what is under those."""
        required = []
        optional: Box | None = None
        for box in self.children:
            if optional and box.indent > optional.indent:
                continue
            optional = box if box.is_starred else None
            if not optional:
                required.append(box)
        return required


def number_of(box: Box) -> str:
    """Return the number that begins a box's title. `2.0` is the parent of `2.1`, as `2` is."""
    found = _NUMBER.match(box.title)
    return found["number"].removesuffix(".0") if found else ""


def items_in(document: Document) -> list[Item]:
    return [item for section in document.sections for item in _items_directly_under(section, document)]


def _items_directly_under(section: Section, document: Document) -> list[Item]:
    boxes = {box.line: box for box in document.boxes_between(section.body_start, section.own_end)}
    if not boxes:
        return []
    items: list[Item] = []
    open_item: Item | None = None
    prose_above = ""
    for number in range(section.body_start, section.own_end):
        box = boxes.get(number)
        if box and items and _is_child(box, items[-1], is_adjacent=open_item is not None):
            open_item = items[-1]
            open_item.children.append(box)
        elif box:
            open_item = Item(box, number, _label_of(box, prose_above))
            items.append(open_item)
        elif not open_item or not _continues(open_item, number, document):
            open_item = None
            if document.lines[number] and number not in document.blocks.hidden:
                prose_above = document.lines[number][:_MAX_LABEL_LENGTH]
        if open_item and document.lines[number]:
            open_item.end = number + 1
    return items


def _is_child(box: Box, item: Item, *, is_adjacent: bool) -> bool:
    """Kiro often leaves `2.1` as far left as its parent `2.`."""
    if is_adjacent and box.indent > item.box.indent:
        return True
    return bool(item.number) and number_of(box).startswith(f"{item.number}.")


def _continues(item: Item, number: int, document: Document) -> bool:
    """Tell whether a line belongs to the item above: it is indented, or is its code, or carries on its sentence."""
    line = document.lines[number]
    if not line or indent_of(line) > item.box.indent:
        return True
    if number in document.blocks.hidden:
        return document.blocks.hidden[number] == IN_CODE or number - 1 in document.blocks.hidden
    return item.end == number and not _START_OF_A_BLOCK.match(line) and not _LABEL.fullmatch(line)


def _label_of(box: Box, line_above: str) -> str:
    """Return the label that the last line of prose gives a box. A bullet labels only what is indented under it."""
    found = _LABEL.fullmatch(line_above)
    if not found or (found["bullet"] and box.indent <= indent_of(line_above)):
        return ""
    return plain_text(found["text"])
