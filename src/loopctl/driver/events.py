"""What a driver reports as it works. These are facts only: event_text.py has the words for them."""

from typing import NamedTuple

from loopctl.driver.ending import Ending
from loopctl.loops.history.findings import Finding
from loopctl.loops.planned_tasks import PlanChange
from loopctl.system.started_processes import StartedProcess
from loopctl.worktrees.furnish.selection import Refusal
from loopctl.worktrees.repair.receipt import Receipt


class TurnBegan(NamedTuple):
    step_title: str
    number: int
    """Among the turns of this step, from 1."""
    agent_title: str = ""
    """Empty in a loop that has only one agent."""


class AgentSaid(NamedTuple):
    text: str


class AgentSaidTooMuch(NamedTuple):
    pass


class ToolsDenied(NamedTuple):
    agent_title: str
    calls: tuple[str, ...]


class ToolsCanBeAllowed(NamedTuple):
    loop_id: str
    agent_arguments: str
    stand_in: str = ""
    """The agent, unless it is the loop's own. Only that one gets the arguments after `--`."""


class StepCompleted(NamedTuple):
    step_title: str


class StepNotCompleted(NamedTuple):
    reason: str


class MessagesGiven(NamedTuple):
    how_many: int


class MessagesNeverGiven(NamedTuple):
    loop_id: str
    how_many: int


class GateApproved(NamedTuple):
    pass


class SetupBegan(NamedTuple):
    command: str


class SetupLeftFiles(NamedTuple):
    paths: tuple[str, ...]


class FilesLent(NamedTuple):
    paths: tuple[str, ...]


class FilesNotLent(NamedTuple):
    refused: tuple[tuple[str, Refusal], ...]


class AgentStartsAtTop(NamedTuple):
    agent_title: str
    settings_file: str
    folder: str


class VerifyCannotRunYet(NamedTuple):
    command: str
    obstacle: str


class VerifyBegan(NamedTuple):
    command: str


class CommandFailed(NamedTuple):
    last_lines: tuple[str, ...]


class NotifyFailed(NamedTuple):
    failure: str


class AgentDropped(NamedTuple):
    agent_title: str
    reason: str


class AgentCannotStart(NamedTuple):
    agent_title: str
    cause: str


class AgentCannotChange(NamedTuple):
    pass


class UsageNotReported(NamedTuple):
    agent_title: str
    circumstance: str = ""


class RunsHeadlessForUsage(NamedTuple):
    agent_title: str


class SubagentsCutOff(NamedTuple):
    seconds: float


class BackgroundCommandsEnded(NamedTuple):
    commands: tuple[str, ...]


class LeftRunning(NamedTuple):
    processes: tuple[StartedProcess, ...]


class WaitBegan(NamedTuple):
    until: float
    reason: str


class StillWaiting(NamedTuple):
    """Sent several times a second."""

    until: float


class WaitEnded(NamedTuple):
    pass


class CheckpointFailed(NamedTuple):
    cause: str


class LeftOutOfCheckpoints(NamedTuple):
    path: str
    why: str


class RepairProgressed(NamedTuple):
    text: str


class WorktreeRepaired(NamedTuple):
    receipt: Receipt


class StateRestored(NamedTuple):
    shown_path: str
    displaced_to: str


class LeftoverAgentEnded(NamedTuple):
    loop_id: str


class FellBackToHeadless(NamedTuple):
    agent_title: str


class CannotSaveBeforeCommands(NamedTuple):
    cause: str


class PlanChanged(NamedTuple):
    changes: tuple[PlanChange, ...]


class PlanNotFollowed(NamedTuple):
    shown_path: str
    problem: str


class PlanCommandsWait(NamedTuple):
    loop_id: str


class PlanCommandsAccepted(NamedTuple):
    new_commands: tuple[str, ...]


class PlanCommandOverruled(NamedTuple):
    flag_name: str


class PlanEditsCarried(NamedTuple):
    plan_name: str
    branch: str


class AgentAddedTasks(NamedTuple):
    plan_name: str
    task_count: int


class ProgressNotWritten(NamedTuple):
    plan_name: str
    cause: str


