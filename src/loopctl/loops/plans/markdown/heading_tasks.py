"""Plans in which a heading is a task, with all that is under it: ralphex, superpowers and plan mode."""

import re

from loopctl.loops.plans.markdown.body import Body, Context, under
from loopctl.loops.plans.markdown.document import Box, Document, Section
from loopctl.loops.plans.markdown.headings import Topic, is_marked_done, without_status
from loopctl.loops.plans.markdown.items import Item
from loopctl.loops.plans.markdown.task_headings import TaskHeadings
from loopctl.loops.plans.model import Task, task_name_from

_STATUS_LINE = re.compile(r"\W{0,6}status[* ]{0,3}[-:|\u2013\u2014]\W{0,7}(?:done|completed?)\b", re.IGNORECASE)
_MARK_OF_SUPERPOWERS = re.compile(r"superpowers:|\*\*Step \d|\*\*Goal:\*\*")


def read(document: Document, items: list[Item], headings: TaskHeadings) -> Body:
    body = Body(document, _family(document, headings))
    optional_lines = {line for item in items for line in _optional_lines(item, headings)}
    for section in headings.sections:
        boxes = [box for box in document.boxes_between(section.start, section.end) if box.line not in optional_lines]
        ticks = [box.tick("x") for box in boxes if not box.is_ticked and headings.are_tasks_by_name]
        body.can_tick |= bool(boxes) and headings.are_tasks_by_name
        body.add_task(_task(document, section, boxes, headings), range(section.start, section.end), ticks)
    for section, why in headings.left_out.items():
        body.pass_over(section.start, section.text, under(why))
    for item in items:
        if item.box.line not in body.taken_lines:
            _pass_over(body, item)
    parents = [section.parent for section in headings.sections if section.parent]
    context = Context(body, parents, with_prose=True)
    for index, parent in enumerate(parents):
        body.tasks[index] = context.add_to(body.tasks[index], parent)
    return body


def _family(document: Document, headings: TaskHeadings) -> str:
    if not headings.are_tasks_by_name:
        return "plan mode"
    return "superpowers" if any(map(_MARK_OF_SUPERPOWERS.search, document.lines)) else "ralphex"


def _optional_lines(item: Item, headings: TaskHeadings) -> list[int]:
    """Return the lines of an item's boxes that its task can be finished without."""
    boxes = [item.box, *item.children]
    _, nearest_topic = item.topics[-1] if item.topics else ("", None)
    is_left_out = nearest_topic is Topic.NOT_NOW and (item.label or not headings.has(item.box.section))
    if item.box.is_starred or is_left_out:
        return [box.line for box in boxes]
    required = set(item.required_children())
    return [box.line for box in item.children if box not in required]


def _task(document: Document, section: Section, boxes: list[Box], headings: TaskHeadings) -> Task:
    name = without_status(section.text)
    objective = document.text(range(section.start, section.end)).lstrip("# ").removesuffix("\n---").strip()
    is_complete = bool(boxes) and all(box.is_ticked for box in boxes)
    if not boxes or not headings.are_tasks_by_name:
        is_complete = is_complete or _says_it_is_done(document, section)
    return Task(task_name_from(name), objective, is_complete=is_complete)


def _says_it_is_done(document: Document, section: Section) -> bool:
    own_lines = (line for line in range(section.body_start, section.own_end) if line not in document.blocks.hidden)
    if any(_STATUS_LINE.match(document.lines[line]) for line in own_lines):
        return True
    return any(is_marked_done(heading.text) for heading in section.lineage if heading is section or heading.is_phase)


def _pass_over(body: Body, item: Item) -> None:
    not_now = item.heading_about(Topic.NOT_NOW)
    criteria = item.heading_about(Topic.CRITERIA) or item.heading_about(Topic.CHECKS)
    heading = not_now or criteria or item.box.section.text
    body.pass_over(item.box.line, item.box.title, under(heading) if heading else "outside the tasks")
    if criteria and not not_now and not any(section.is_phase for section in item.box.section.lineage):
        body.add_criterion(item)
