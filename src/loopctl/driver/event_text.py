"""The words for the driver's events. The terminal shares them with the log, which hooks write without loading cli/."""

from typing import assert_never

from loopctl.driver import events
from loopctl.driver.finding_text import finding_lines
from loopctl.driver.lending_text import not_lent_lines, some_of
from loopctl.driver.plan_change_text import plan_change_line
from loopctl.driver.remote_text import remote_lines
from loopctl.system.printable import argument, counted, moment_text, time_text
from loopctl.system.started_processes import StartedProcess


def lines_for(event: events.Event) -> list[str]:
    if isinstance(event, events.TurnEvent):
        return _turn_lines(event)
    if isinstance(event, events.AgentEvent):
        return _agent_lines(event)
    if isinstance(event, events.DrivingEvent):
        return _driving_lines(event)
    if isinstance(event, events.WorktreeEvent):
        return _worktree_lines(event)
    if isinstance(event, events.PlanEvent):
        return _plan_lines(event)
    if isinstance(event, events.RemoteEvent):
        return remote_lines(event)
    return _merge_lines(event)


def _turn_lines(event: events.TurnEvent) -> list[str]:
    match event:
        case events.TurnBegan():
            return [_heading_of_turn(event)]
        case events.AgentSaid(text):
            return [f"  {text}"]
        case events.AgentSaidTooMuch():
            return ["The agent has said too much; the rest is not shown"]
        case events.ToolsDenied(agent_title, calls):
            return [f"{agent_title} was denied: {', '.join(calls)}"]
        case events.ToolsCanBeAllowed(loop_id, agent_arguments, stand_in=""):
            return [f"To allow that: loopctl resume {argument(loop_id)} -- {agent_arguments}"]
        case events.ToolsCanBeAllowed(_, agent_arguments, stand_in):
            return [f"To allow that, add this to `loopctl config {stand_in}_args`: {agent_arguments}"]
        case events.StepCompleted(step_title):
            return [f"Complete: {step_title}"]
        case events.StepNotCompleted(reason):
            return [f"Not complete: {reason}"]
        case events.WorkChecked(findings):
            return [f"Warning: {text}" for text in finding_lines(findings)]
        case events.MessagesGiven(count):
            return ["Passed your message on" if count == 1 else f"Passed {count} messages of yours on"]
        case events.MessagesNeverGiven(loop_id, count):
            name = argument(loop_id)
            return [
                f"Warning: the loop ended before the agent got {count} of your messages; see `loopctl status {name}`",
                f"To have it act on one: loopctl resume {name} -m TEXT",
            ]
        case events.GateApproved():
            return ["Approved"]
        case events.VerifyBegan(command):
            return [f"Verifying: {command}"]
        case events.CommandFailed(last_lines):
            return [f"  {line}" for line in last_lines]
        case events.Released(ending):
            return [f"Stopped, {ending}"]
        case _:
            assert_never(event)


def _heading_of_turn(turn: events.TurnBegan) -> str:
    details = [f"turn {turn.number}"] if turn.number > 1 else []
    if turn.agent_title:
        details.append(turn.agent_title)
    return f"{turn.step_title} ({', '.join(details)})" if details else turn.step_title


def _agent_lines(event: events.AgentEvent) -> list[str]:
    match event:
        case events.AgentStartsAtTop(agent_title, settings_file, folder):
            return [f"{agent_title} starts at the top, where it finds {settings_file}, and is told to work in {folder}"]
        case events.FellBackToHeadless(agent_title):
            return [f"{agent_title} can't be opened with loopctl's hooks here, so it runs headless"]
        case events.LeftoverAgentEnded(loop_id):
            return [f"Stopped the agent that the last driver of {loop_id} left running"]
        case events.AgentDropped(agent_title, reason):
            return [f"Warning: the loop does without {agent_title} until it is resumed: {reason}"]
        case events.AgentCannotStart(agent_title, cause):
            return [f"Warning: {agent_title} won't be able to take its turns: {cause}"]
        case events.AgentCannotChange():
            return ["Warning: the same agent takes every step here, so no fallback or reviewer takes over"]
        case events.UsageNotReported(agent_title, circumstance):
            reporter = f"{agent_title} reports no usage {circumstance}".rstrip()
            return [f"Warning: {reporter}, so --max-usage doesn't pause it"]
        case events.RunsHeadlessForUsage(agent_title):
            return [f"The loop runs headless, since only then does {agent_title} report the usage for --max-usage"]
        case events.SubagentsCutOff(seconds):
            return [f"Warning: ended what the agent still waited for {time_text(seconds)} after its reply"]
        case events.BackgroundCommandsEnded(commands):
            return [f"Ended what the turn left running in the background: {some_of(commands)}"]
        case events.LeftRunning(processes):
            return left_running_lines(processes)
        case _:
            assert_never(event)


