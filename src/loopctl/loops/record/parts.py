"""The parts of a record. None can be changed in place: the transitions of `Record` replace them."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from loopctl.loops.model import Standing, Stop


class LastSeen(NamedTuple):
    """The loop as last read, so that it can be listed and restored when its file is lost.

    Paths are as `Repository.relative` gives them.
    """

    id: str = ""
    format: str = ""
    state_file: str = ""
    home: str = ""
    """The checkout that holds the state file."""
    worktree: str = ""
    branch: str = ""
    progress_text: str = ""
    standing: Standing | None = None
    finished: bool = False
    began: str = ""
    """`Loop.began` when loopctl last wrote the state."""


class Progress(NamedTuple):
    """How far the driver has come, what that took, and why it stopped."""

    step: str = ""
    """The key of the step under way."""
    step_to_verify: str = ""
    """The name of that step, while it has a verify command that has not judged the present turn."""
    step_turns: int = 0
    idle_turns: int = 0
    """Turns in a row that changed nothing."""
    cut_offs: int = 0
    """Turns in a row that were cut off."""
    idle_cut_offs: int = 0
    """Those of them since the last that changed anything."""
    failed_turns: int = 0
    """Turns in a row, since the last that changed anything, that the service refused."""
    held_up_since: float = 0.0
    """Since when limits and outages with no end in sight have kept every turn from changing anything."""
    feedback: str = ""
    """Why the last turn did not complete the step, for the next prompt."""
    summaries: tuple[str, ...] = ()
    reported_pr: str = ""
    """A pull request that an agent reported without leave to push, and that so gives none."""
    unapproved_gate: str = ""
    """The `Gate` that only an approval passes. It outlasts `stop`, since others write the state file meanwhile."""
    asked_gate: str = ""
    """The step whose gate a conversation has put to the person."""
    tokens: int = 0
    cost: float = 0.0
    spent: Mapping[str, float] = MappingProxyType({})
    """What counts against each of `Grants.limits`. The clock for the duration is under "since"."""
    stop: Stop | None = None
    reason: str = ""
    waiting_until: float = 0.0
    history: str = ""
    """Names the files of the loop's history, so that a later loop of the same name has its own."""
    last_step: str = ""
    """The title of the step after which `cancel --after-step` asked the loop to stop."""
    never_ran: bool = False
    """`start` made the loop, and no agent has been launched for it yet."""
    agent_at_work: str = ""
    """The agent of the last turn, which may be a fallback or the reviewer."""
    unusable_agents: tuple[str, ...] = ()
    """Those that this attempt does without, since waiting won't make them work."""
    lacked_login: bool = False
    """The loop's own agent found no login in its last turn."""


class Streaks(NamedTuple):
    """The fields of `Progress` that follow runs of failures, as a turn leaves them."""

    cut_offs: int = 0
    idle_cut_offs: int = 0
    failed_turns: int = 0
    held_up_since: float = 0.0


class Grants(NamedTuple):
    """What the user gave or allowed. None of it is ever read from a state file."""

    agent: str = ""
    agent_command: str = ""
    agent_arguments: tuple[str, ...] = ()
    """They are for that agent alone."""
    fallback: tuple[str, ...] | None = None
    """The agents that stand in for it, in order. With None the setting applies."""
    max_usage: float = 0.0
    """The share of a subscription's allowance past which the loop pauses; 0 for none."""
    reviews: bool = False
    reviewer: str = ""
    """Empty for the loop's own agent."""
    verify: str = ""
    step_verify: Mapping[str, str] = MappingProxyType({})
    """The verify commands of single steps, by the step's name."""
    setup: str = ""
    may_push: bool = False
    limits: Mapping[str, float] = MappingProxyType({})
    """By name: turns, duration, tokens and cost."""
    search_path: str = ""
    """The user's PATH, which cron does not have."""
    approved_step: str = ""
    plan_file: str = ""
    """The plan that the user named, as `Repository.shown` gives it."""
    plan_in_checkout: str = ""
    """Its path within the checkout that held it, and so within the loop's worktree. Empty for a plan outside."""
    plan_commands: Mapping[str, str] = MappingProxyType({})
    """That plan's commands when the user last accepted it. Flags may have replaced them since."""
    task_verify: Mapping[str, str] = MappingProxyType({})
    """`step_verify` by each task's key, which stays the same when the plan is reordered."""
    folder: str = ""
    """Where in the worktree the agent and the commands run; empty for its top."""
    base_branch: str = ""
    """The branch that the loop's work is for. Empty for a loop that `start` did not make, or made from no branch."""
    first_commit: str = ""
    """The commit that the loop's branch began at."""
    after_id: str = ""
    """The ID that `start --after` was given."""
    waits_for: str = ""
    """That loop's key and instance, until this one has begun from its work."""

    @property
    def all_verify_commands(self) -> tuple[str, ...]:
        commands = (self.verify, *self.step_verify.values())
        return tuple(dict.fromkeys(command for command in commands if command))


class Local(NamedTuple):
    """What means something on this machine only."""

    instance: str = ""
    """Tells the loop from a later one of its name. It gets one when another is queued after it."""
    outbox: str = ""
    checkpoint_before_turn: str = ""
    set_up_for: str = ""
    """The identity of the worktree that is ready for work. Empty for one that loopctl found and never set up."""
    state_written_ns: int = 0
    """The state file's mtime when loopctl last wrote it. Any other shows that something else did."""
    conversation: str = ""
    conversation_cost: float = 0.0
    """What that conversation has cost so far. Agents report this running total, not a turn's own cost."""
    transcript_offset: int | None = 0
    """How far the transcript's tokens are counted. None while it is unknown where the loop's part begins."""
    awaits_subagents_since: float = 0.0
    """When the stop hook last left a turn open, because subagents were still at work."""
    handed_back: bool = False
    """The stop hook has left the next turn to the loopctl that opened the conversation."""
