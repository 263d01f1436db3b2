"""What a recovery found, what it brought back and from where, and what it could not."""

import time
from dataclasses import dataclass, field

from loopctl.checkpoints.model import Checkpoint
from loopctl.system.printable import argument

_NAMES_SHOWN = 20


@dataclass
class Receipt:
    path: str
    branch: str = ""
    damage: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    not_restored: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    checkpoint: Checkpoint | None = None
    """The one whose work came back."""

    @property
    def changed(self) -> bool:
        return bool(self.wrong)

    def brought_back(self, checkpoint: Checkpoint, files: int) -> None:
        self.checkpoint = checkpoint
        self.restored.append(f"{count(files, 'uncommitted file')} from {with_age(checkpoint)}")

    def held_back(self, checkpoint: Checkpoint, why: str) -> None:
        self.not_restored.append((f"the work in checkpoint {checkpoint.id}", why))
        self.notes.append(
            f"It is pinned. See it with `loopctl diff --work {checkpoint.id}`, merge it with"
            f" `git -C {argument(self.path)} stash apply {checkpoint.id}~0`,"
            f" or take its files with `loopctl restore {checkpoint.id}`"
        )

    def lines(self) -> list[str]:
        missing = [f"{what}: {why}" for what, why in self.not_restored[:_NAMES_SHOWN]]
        if len(self.not_restored) > _NAMES_SHOWN:
            missing.append(f"and {len(self.not_restored) - _NAMES_SHOWN} more, which --json lists")
        sections = {"Was wrong:": self.wrong, "Came back:": self.restored, "Not back:": missing, "Note:": self.notes}
        title = f"Recovered {self.path}" if self.changed else f"{self.path} is healthy"
        body = (f"  {'' if row else label:<11}{text}" for label in sections for row, text in enumerate(sections[label]))
        return [title + (f" ({self.branch})" if self.branch else ""), *body]

    def as_json(self) -> dict[str, object]:
        saved = self.checkpoint
        return {
            **{name: getattr(self, name) for name in ("path", "branch", "changed", "damage", "wrong", "restored")},
            "checkpoint": {"id": saved.id, "time": saved.time} if saved else None,
            "not_restored": [{"what": what, "why": why} for what, why in self.not_restored],
            "notes": self.notes,
        }


def with_age(checkpoint: Checkpoint) -> str:
    age, unit = max(int(time.time() - checkpoint.time), 0), "second"
    for size, larger in ((60, "minute"), (60, "hour"), (24, "day")):
        if age < 2 * size:
            break
        age, unit = age // size, larger
    return f"checkpoint {checkpoint.id} (saved {count(age, unit)} ago)"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
