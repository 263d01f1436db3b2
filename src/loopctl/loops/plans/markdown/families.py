"""Telling the family of a Markdown plan from its content."""

import re
from dataclasses import replace
from itertools import accumulate

from loopctl.loops.plans.editing.edits import Splice
from loopctl.loops.plans.faults import too_large
from loopctl.loops.plans.markdown import box_tasks, heading_tasks, prompt_file
from loopctl.loops.plans.markdown.body import Body
from loopctl.loops.plans.markdown.document import Document
from loopctl.loops.plans.markdown.front_matter import FrontMatter, read_front_matter
from loopctl.loops.plans.markdown.headings import Topic, numbering_of
from loopctl.loops.plans.markdown.items import Item, items_in
from loopctl.loops.plans.markdown.lost_tasks import refuse_hidden_rest, refuse_if_tasks_were_meant
from loopctl.loops.plans.markdown.task_headings import TaskHeadings, named_tasks, numbered_steps
from loopctl.loops.plans.model import paragraphs
from loopctl.loops.plans.reading import Reading
from loopctl.system.text_files import TextFile

_MAX_LINES = 100_000
_AFTER_A_LINE_END = re.compile(r"(?<=\n)|(?<=\r)(?!\n)")
_LEAST_SHARE_OF_A_CHECKLIST = 0.25
"""Where boxes make up less of a text than this, they are asides in it."""


def read_markdown(file: TextFile) -> Reading[Splice]:
    if file.text.count("\n") + file.text.count("\r") > _MAX_LINES:
        raise too_large(file.path, f"has more than the limit of {_MAX_LINES:,} lines")
    raw_lines = _AFTER_A_LINE_END.split(file.raw)
    lines = [line.rstrip() for line in raw_lines]
    front_matter = read_front_matter(file.path, lines)
    lines[: front_matter.line_count] = [""] * front_matter.line_count
    document = _parse(file.path, lines, line_offsets=[0, *accumulate(map(len, raw_lines))])
    body = _read_body(document)
    settings = front_matter.settings
    plan = replace(
        settings,
        tasks=body.tasks,
        objective=_goal(front_matter, body) or None,
        success_criteria=_criteria(front_matter, body) or None,
        family=body.family,
        title=document.title or settings.title,
        passed_over=body.passed_over(),
        companions=body.companions,
        can_tick=body.can_tick,
        warnings=settings.warnings + body.warnings,
    )
    return Reading(plan, body.ticks)


def _parse(path: str, lines: list[str], line_offsets: list[int]) -> Document:
    """Boxes that are indented as code are an example in a prompt or beside other tasks, and else they are the tasks."""
    document = Document(path, lines, line_offsets)
    indented_lists = document.indented_lists()
    if not indented_lists or _has_tasks(document) or prompt_file.speaks_to_an_agent(document):
        return document
    return Document(path, lines, line_offsets, not_code=indented_lists)


def _has_tasks(document: Document) -> bool:
    has_boxes_to_run = any(not box_tasks.why_no_task(item) for item in items_in(document))
    return has_boxes_to_run or bool(named_tasks(document) or numbered_steps(document))


def _read_body(document: Document) -> Body:
    items = items_in(document)
    candidates = [item for item in items if not box_tasks.why_no_task(item)]
    dialect = box_tasks.dialect_of(document, candidates)
    if _is_a_prompt(document, candidates, dialect):
        return prompt_file.read(document, items)
    refuse_hidden_rest(document)
    headings = _headings_that_are_tasks(document, candidates, dialect)
    if headings:
        return heading_tasks.read(document, items, headings)
    if candidates:
        return box_tasks.read(document, items, dialect)
    refuse_if_tasks_were_meant(document, items)
    body = prompt_file.read(document, items)
    if prompt_file.calls_itself_a_plan(document):
        body.warnings.append(f"{document.path}: no boxes or numbered headings mark its tasks, so it runs as one prompt")
    return body


