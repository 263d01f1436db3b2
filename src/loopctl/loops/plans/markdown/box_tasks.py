"""Plans in which each top-level box is a task: Kiro, OpenSpec, spec-kit, Ralph's plans and plain checklists."""

import re
from dataclasses import dataclass

from loopctl.loops.plans.markdown.body import Body, Context, under
from loopctl.loops.plans.markdown.document import Document, Section
from loopctl.loops.plans.markdown.headings import Topic, is_marked_optional
from loopctl.loops.plans.markdown.items import Item
from loopctl.loops.plans.markdown.task_headings import headings_of_work
from loopctl.loops.plans.model import Task, task_name_from


@dataclass(frozen=True)
class Dialect:
    family: str
    companions: tuple[str, ...] = ()
    letter: str = "x"
    children_keep_open: bool = False
    """Whether its tool counts a ticked task as unfinished while a box under it is open."""

    @property
    def has_numbered_boxes(self) -> bool:
        return self in (KIRO, OPENSPEC, SPEC_KIT)


KIRO = Dialect("Kiro", ("requirements.md", "design.md", "bugfix.md"), children_keep_open=True)
OPENSPEC = Dialect("OpenSpec", ("proposal.md", "design.md", "specs"), children_keep_open=True)
SPEC_KIT = Dialect(
    "spec-kit", ("spec.md", "plan.md", "research.md", "data-model.md", "quickstart.md", "contracts"), letter="X"
)
RALPH = Dialect("Ralph plan", ("specs", "AGENTS.md", "AGENT.md"))
CHECKLIST = Dialect("checklist")

_SPEC_KIT_ID = re.compile(r"[*\[`~]*T\d{3}")
_ANY_ID = re.compile(r"[*\[`~]*[A-Z]{1,4}-?\d")
_KIRO_NUMBER = re.compile(r"\**\d+\.\**\s")
_KIRO_REFERENCE = re.compile(r"[_*]Requirements?:")
_RALPH_HEADING = re.compile(r"\b(?:priority|fix plan|implementation plan|P[0-3])\b", re.IGNORECASE)
_STRUCK_OUT = re.compile(r"~~[^~]+~~(?:$|\s*[-(\u2013\u2014])")


def dialect_of(document: Document, items: list[Item]) -> Dialect:
    """Tell the family from the items that may be tasks."""
    titles = [item.box.title for item in items]
    if 2 * sum(bool(_SPEC_KIT_ID.match(title)) for title in titles) >= len(items) > 0:
        return SPEC_KIT
    if 2 * sum(bool(_KIRO_NUMBER.match(title)) for title in titles) > len(items) and _has_marks_of_kiro(
        document, items
    ):
        return KIRO
    if 2 * sum("." in item.number for item in items) > len(items):
        return KIRO if any(map(_KIRO_REFERENCE.search, document.lines)) else OPENSPEC
    for section in document.sections:
        if _RALPH_HEADING.search(section.text) or section.is_phase:
            return RALPH
    return CHECKLIST


def why_no_task(item: Item) -> str | None:
    """Say why an item is no task in any dialect, if it isn't."""
    heading = item.heading_about(Topic.NOT_NOW) or item.heading_about(Topic.CRITERIA)
    if _SPEC_KIT_ID.match(item.box.title):
        # spec-kit's template calls its tests optional, and leaves them out where they aren't wanted.
        heading = item.heading_about(Topic.NOT_NOW)
    elif not heading:
        heading = item.heading_marked_optional()
    if heading:
        return under(heading)
    if item.box.is_starred:
        return "optional"
    if not item.box.is_ticked and _STRUCK_OUT.match(item.box.title):
        return "struck out"
    return None


