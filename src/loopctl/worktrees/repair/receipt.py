"""The receipt of a repair: what was wrong, what came back and from where, and what did not."""

import time
from dataclasses import dataclass, field
from typing import NamedTuple

from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.restore.nested_report import NestedReport
from loopctl.system.printable import argument, counted

NEVER_SAVED = "never saved"

_LOSSES_SHOWN = 20
_LABEL_WIDTH = 11
_MINUTE = 60
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR


class NotRestored(NamedTuple):
    what: str
    why: str


@dataclass
class Receipt:
    path: str
    branch: str = ""
    damage: list[str] = field(default_factory=list)
    """The value of each `Damage` that was repaired, in order."""
    wrong: list[str] = field(default_factory=list)
    """The same in words."""
    restored: list[str] = field(default_factory=list)
    not_restored: list[NotRestored] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    checkpoint: Checkpoint | None = None
    """The checkpoint whose work came back."""
    has_every_file: bool = False
    """Whether the worktree was just checked out and nothing was deleted from it, which spares looking for that."""
    came_from: str = ""
    """The machine whose work was taken up. Nothing was wrong then."""

    @property
    def changed(self) -> bool:
        return bool(self.wrong or self.came_from)

    def add_restored_work(self, checkpoint: Checkpoint, files: int) -> None:
        self.checkpoint = checkpoint
        self.restored.append(f"{counted(files, 'uncommitted file')} from {with_age(checkpoint)}")

    def add_not_restored(self, what: str, why: str) -> None:
        self.not_restored.append(NotRestored(what, why))

    def add_left_out(self, reasons: dict[str, str]) -> None:
        for path, why in reasons.items():
            self.add_not_restored(path, why)

    def add_nested(self, report: NestedReport) -> None:
        self.restored += [f"the repository in {path}/" for path in report.restored]
        self.add_left_out(report.not_restored)

    def add_pinned_work(self, checkpoint: Checkpoint, why: str) -> None:
        """Say that a checkpoint's work did not come back, and how the user can get it."""
        self.add_not_restored(f"the work in checkpoint {checkpoint.id}", why)
        self.notes.append(
            f"It is pinned. See it with `loopctl diff --work {checkpoint.id}`, merge it with"
            f" `git -C {argument(self.path)} stash apply {checkpoint.id}~0`,"
            f" or take its files with `loopctl restore {checkpoint.id}`"
        )

    def lines(self) -> list[str]:
        title = f"Recovered {self.path}" if self.changed else f"{self.path} is healthy"
        if self.came_from:
            title = f"Took up the work of {self.came_from} in {self.path}"
        if self.branch:
            title += f" ({self.branch})"
        return [
            title,
            *_section("Was wrong:", self.wrong),
            *_section("Came back:", self.restored),
            *_section("Not back:", self._losses()),
            *_section("Note:", self.notes),
        ]

    def as_json(self) -> dict[str, object]:
        checkpoint = {"id": self.checkpoint.id, "time": self.checkpoint.time} if self.checkpoint else None
        return {
            "path": self.path,
            "branch": self.branch,
            "changed": self.changed,
            "damage": self.damage,
            "wrong": self.wrong,
            "restored": self.restored,
            "checkpoint": checkpoint,
            "not_restored": [{"what": loss.what, "why": loss.why} for loss in self.not_restored],
            "notes": self.notes,
        }

    def _losses(self) -> list[str]:
        lines = [f"{loss.what}: {loss.why}" for loss in self.not_restored[:_LOSSES_SHOWN]]
        if len(self.not_restored) > _LOSSES_SHOWN:
            lines.append(f"and {len(self.not_restored) - _LOSSES_SHOWN} more, which --json lists")
        return lines


def _section(label: str, texts: list[str]) -> list[str]:
    """Indent the texts, with the label before the first."""
    lines = []
    for text in texts:
        lines.append(f"  {label:<{_LABEL_WIDTH}}{text}")
        label = ""
    return lines


def with_age(checkpoint: Checkpoint) -> str:
    return f"checkpoint {checkpoint.id} (saved {age_in_words(time.time() - checkpoint.time)} ago)"


def age_in_words(seconds: float) -> str:
    """Word an age in the largest unit of which it has at least two."""
    for unit, size in (("day", _DAY), ("hour", _HOUR), ("minute", _MINUTE)):
        if seconds >= 2 * size:
            return counted(int(seconds // size), unit)
    return counted(max(int(seconds), 0), "second")