def left_running_lines(processes: tuple[StartedProcess, ...]) -> list[str]:
    pids = " ".join(str(pid) for process in processes for pid in process.pids)
    listed = [f"  {process.pids[0]}  {process.command}" for process in processes]
    return ["Warning: the loop started these, and they are still running:", *listed, f"To end them: kill {pids}"]


def _driving_lines(event: events.DrivingEvent) -> list[str]:
    match event:
        case events.NotifyFailed(failure):
            return [f"Warning: the notify command failed: {failure[:300]}"]
        case events.WaitBegan(until, reason):
            return [f"Waiting until {moment_text(until, '%H:%M:%S')}: {reason}"]
        case events.StillWaiting() | events.WaitEnded():
            return []
        case events.AwaitsPredecessor(reason):
            return [f"The loop {reason}"]
        case events.EarlierWorkCommitted(loop_id, paths):
            return [f"Committed what {loop_id} left uncommitted: {some_of(paths)}"]
        case events.BeganAfter(loop_id, branch, commit):
            return [f"Beginning after {loop_id}, from {branch} at {commit[:12]}"]
        case events.NotTakenOver(what, cause):
            return [f"Warning: the loop begins without {what}: {cause}"]
        case _:
            assert_never(event)


def _worktree_lines(event: events.WorktreeEvent) -> list[str]:
    match event:
        case events.SetupBegan(command):
            return [f"Setting up: {command}"]
        case events.SetupLeftFiles(paths):
            return [f"Warning: setup left what git doesn't ignore, and the agent may commit it: {some_of(paths)}"]
        case events.FilesLent(paths):
            return [f"Lent: {some_of(paths)}"]
        case events.FilesNotLent(refused):
            return not_lent_lines(refused)
        case events.VerifyCannotRunYet(command, obstacle):
            return [f"Warning: `{command}` can't be run yet: {obstacle}. Unless the agent mends that, the loop stops"]
        case events.CheckpointFailed(cause):
            return [f"Warning: no checkpoint was saved: {cause}"]
        case events.CannotSaveBeforeCommands(cause):
            return [f"Warning: loopctl can't save before the agent's commands: {cause}"]
        case events.LeftOutOfCheckpoints(path, why):
            return [f"Not in checkpoints: {path} ({why})"]
        case events.RepairProgressed(text):
            return [text]
        case events.WorktreeRepaired(receipt):
            return receipt.lines()
        case events.StateRestored(shown_path, displaced_to=""):
            return [f"Restored {shown_path} from the last checkpoint"]
        case events.StateRestored(shown_path, displaced_to):
            return [f"Restored {shown_path} from the last checkpoint; the file that stood there is now {displaced_to}"]
        case _:
            assert_never(event)


def _plan_lines(event: events.PlanEvent) -> list[str]:
    match event:
        case events.PlanChanged(changes):
            return [plan_change_line(changes)]
        case events.PlanNotFollowed(shown_path, problem):
            return [f"Warning: {shown_path} {problem}, so the loop's tasks stay as they were"]
        case events.PlanCommandsWait(loop_id):
            resume = f"loopctl resume {argument(loop_id)}"
            return [f"Warning: a verify or setup command changed in the plan. It counts only once you type `{resume}`"]
        case events.PlanCommandsAccepted(()):
            return ["A verify or setup command was removed from the plan, and no longer runs"]
        case events.PlanCommandsAccepted(new_commands):
            return [f"The plan's commands changed. New: {', '.join(f'`{command}`' for command in new_commands)}"]
        case events.PlanCommandOverruled(flag_name):
            return [f"The plan's {flag_name} command changed, but the one that you gave with --{flag_name} stays"]
        case events.PlanEditsCarried(plan_name, branch):
            return [f"{branch} has your edits to {plan_name} too"]
        case events.AgentAddedTasks(plan_name, count):
            return [f"Open tasks that are only in the worktree's {plan_name}, and run once yours has them: {count}"]
        case events.ProgressNotWritten(plan_name, cause):
            return [f"Warning: the progress in {plan_name} is not committed: {cause}"]
        case _:
            assert_never(event)


def _merge_lines(event: events.MergeEvent) -> list[str]:
    match event:
        case events.WaitingForOtherMerge():
            return ["Waiting for another merge to finish"]
        case events.LeftoversCommitted(paths):
            return [f"Committed what was left over: {some_of(paths)}"]
        case events.CommandsEditedFiles(paths):
            return [f"Setup or verify changed {some_of(paths)}; that is committed, and tested again"]
        case events.BringingBaseIn(base, commit_count):
            return [f"Bringing in {counted(commit_count, 'new commit')} of {base}"]
        case events.ConflictsGoToAgent(agent_title, paths):
            return [f"Conflicts in {some_of(paths)}; {agent_title} gets a turn at them"]
        case events.BaseMovedMeanwhile(base):
            return [f"{base} has moved meanwhile, so this begins again"]
        case events.PlanLeftAsEdited(plan_name, base):
            return [f"Your {plan_name} stays as you edited it. The version on {base} has the loop's ticks"]
        case _:
            assert_never(event)
