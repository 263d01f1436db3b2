"""What came of filling a worktree's nested repositories."""

from dataclasses import dataclass, field


@dataclass
class NestedReport:
    """Paths are from the top of the outermost worktree."""

    restored: list[str] = field(default_factory=list)
    not_restored: dict[str, str] = field(default_factory=dict)
    """Each path with the reason."""
    lacks_saved_work: bool = False
