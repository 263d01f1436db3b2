"""What was lost between two checkpoints. Entries are as in git/status.py."""

from dataclasses import dataclass, field
from typing import NamedTuple

from loopctl.checkpoints.deletions import MANY_FILES
from loopctl.checkpoints.model import Checkpoint


class LostFile(NamedTuple):
    lost: str
    """The version that was thrown away. It is empty where the work was to delete the file."""
    committed: str
    """The version that this work began from."""
    left: str
    """The version that later work began from, which is what the loss left in its place."""

    @property
    def held_work(self) -> bool:
        """A committed file that was deleted held none."""
        return self.lost != self.committed


@dataclass
class Loss:
    before: Checkpoint
    after: Checkpoint
    files: dict[str, LostFile] = field(default_factory=dict)
    repositories: list[str] = field(default_factory=list)
    """The submodules and other nested repositories that went with work in them."""
    overwritten: list[str] = field(default_factory=list)
    """The files in which some work gave way to other content, with no sign of whether that was meant."""
    unsaved: dict[str, str] = field(default_factory=dict)
    """The paths that went too and that `before` had left out, each with the reason."""

    @property
    def is_certain(self) -> bool:
        return bool(self.files or self.repositories)

    @property
    def looks_like_build_output(self) -> bool:
        """Whether it is of many new files and nothing else."""
        only_new_files = not self.repositories and not any(file.committed for file in self.files.values())
        return only_new_files and len(self.files) >= MANY_FILES
