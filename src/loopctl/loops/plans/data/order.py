"""Putting the items of a plan in the order that their dependencies and priorities give."""

import heapq
from collections import Counter
from dataclasses import dataclass, field, replace

from loopctl.loops.plans.editing.edits import Assignment
from loopctl.loops.plans.faults import bad_plan
from loopctl.loops.plans.model import PassedOver, Plan, Task, passed_over_in_short
from loopctl.loops.plans.reading import Reading

_MAX_SHOWN_OF_A_CYCLE = 12


@dataclass
class Item:
    task: Task
    depends_on: list[str] = field(default_factory=list)
    rank: float = 0
    ticks: list[Assignment] = field(default_factory=list)
    why_not_run: str = ""
    is_put_off: bool = False
    """Whether its work is left for later, so that what depends on it has to wait as well."""


def in_running_order(path: str, items: list[Item], plan: Plan) -> Reading[Assignment]:
    """Give the plan its tasks: each after those that it depends on, and else by rank and by place in the file."""
    graph = _Graph(items)
    order = graph.order()
    if len(order) < len(items):
        raise bad_plan(path, f"its tasks depend on each other in a cycle: {graph.cycle_outside(set(order))}")
    reasons = graph.reasons_not_to_run(order)
    running = [items[index] for index in order if index not in reasons]
    passed_over = [PassedOver(items[index].task.name, why) for index, why in sorted(reasons.items())]
    passed_over += plan.passed_over
    if not running:
        raise bad_plan(path, f"has no tasks to run (passed over: {passed_over_in_short(passed_over) or 'none'})")
    ticks = [item.ticks for item in running]
    warnings = plan.warnings + [f"{path}: {problem}" for problem in graph.unknown_dependencies()]
    tasks = _without_shared_ids([item.task for item in running])
    return Reading(replace(plan, tasks=tasks, passed_over=passed_over, warnings=warnings, can_tick=any(ticks)), ticks)


def _without_shared_ids(tasks: list[Task]) -> list[Task]:
    """An ID that several tasks have identifies none of them."""
    uses = Counter(task.id for task in tasks)
    return [task if uses[task.id] == 1 else replace(task, id="") for task in tasks]


class _Graph:
    """The items by their index in the file, and what each needs."""

    def __init__(self, items: list[Item]) -> None:
        self._items = items
        self._index_by_id = {item.task.id: index for index, item in enumerate(items)}
        self._needs = [self._known_needs(item) for item in items]
        self._needed_by: list[list[int]] = [[] for _ in items]
        for index, needs in enumerate(self._needs):
            for need in needs:
                self._needed_by[need].append(index)

    def order(self) -> list[int]:
        """Return the items in order, without those that a cycle holds up. Finished work holds up nothing."""
        unmet = [len(needs) for needs in self._needs]
        ready = sorted(self._place(index) for index, count in enumerate(unmet) if count == 0)
        order = []
        while ready:
            *_, index = heapq.heappop(ready)
            order.append(index)
            for dependant in self._needed_by[index]:
                unmet[dependant] -= 1
                if unmet[dependant] == 0:
                    heapq.heappush(ready, self._place(dependant))
        return order

    def cycle_outside(self, ordered: set[int]) -> str:
        place_in_walk: dict[int, int] = {}
        index = next(index for index in range(len(self._items)) if index not in ordered)
        while index not in place_in_walk:
            place_in_walk[index] = len(place_in_walk)
            index = next(need for need in self._needs[index] if need not in ordered)
        ids = [self._items[member].task.id for member in list(place_in_walk)[place_in_walk[index] :]]
        if len(ids) > _MAX_SHOWN_OF_A_CYCLE:
            ids[_MAX_SHOWN_OF_A_CYCLE:] = [f"{len(ids) - _MAX_SHOWN_OF_A_CYCLE} more"]
        return " -> ".join([*ids, ids[0]])

    def reasons_not_to_run(self, order: list[int]) -> dict[int, str]:
        reasons = {}
        waits_for: dict[int, str] = {}
        for index in order:
            item = self._items[index]
            causes = [waits_for[need] for need in self._needs[index] if need in waits_for]
            if item.is_put_off:
                waits_for[index] = item.task.id
            elif causes:
                waits_for[index] = causes[0]
                reasons[index] = f"waiting for the deferred {causes[0][:40]}"
            if item.why_not_run:
                reasons[index] = item.why_not_run
        return reasons

    def unknown_dependencies(self) -> list[str]:
        problems = []
        for item in self._items:
            unknown = [id for id in item.depends_on if id not in self._index_by_id]
            if unknown and not item.task.is_complete and not item.why_not_run:
                problems.append(f"`{item.task.name}` depends on {', '.join(unknown)}, which the plan doesn't have")
        return problems

    def _known_needs(self, item: Item) -> list[int]:
        if item.task.is_complete:
            return []
        return sorted({self._index_by_id[id] for id in item.depends_on if id in self._index_by_id})

    def _place(self, index: int) -> tuple[bool, float, int]:
        """What doesn't run takes no time, so it comes first, and holds no urgent task back by its own low rank."""
        item = self._items[index]
        is_met_need = item.task.is_complete and bool(self._needed_by[index])
        return not (item.why_not_run or is_met_need), item.rank, index
