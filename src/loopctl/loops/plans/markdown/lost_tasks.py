"""Refusing a Markdown file whose tasks would be lost in silence."""

import re

from loopctl.loops.plans.faults import AS_ONE_TASK, bad_plan, no_tasks
from loopctl.loops.plans.markdown.box_tasks import why_no_task
from loopctl.loops.plans.markdown.document import Document
from loopctl.loops.plans.markdown.headings import Topic
from loopctl.loops.plans.markdown.items import Item

_TASK_HEADING = re.compile(r"#{1,6} (?:Task|Iteration|Phase|Step) \d")
_NEARLY_A_BOX = re.compile(
    r"[\s>|]*+(?:[-*+\u2022\u2013]\s*+)?(?:\\?\[[ xX]\\?\]|[\u2610\u2611\u2612\u2b1c])|.*\| \[[ xX]\] "
)
_HEADING_OF_A_LIST = re.compile(r"\W*(?:tasks|task list|to-?dos?|to do)\s*(?:$|:)", re.IGNORECASE)


def refuse_hidden_rest(document: Document) -> None:
    """Refuse a fence or a comment that is never closed, if what follows looks like tasks."""
    start = document.blocks.unclosed
    if start is None:
        return
    hides_boxes = any(line > start for line, _ in document.hidden_boxes())
    if hides_boxes or any(map(_TASK_HEADING.match, document.lines[start:])):
        problem = "this code fence or comment is never closed, which hides the tasks after it"
        raise bad_plan(document.path, problem, line=start + 1)


def refuse_if_tasks_were_meant(document: Document, items: list[Item]) -> None:
    """Refuse a file in which no task was found, unless it may well be a prompt."""
    if not document.size:
        raise no_tasks(document.path)
    if not items:
        _refuse_mistyped_box(document)
    elif not any(item.heading_about(Topic.CRITERIA) for item in items):
        _refuse(document, items[0].box.line, f"its boxes are {why_no_task(items[0])}")
    _refuse_mostly_hidden_list(document)
    for section in document.sections:
        if _HEADING_OF_A_LIST.match(section.text):
            _refuse(document, section.start, "there is no line like `- [ ] Do this` under this heading")


def _refuse_mistyped_box(document: Document) -> None:
    for number, line in enumerate(document.lines):
        if number not in document.blocks.hidden and _NEARLY_A_BOX.match(line):
            _refuse(document, number, "a task is a line like `- [ ] Do this`, outside quotes and tables")


def _refuse_mostly_hidden_list(document: Document) -> None:
    """A prompt may quote a checklist, but a file that is mostly one fence or comment with boxes was meant as a plan."""
    lines_with_boxes = [line for line, _ in document.hidden_boxes()]
    is_mostly_hidden = 2 * len(document.blocks.hidden) > document.size
    if lines_with_boxes and is_mostly_hidden:
        first = lines_with_boxes[0]
        _refuse(document, first, f"its boxes are {document.blocks.hidden[first]}")


def _refuse(document: Document, line: int, cause: str) -> None:
    raise bad_plan(document.path, f"has no tasks: {cause}", line=line + 1, otherwise=AS_ONE_TASK)
