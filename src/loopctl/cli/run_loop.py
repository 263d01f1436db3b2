"""The part that `resume` and `start` share: run one loop on this terminal, and turn its outcome into an exit code."""

from functools import partial

from loopctl.cli import output
from loopctl.cli.render.progress import Terminal
from loopctl.cli.render.resume_all import show_line_of_loop, show_outcomes
from loopctl.cli.render.resume_position import report_lines
from loopctl.cli.render.run_result import result_json, show_result
from loopctl.cli.render.situation import next_command
from loopctl.cli.render.unpublished import note_unpublished_work
from loopctl.config import Config
from loopctl.driver.options import Options
from loopctl.driver.run_in_mode import Outcome
from loopctl.errors import EXIT_UNFINISHED
from loopctl.install.shims import prepare_conversation_hooks
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.model import Stop
from loopctl.operations.resume import Reporter, Resumed, resume
from loopctl.operations.resume_all import resume_all
from loopctl.operations.resume_plan import ResumePlan
from loopctl.operations.status import find_with_situation
from loopctl.repository import Repository


def run_loop(repo: Repository, config: Config, entry: LoopEntry, options: Options, *, as_json: bool) -> int:
    terminal = Terminal(announcement(options), as_json=as_json)
    resumed = drive(repo, config, entry, options, terminal, partial(report_plan, repo, options, as_json=as_json))
    return show_ending(repo, resumed, options, as_json=as_json)


def drive(
    repo: Repository, config: Config, entry: LoopEntry, options: Options, terminal: Terminal, report: Reporter
) -> Resumed:
    return resume(repo, config, entry, options, terminal, report, partial(prepare_conversation_hooks, repo))


def report_plan(repo: Repository, options: Options, plan: ResumePlan, *, as_json: bool) -> list[str]:
    output.warn(*plan.warnings)
    lines = [] if options.starting else report_lines(repo, plan.position)
    output.say_unless_json(*lines, as_json=as_json)
    return lines


def show_ending(repo: Repository, resumed: Resumed, options: Options, *, as_json: bool) -> int:
    """Returns the exit code."""
    entry = resumed.plan.entry
    ending = resumed.outcome.ending
    still_waits = ending is not None and ending.why is Stop.QUEUED and not resumed.outcome.prompt
    # With --no-launch, a place in the queue is all that was asked.
    exit_code = 0 if still_waits and not options.launch else exit_code_after(resumed.outcome)
    now = find_with_situation(repo, entry.record.key) if ending else None
    following = next_command(*now) if now else ""
    if as_json:
        output.emit_json(result_json(resumed, exit_code, following), ok=exit_code == 0)
    elif ending and still_waits:
        output.note(f"Loop {entry.id} has not begun: it {ending.reason}", f"Next: {following}")
    else:
        show_result(resumed, following)
    if now:
        note_unpublished_work(*now)
    return exit_code


def run_all_loops(
    repo: Repository, config: Config, options: Options, *, jobs: int, dry_run: bool, as_json: bool
) -> int:
    outcomes = resume_all(repo, config, options, show_line_of_loop, jobs=jobs, dry_run=dry_run)
    return show_outcomes(outcomes, dry_run=dry_run, as_json=as_json)


def exit_code_after(outcome: Outcome) -> int:
    if outcome.caused_by:
        return 128 + outcome.caused_by
    # With --here or --no-launch, giving the prompt is all that was asked.
    if outcome.prompt or outcome.ending is None:
        return 0
    if outcome.ending.why is Stop.DONE:
        return 0
    return EXIT_UNFINISHED


def announcement(options: Options) -> str:
    if not options.launches_agent:
        return ""
    return "Execution started..." if options.starting else "Execution restarted..."
