"""Finding the headings that are a plan's tasks, among those that are merely numbered."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from loopctl.loops.plans.faults import bad_plan
from loopctl.loops.plans.markdown.blocks import IN_CODE
from loopctl.loops.plans.markdown.document import Document, Section
from loopctl.loops.plans.markdown.headings import Numbering, Topic, is_marked_optional

_FIRST_WORD = re.compile(r"[^\W\d_]+")
_HEADING_OF_A_LOG = re.compile(r"\b(?:log|changelog|history|journal|progress|completed)\W*$", re.IGNORECASE)
_NUMBERED_TASK = re.compile(r"(?P<hashes>#+) (?:Task|Iteration) (?P<number>\d{1,9}):")


@dataclass(frozen=True)
class TaskHeadings:
    sections: list[Section]
    are_tasks_by_name: bool
    """Whether they read `Task N`, whose boxes are steps to tick, rather than `Phase N` or a bare number."""
    left_out: dict[Section, str] = field(default_factory=dict)
    """The headings of the same kind that are not to be run, each with the heading that says so."""

    @cached_property
    def _members(self) -> set[Section]:
        return set(self.sections)

    @property
    def may_be_a_log(self) -> bool:
        """Whether they may record what was done, as agents do in a checklist. A log grows to any length."""
        return all(map(_may_be_a_log_entry, self.sections))

    def has(self, section: Section) -> bool:
        return section in self._members

    def holds(self, section: Section) -> bool:
        """Tell whether a section is one of the tasks or lies within one."""
        return not self._members.isdisjoint(section.lineage)


def named_tasks(document: Document) -> TaskHeadings | None:
    """Find the headings such as `Task 2:`. A phase without any, beside phases that have some, is a task itself."""
    tasks = _outermost(document, lambda section: section.numbering is Numbering.TASK)
    if not tasks:
        return None
    _refuse_swallowed_tasks(document, tasks)
    above_tasks = {above for task in tasks for above in task.lineage}
    holders_of_phases = {above.parent for above in above_tasks if above.is_phase}
    for holder in filter(None, holders_of_phases):
        tasks += [section for section in holder.children if section.is_phase and section not in above_tasks]
    return _without_left_out(sorted(tasks, key=lambda task: task.start), are_tasks_by_name=True)


def numbered_steps(document: Document) -> TaskHeadings | None:
    """Find the headings such as `Phase 2:` or else `2.`, where they number work and not the parts of an essay."""
    steps = _outermost(document, lambda section: section.is_phase and not _is_under_commentary(section))
    numbered = _numbered_work(document)
    if len(steps) < 2 <= len(numbered):
        return _without_left_out(numbered, are_tasks_by_name=False)
    if len(steps) < 2:
        return None
    restating = _other_series(steps)
    headings = _without_left_out([step for step in steps if step not in restating], are_tasks_by_name=False)
    return replace(headings, left_out=headings.left_out | restating)


def headings_of_work(document: Document) -> list[Section]:
    """Find the headings that would be the tasks or be passed over, if the plan had no boxes."""
    headings = named_tasks(document) or numbered_steps(document)
    return [*headings.sections, *headings.left_out] if headings else []


def _other_series(steps: list[Section]) -> dict[Section, str]:
    """Find steps that go over the same work again, as sprints in a schedule of phases do, each with its heading.

    They are numbered with another word than most steps, under a heading of their own. Where only that heading
    announces work, either series could be the plan, so both stay.
    """
    main_parents = {step.parent for step in _main_series(steps)}
    is_main_series_announced = any(parent and parent.topic is Topic.WORK for parent in main_parents)
    others = {}
    for step in steps:
        parent = step.parent
        if parent is None or parent in main_parents:
            continue
        could_be_the_plan = parent.topic is Topic.WORK and not is_main_series_announced
        if not could_be_the_plan:
            others[step] = parent.text
    return others


def _main_series(steps: list[Section]) -> list[Section]:
    """Return the steps that are numbered with the commonest word."""
    [(commonest_word, _)] = Counter(map(_numbering_word, steps)).most_common(1)
    return [step for step in steps if _numbering_word(step) == commonest_word]


def _numbering_word(section: Section) -> str:
    """Return "phase" for `Phase 2: Fill`, and nothing for a heading without words."""
    word = _FIRST_WORD.search(section.text.lower())
    return word[0] if word else ""


def _may_be_a_log_entry(section: Section) -> bool:
    if _numbering_word(section) in ("iteration", "session"):
        return True
    return any(_HEADING_OF_A_LOG.search(above.text) for above in section.lineage[:-1] if not above.is_title)


def _numbered_work(document: Document) -> list[Section]:
    numbered = _outermost(document, _may_be_numbered_work)
    announced = [section for section in numbered if any(above.topic is Topic.WORK for above in section.lineage[:-1])]
    return announced or [section for section in numbered if not _is_within_a_chapter(section)]


def _may_be_numbered_work(section: Section) -> bool:
    if section.numbering is not Numbering.PLAIN or _is_under_commentary(section):
        return False
    return not _is_chapter(section)


def _is_chapter(section: Section) -> bool:
    """Tell whether a heading is numbered along with "1. Overview" or the like."""
    return section.parent is not None and section.parent.has_chapters


def _is_within_a_chapter(section: Section) -> bool:
    return any(above.numbering is Numbering.PLAIN for above in section.lineage[:-1])


def _is_under_commentary(section: Section) -> bool:
    parent = section.parent
    if parent is None or section.level > parent.level + 1:
        return False
    return parent.topic in (Topic.CHECKS, Topic.CRITERIA) or (parent.topic is Topic.BACKGROUND and not section.is_phase)


def _outermost(document: Document, is_wanted: Callable[[Section], bool]) -> list[Section]:
    found: list[Section] = []
    for section in document.sections[1:]:
        is_whole_file = section.is_title and section.end == len(document.lines)
        if not is_whole_file and (not found or section.start >= found[-1].end) and is_wanted(section):
            found.append(section)
    return found


def _without_left_out(sections: list[Section], *, are_tasks_by_name: bool) -> TaskHeadings:
    left_out = {}
    for section in sections:
        for heading in section.lineage:
            is_optional_group = heading is not section and not heading.is_title and is_marked_optional(heading.text)
            if heading.topic is Topic.NOT_NOW or is_optional_group:
                left_out[section] = heading.text
    # Tasks often follow the last part of the introduction with no heading between, and that may be "Non-goals".
    if len(left_out) == len(sections):
        left_out = {}
    return TaskHeadings([section for section in sections if section not in left_out], are_tasks_by_name, left_out)


def _refuse_swallowed_tasks(document: Document, tasks: list[Section]) -> None:
    """Refuse a plan in which a stray fence has turned a task into code, which shows as a gap in the numbers."""
    visible = [_NUMBERED_TASK.match(document.lines[task.start]) for task in tasks]
    numbers = {int(found["number"]) for found in visible if found}
    levels = {found["hashes"] for found in visible if found}
    for line, why in document.blocks.hidden.items():
        found = _NUMBERED_TASK.match(document.lines[line])
        if found and why == IN_CODE and found["hashes"] in levels:
            number = int(found["number"])
            if number not in numbers and min(numbers) < number < max(numbers):
                problem = f"task {number} is inside a block of code, so a fence above it must be unmatched"
                otherwise = "A fence that holds other fences needs more backticks than they have."
                raise bad_plan(document.path, problem, line=line + 1, otherwise=otherwise)