def read(document: Document, items: list[Item], dialect: Dialect) -> Body:
    body = Body(document, dialect.family, dialect.companions, can_tick=True)
    chosen = _sort_out(body, items, dialect)
    for section in _work_without_boxes(document, chosen, dialect):
        body.pass_over(section.start, section.text, "with a heading but no box to run")
    for item in chosen:
        ticks = [box.tick(dialect.letter) for box in (item.box, *item.required_children()) if not box.is_ticked]
        body.add_task(_task(document, item, dialect), item.lines, ticks)
    # A plain checklist's prose is all its goal, wherever it stands.
    context = Context(body, [item.box.section for item in chosen], with_prose=dialect is not CHECKLIST)
    has_groups = len({item.label for item in chosen}) > 1
    for index, item in enumerate(chosen):
        label = item.label if has_groups else ""
        body.tasks[index] = context.add_to(body.tasks[index], item.box.section, label)
    return body


def _has_marks_of_kiro(document: Document, items: list[Item]) -> bool:
    if document.title.lower().startswith("implementation plan") or any(map(_KIRO_REFERENCE.search, document.lines)):
        return True
    return any(box.title.startswith(f"{item.number}.") for item in items for box in item.children)


def _sort_out(body: Body, items: list[Item], dialect: Dialect) -> list[Item]:
    """Return the items that are tasks, and note the others."""
    reasons = {item: why_no_task(item) for item in items}
    if dialect is SPEC_KIT:
        reasons.update(_reasons_in_spec_kit([item for item in items if not reasons[item]]))
    chosen = [item for item in items if not reasons[item]]
    sections_with_tasks = {section for item in chosen for section in item.box.section.lineage}
    for item, why in reasons.items():
        if not why:
            continue
        body.pass_over(item.box.line, item.box.title, why)
        if _is_criterion(item) and not _is_within_a_phase(item, sections_with_tasks):
            body.add_criterion(item)
    return chosen


def _work_without_boxes(document: Document, chosen: list[Item], dialect: Dialect) -> list[Section]:
    """Find the numbered headings whose work no task stands for, such as a phase that is only prose."""
    with_tasks = {section for item in chosen for section in item.box.section.lineage}
    parents_of_phases = {section.parent for section in with_tasks if section.is_phase}
    beside_phases = [phase for phase in document.sections if phase.is_phase and phase.parent in parents_of_phases]
    headings = headings_of_work(document)
    if dialect is SPEC_KIT and parents_of_phases:
        # spec-kit goes over its phases again under other headings, to say what may run in parallel.
        headings = []
    sections = [section for section in headings + beside_phases if section not in with_tasks]
    return [section for section in sections if not _is_counted_by_its_boxes(document, section)]


def _is_counted_by_its_boxes(document: Document, section: Section) -> bool:
    """The boxes of a phase that is put off are passed over one by one, which says all there is to say."""
    is_put_off = any(above.topic is Topic.NOT_NOW or is_marked_optional(above.text) for above in section.lineage)
    return is_put_off and bool(document.boxes_between(section.start, section.end))


def _reasons_in_spec_kit(items: list[Item]) -> dict[Item, str]:
    """A box with no ID is a task that someone added if it stands among tasks, and else a check on the plan."""
    with_id = {item for item in items if _ANY_ID.match(item.box.title)}
    lists_of_tasks = {(item.box.section, item.label) for item in with_id}
    return {item: "without a task ID" for item in items if (item.box.section, item.label) not in lists_of_tasks}


def _is_criterion(item: Item) -> bool:
    return bool(item.heading_about(Topic.CRITERIA)) and not item.heading_about(Topic.NOT_NOW)


def _is_within_a_phase(item: Item, sections_with_tasks: set[Section]) -> bool:
    """The criteria of one phase stay under its heading, since they aren't those of the whole plan."""
    return any(section in sections_with_tasks and section.numbering for section in item.box.section.lineage)


def _task(document: Document, item: Item, dialect: Dialect) -> Task:
    is_complete = item.box.is_ticked
    if dialect.children_keep_open:
        is_complete = is_complete and all(box.is_ticked for box in item.required_children())
    objective = f"{item.box.title}\n{document.text(item.lines[1:])}".strip()
    return Task(task_name_from(objective), objective, is_complete=is_complete)