class WaitingForOtherMerge(NamedTuple):
    pass


class LeftoversCommitted(NamedTuple):
    paths: tuple[str, ...]


class CommandsEditedFiles(NamedTuple):
    paths: tuple[str, ...]


class BringingBaseIn(NamedTuple):
    base: str
    commit_count: int


class ConflictsGoToAgent(NamedTuple):
    agent_title: str
    paths: tuple[str, ...]


class BaseMovedMeanwhile(NamedTuple):
    base: str


class PlanLeftAsEdited(NamedTuple):
    plan_name: str
    base: str


class WorkChecked(NamedTuple):
    findings: tuple[Finding, ...]


class AwaitsPredecessor(NamedTuple):
    reason: str


class EarlierWorkCommitted(NamedTuple):
    loop_id: str
    paths: tuple[str, ...]


class BeganAfter(NamedTuple):
    loop_id: str
    branch: str
    commit: str


class NotTakenOver(NamedTuple):
    what: str
    cause: str


class NotPublished(NamedTuple):
    cause: str


class FilesStayHere(NamedTuple):
    paths: tuple[str, ...]
    uncommits: bool
    """Whether one of them is in a commit, so that commits from there on are published as uncommitted work."""


class TooLargeToPublish(NamedTuple):
    paths: tuple[str, ...]


class LeaseLapsed(NamedTuple):
    loop_id: str
    cause: str
    command: str
    """The one that is paused."""


class LeaseRegained(NamedTuple):
    pass


class WaitingOutLease(NamedTuple):
    loop_id: str
    seconds: float


class CommandsArrived(NamedTuple):
    loop_id: str
    machine: str
    commands: tuple[tuple[str, str], ...]
    """Each with what it is for."""


class CopyIsBehind(NamedTuple):
    machine: str


class UnsentStateReplaced(NamedTuple):
    kept_at: str


class Released(NamedTuple):
    ending: Ending


TurnEvent = (
    TurnBegan
    | AgentSaid
    | AgentSaidTooMuch
    | ToolsDenied
    | ToolsCanBeAllowed
    | StepCompleted
    | StepNotCompleted
    | WorkChecked
    | MessagesGiven
    | MessagesNeverGiven
    | GateApproved
    | VerifyBegan
    | CommandFailed
    | Released
)
AgentEvent = (
    AgentStartsAtTop
    | FellBackToHeadless
    | LeftoverAgentEnded
    | AgentDropped
    | AgentCannotStart
    | AgentCannotChange
    | UsageNotReported
    | RunsHeadlessForUsage
    | SubagentsCutOff
    | BackgroundCommandsEnded
    | LeftRunning
)
DrivingEvent = (
    NotifyFailed
    | WaitBegan
    | StillWaiting
    | WaitEnded
    | AwaitsPredecessor
    | EarlierWorkCommitted
    | BeganAfter
    | NotTakenOver
)
WorktreeEvent = (
    SetupBegan
    | SetupLeftFiles
    | FilesLent
    | FilesNotLent
    | VerifyCannotRunYet
    | CheckpointFailed
    | CannotSaveBeforeCommands
    | LeftOutOfCheckpoints
    | RepairProgressed
    | WorktreeRepaired
    | StateRestored
)
PlanEvent = (
    PlanChanged
    | PlanNotFollowed
    | PlanCommandsWait
    | PlanCommandsAccepted
    | PlanCommandOverruled
    | PlanEditsCarried
    | AgentAddedTasks
    | ProgressNotWritten
)
MergeEvent = (
    WaitingForOtherMerge
    | LeftoversCommitted
    | CommandsEditedFiles
    | BringingBaseIn
    | ConflictsGoToAgent
    | BaseMovedMeanwhile
    | PlanLeftAsEdited
)
RemoteEvent = (
    NotPublished
    | FilesStayHere
    | TooLargeToPublish
    | LeaseLapsed
    | LeaseRegained
    | WaitingOutLease
    | CommandsArrived
    | CopyIsBehind
    | UnsentStateReplaced
)
Event = TurnEvent | AgentEvent | DrivingEvent | WorktreeEvent | PlanEvent | MergeEvent | RemoteEvent
