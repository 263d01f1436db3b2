"""Find a loop's tasks in a plan that was edited. Few plans give tasks a lasting ID, and people renumber them."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from loopctl.loops.live_plan.digests import task_digest
from loopctl.loops.live_plan.wording import bare_title, overlap, telling_words
from loopctl.loops.planned_tasks import PlannedTask
from loopctl.loops.plans.model import Task

_SIMILAR_ENOUGH = 0.4
_SIMILAR_ENOUGH_NOT_TO_RUN = 0.6
_MOST_COMPARISONS = 250_000


def match_tasks(known: Sequence[PlannedTask], tasks: Sequence[Task]) -> dict[int, PlannedTask]:
    """Return the loop's task for each index of `tasks` that has one. The surest signs are tried first."""
    pairs = _pairs_by_wording(known, tasks)
    pairs.join_equal([task.id for task in known], [task.id for task in tasks])
    _join_similar(pairs, known, tasks)
    return {new: known[old] for new, old in pairs.old_by_new.items()}


def share_a_task(known: Sequence[PlannedTask], tasks: Sequence[Task]) -> bool:
    """IDs don't count here, since every plan of a family has a first task with the same one."""
    pairs = _pairs_by_wording(known, tasks)
    _join_similar(pairs, known, tasks)
    return bool(pairs.old_by_new)


class _Pairs:
    """Indices of the old list and of the new one that stand for the same task."""

    def __init__(self, old_count: int, new_count: int) -> None:
        self.old_by_new: dict[int, int] = {}
        self.free_old = dict.fromkeys(range(old_count))
        self.free_new = dict.fromkeys(range(new_count))

    def join(self, old: int, new: int) -> None:
        if old in self.free_old and new in self.free_new:
            self.old_by_new[new] = old
            del self.free_old[old]
            del self.free_new[new]

    def join_aligned(self, old_signs: list[str], new_signs: list[str]) -> None:
        """Join runs that are the same in both lists, which tells repeated tasks apart by their neighbours."""
        for block in SequenceMatcher(None, old_signs, new_signs).get_matching_blocks():
            for offset in range(block.size):
                self.join(block.a + offset, block.b + offset)

    def join_equal(self, old_signs: list[str], new_signs: list[str]) -> None:
        """Join tasks with the same sign wherever they stand. An empty sign is none."""
        waiting: dict[str, deque[int]] = defaultdict(deque)
        for old in self.free_old:
            waiting[old_signs[old]].append(old)
        for new in list(self.free_new):
            sign = new_signs[new]
            if sign and waiting[sign]:
                self.join(waiting[sign].popleft(), new)


def _pairs_by_wording(known: Sequence[PlannedTask], tasks: Sequence[Task]) -> _Pairs:
    pairs = _Pairs(len(known), len(tasks))
    digests = ([task.digest for task in known], [task_digest(task) for task in tasks])
    titles = ([bare_title(task.name) for task in known], [bare_title(task.name) for task in tasks])
    for old_signs, new_signs in (digests, titles):
        pairs.join_aligned(old_signs, new_signs)
        pairs.join_equal(old_signs, new_signs)
    return pairs


@dataclass(frozen=True)
class _Words:
    title: frozenset[str]
    own_text: frozenset[str]

    def likeness(self, other: "_Words") -> float:
        if self.title and other.title and (self.title <= other.title or other.title <= self.title):
            return max(_SIMILAR_ENOUGH_NOT_TO_RUN, overlap(self.title, other.title))
        return max(overlap(self.title, other.title), overlap(self.own_text, other.own_text))


def _join_similar(pairs: _Pairs, known: Sequence[PlannedTask], tasks: Sequence[Task]) -> None:
    if not 0 < len(pairs.free_old) * len(pairs.free_new) <= _MOST_COMPARISONS:
        return
    old_words = _words_of(known)
    new_words = _words_of(tasks)
    old_places = _places({old: old for old in pairs.old_by_new.values()}, len(known))
    new_places = _places(pairs.old_by_new, len(tasks))
    candidates = []
    for old in pairs.free_old:
        for new in pairs.free_new:
            likeness = old_words[old].likeness(new_words[new])
            if known[old].is_open or tasks[new].is_complete:
                is_the_same = likeness >= _SIMILAR_ENOUGH
            else:
                # To take a new task for a finished one would keep it from ever running, so that needs more.
                is_the_same = likeness >= _SIMILAR_ENOUGH_NOT_TO_RUN and old_places[old] == new_places[new]
            if is_the_same:
                candidates.append((-likeness, old, new))
    for _, old, new in sorted(candidates):
        pairs.join(old, new)


def _words_of(tasks: Sequence[PlannedTask | Task]) -> list[_Words]:
    """Lines that several tasks have, such as their phase's goal, say nothing about any one of them."""
    lines_by_task = [set(task.objective.lower().split("\n")) for task in tasks]
    uses = Counter(line for lines in lines_by_task for line in lines)
    words = []
    for task, lines in zip(tasks, lines_by_task, strict=True):
        own_text = " ".join(line for line in lines if uses[line] == 1)
        words.append(_Words(telling_words(bare_title(task.name)), telling_words(own_text)))
    return words


def _places(matched: dict[int, int], count: int) -> list[int | None]:
    """Give each index the nearest matched task before it, by that task's index in the old list."""
    places: list[int | None] = []
    latest = None
    for index in range(count):
        places.append(latest)
        latest = matched.get(index, latest)
    return places
