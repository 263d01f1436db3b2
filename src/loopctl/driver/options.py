"""What the user asked of a run."""

from dataclasses import dataclass, field

from loopctl.loops.model import Choice


@dataclass(frozen=True)
class Options:
    choice: Choice = field(default_factory=Choice)
    named: bool = False
    """The loop was asked for by its ID, which allows lost state to be restored."""
    force: bool = False
    approve: bool = False
    may_push: bool = False
    fresh: bool = False
    verify: str | None = None
    setup: str | None = None
    limits: dict[str, float] = field(default_factory=dict)

    agent: str = ""
    agent_command: str = ""
    arguments: list[str] | None = None
    """None keeps the remembered ones."""

    starting: bool = False
    launch: bool = True
    interactive: bool = False
    here: bool = False
    plugin: bool = False
    unattended: bool = False
