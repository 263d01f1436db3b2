"""What a family makes of the text of a Markdown plan, and the parts of that which the families share."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from loopctl.loops.plans.editing.edits import Splice
from loopctl.loops.plans.faults import RepeatedText
from loopctl.loops.plans.markdown.document import Document, Section
from loopctl.loops.plans.markdown.items import Item
from loopctl.loops.plans.model import PassedOver, Task, paragraphs, task_name_from

_RULE = re.compile(r"\s*(?:-{3,}|\*{3,}|_{3,})")


@dataclass
class Body:
    """Gathers a plan's tasks. The lines that none of them takes are its goal."""

    document: Document
    family: str
    companions: tuple[str, ...] = ()
    can_tick: bool = False
    tasks: list[Task] = field(default_factory=list)
    ticks: list[list[Splice]] = field(default_factory=list)
    criteria: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    taken_lines: set[int] = field(default_factory=set)
    _passed_over: dict[int, PassedOver] = field(default_factory=dict)

    def add_task(self, task: Task, lines: range, ticks: list[Splice]) -> None:
        self.tasks.append(task)
        self.ticks.append(ticks)
        self.taken_lines.update(lines)

    def pass_over(self, line: int, text: str, why: str) -> None:
        self._passed_over[line] = PassedOver(text, why)

    def add_criterion(self, item: Item) -> None:
        details = self.document.text(item.lines[1:])
        self.criteria.append(f"{item.box.title}\n{details}".strip())
        self.taken_lines.update(item.lines)

    def goal(self) -> str:
        return self.document.text(line for line in range(len(self.document.lines)) if line not in self.taken_lines)

    def passed_over(self) -> list[PassedOver]:
        """A box in a task's own code is no news, so only those elsewhere are listed."""
        by_line = dict(self._passed_over)
        for line, title in self.document.hidden_boxes():
            if line not in self.taken_lines:
                by_line[line] = PassedOver(title, self.document.blocks.hidden[line])
        return [by_line[line] for line in sorted(by_line)]


def under(heading: str) -> str:
    return f'under "{task_name_from(heading)}"'


class Context:
    """The headings over each task, with their prose. Those over all the tasks stay in the plan's goal."""

    def __init__(self, body: Body, parents: Iterable[Section], *, with_prose: bool) -> None:
        self._body = body
        self._with_prose = with_prose
        lineages = [set(parent.lineage) for parent in set(parents)]
        self._over_all_tasks = set.intersection(*lineages)
        self._over_some_task = set.union(*lineages)
        self._lines_of_tasks = frozenset(body.taken_lines)
        self._texts: dict[Section, str] = {}
        self._repeated = RepeatedText(body.document.path)

    def add_to(self, task: Task, parent: Section, label: str = "") -> Task:
        parts = [self._text_of(section) for section in parent.lineage if self._sets_apart(section)]
        context = paragraphs(*parts, label)
        self._repeated.count(context)
        if not context:
            return task
        return replace(task, objective=paragraphs(task.objective, "In the plan, this task stands under:", context))

    def _sets_apart(self, section: Section) -> bool:
        if section.is_title:
            return False
        return section not in self._over_all_tasks or (self._with_prose and section.numbering is not None)

    def _text_of(self, section: Section) -> str:
        if section not in self._texts:
            lines = self._take_prose(section) if self._with_prose else range(section.start, section.body_start)
            self._texts[section] = self._body.document.text(line for line in lines if not self._is_rule(line))
        return self._texts[section]

    def _take_prose(self, section: Section) -> list[int]:
        """Take a section's lines out of the goal, with its subsections that hold no task, such as its criteria."""
        spans = [range(section.start, section.own_end)]
        spans += [range(child.start, child.end) for child in section.children if child not in self._over_some_task]
        lines = [line for span in spans for line in span if line not in self._lines_of_tasks]
        self._body.taken_lines.update(lines)
        return lines

    def _is_rule(self, line: int) -> bool:
        document = self._body.document
        return line not in document.blocks.hidden and bool(_RULE.fullmatch(document.lines[line]))