def _is_a_prompt(document: Document, candidates: list[Item], dialect: box_tasks.Dialect) -> bool:
    """A prompt may hold a few boxes and numbered headings, as examples or as the steps of each of its turns."""
    if dialect.has_numbered_boxes or not prompt_file.speaks_to_an_agent(document):
        return False
    if any(item.heading_about(Topic.WORK) for item in candidates):
        return False
    is_all_in_the_open = bool(candidates) and not any(item.topics for item in candidates)
    has_steps_to_tick = bool(candidates) and named_tasks(document) is not None
    if is_all_in_the_open or has_steps_to_tick:
        return False
    return _are_asides(document, candidates, document.size)


def _headings_that_are_tasks(
    document: Document, candidates: list[Item], dialect: box_tasks.Dialect
) -> TaskHeadings | None:
    if dialect is box_tasks.SPEC_KIT:
        return None
    tasks = named_tasks(document)
    if tasks:
        return None if _is_part_of_a_checklist(document, tasks, candidates) else tasks
    if dialect.has_numbered_boxes:
        return None
    steps = numbered_steps(document)
    if not steps or _consist_of_boxes(document, steps, candidates):
        return None
    return steps if _are_strays(document, _work_outside(steps, candidates), steps) else None


def _is_part_of_a_checklist(document: Document, tasks: TaskHeadings, candidates: list[Item]) -> bool:
    """A checklist may have a few headings that read as tasks, as in a log of its loop's iterations."""
    outside = _work_outside(tasks, candidates)
    most_boxes_are_elsewhere = 2 * len(outside) > len(_without_checks(candidates))
    most_text_is_elsewhere = 2 * _size_of(tasks, document) < document.size
    return most_boxes_are_elsewhere and most_text_is_elsewhere and not _are_strays(document, outside, tasks)


def _are_strays(document: Document, outside: list[Item], headings: TaskHeadings) -> bool:
    """Tell whether the boxes outside the headings are reminders beside the plan, rather than the plan itself.

    Whether a box is ticked plays no part, since a plan must read the same as its work goes on.
    """
    if not outside:
        return True
    if headings.may_be_a_log or _is_a_list_of_tasks(outside):
        return False
    are_outnumbered = len(outside) < len(headings.sections)
    return are_outnumbered or _are_a_postscript(document, outside, headings)


def _are_a_postscript(document: Document, items: list[Item], headings: TaskHeadings) -> bool:
    """Tell whether the boxes are one short list after the last of the headings."""
    are_one_list = len({item.box.section for item in items}) == 1
    come_afterwards = items[0].box.line >= headings.sections[-1].end
    return are_one_list and come_afterwards and _are_asides(document, items, document.size)


def _is_a_list_of_tasks(items: list[Item]) -> bool:
    """Tell whether several boxes stand under no heading or one such as "Tasks", or are numbered as phases are."""
    tasks = [
        item for item in items if not item.topics or item.heading_about(Topic.WORK) or numbering_of(item.box.title)
    ]
    return len(tasks) > 1


def _consist_of_boxes(document: Document, steps: TaskHeadings, candidates: list[Item]) -> bool:
    inside = [item for item in candidates if steps.holds(item.box.section)]
    return not _are_asides(document, inside, _size_of(steps, document))


def _work_outside(headings: TaskHeadings, candidates: list[Item]) -> list[Item]:
    return [item for item in _without_checks(candidates) if not headings.holds(item.box.section)]


def _without_checks(items: list[Item]) -> list[Item]:
    return [item for item in items if not item.heading_about(Topic.CHECKS)]


def _size_of(headings: TaskHeadings, document: Document) -> int:
    return sum(document.count_filled(section.start, section.end) for section in headings.sections)


def _are_asides(document: Document, items: list[Item], lines_in_all: int) -> bool:
    lines_of_items = sum(document.count_filled(item.box.line, item.end) for item in items)
    return lines_of_items < _LEAST_SHARE_OF_A_CHECKLIST * lines_in_all


def _goal(front_matter: FrontMatter, body: Body) -> str:
    """A goal that our front matter gives a plain checklist stands in for its prose."""
    given = front_matter.settings.objective
    if given and front_matter.is_ours and body.family == box_tasks.CHECKLIST.family:
        return given
    return paragraphs(given, body.goal())


def _criteria(front_matter: FrontMatter, body: Body) -> list[str]:
    given = front_matter.settings.success_criteria or []
    return [given, *body.criteria] if isinstance(given, str) else given + body.criteria
