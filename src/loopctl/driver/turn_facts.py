"""What is known of a turn, and what can be decided about it."""

from dataclasses import dataclass
from enum import Enum, auto

from loopctl.agents.failure import Failure
from loopctl.loops.model import Stop


class Action(Enum):
    COMPLETE = auto()
    AGAIN = auto()
    """The turn counts against the step."""
    RETRY = auto()
    """The turn was cut off through no fault of the step, and does not count."""
    WAIT_FOR_PERSON = auto()
    STOP = auto()


@dataclass(frozen=True)
class Facts:
    """What is known of a turn. The counts are those of `Progress`, with this turn included."""

    promised: bool = False
    blocked: str = ""
    objection: str = ""
    """Why a promise does not count: a failed verify command or a missing document."""
    cannot_verify: str = ""
    """Why a verify command can't be run at all, which further turns would not change."""
    failure: Failure | None = None
    detail: str = ""
    seconds_to_reset: float | None = None
    step_turns: int = 1
    idle_turns: int = 0
    cut_offs: int = 0
    idle_cut_offs: int = 0
    failed_turns: int = 0
    seconds_held_up: float = 0.0
    earlier_feedback: str = ""
    """Why the turn before this one did not complete the step."""
    person_present: bool = False
    unattended: bool = False
    """`resume --all` runs the loop, and can be expected to try again."""
    lacks_login: bool = False
    """The loop's own agent found none, in this turn or before a stand-in took over."""
    is_stand_in: bool = False
    has_other_agent: bool = False
    """Another agent may take the step, now or after a wait."""
    other_agent_is_ready: bool = False


@dataclass(frozen=True)
class Decision:
    action: Action
    reason: str = ""
    stop: Stop | None = None
    delay: float = 0.0
    fresh_conversation: bool = False
    rests_agent: bool = False
    """The delay holds for this agent in every loop, and another agent may go on meanwhile."""
    drops_agent: bool = False
