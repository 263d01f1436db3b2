"""What the user asked of one `start` or `resume`."""

from dataclasses import dataclass, field

from loopctl.loops.model import ResumeChoice


@dataclass(frozen=True)
class Options:
    choice: ResumeChoice = field(default_factory=ResumeChoice)
    named: bool = False
    """The loop was asked for by its ID, which allows lost state to be restored."""
    force: bool = False
    approve: bool = False
    fresh: bool = False
    message: str | None = None
    """What to tell the agent. A loop that is done takes it as a follow-up."""

    # These are remembered for later runs. None, like an empty agent or no limits, keeps what was remembered.
    may_push: bool = False
    verify: str | None = None
    setup: str | None = None
    limits: dict[str, float] = field(default_factory=dict)
    agent: str = ""
    agent_command: str = ""
    arguments: list[str] | None = None
    fallback: tuple[str, ...] | None = None
    max_usage: float | None = None
    reviews: bool | None = None
    reviewer: str = ""

    # These choose the mode.
    starting: bool = False
    launch: bool = True
    interactive: bool = False
    here: bool = False
    plugin: bool = False
    unattended: bool = False
    """`resume --all` runs this, and no person typed it."""

    # These are for a loop that a remote shares.
    offline: bool = False
    take_over: bool = False
    accept_commands: bool = False
    shares_queue: bool = False
    """`resume --all --remote`."""
    free_at: str = ""
    """The commit at which `resume --all --remote` found the loop released, or its lease lapsed."""

    @property
    def is_typed_resume(self) -> bool:
        return not self.starting and not self.unattended

    @property
    def launches_agent(self) -> bool:
        return self.launch and not self.here
