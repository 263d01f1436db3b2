"""The part that `resume` and `start` share: run one loop on this terminal, and turn its outcome into an exit code."""

from functools import partial

from loopctl.cli import output
from loopctl.cli.render.progress import Terminal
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
from loopctl.operations.resume import resume
from loopctl.operations.resume_plan import ResumePlan
from loopctl.operations.status import find_with_situation
from loopctl.repository import Repository


def run_loop(repo: Repository, config: Config, entry: LoopEntry, options: Options, *, as_json: bool) -> int:
    def report(plan: ResumePlan) -> list[str]:
        output.warn(*plan.warnings)
        lines = [] if options.starting else report_lines(repo, plan.position)
        output.say_unless_json(*lines, as_json=as_json)
        return lines

    terminal = Terminal(_announcement(options), as_json=as_json)
    resumed = resume(repo, config, entry, options, terminal, report, partial(prepare_conversation_hooks, repo))

    exit_code = exit_code_after(resumed.outcome)
    now = find_with_situation(repo, entry.record.key) if resumed.outcome.ending else None
    following = next_command(*now) if now else ""
    if as_json:
        output.emit_json(result_json(resumed, exit_code, following), ok=exit_code == 0)
    else:
        show_result(resumed, following)
    if now:
        note_unpublished_work(*now)
    return exit_code


def exit_code_after(outcome: Outcome) -> int:
    if outcome.caused_by:
        return 128 + outcome.caused_by
    # With --here or --no-launch, giving the prompt is all that was asked.
    if outcome.prompt or outcome.ending is None:
        return 0
    if outcome.ending.why is Stop.DONE:
        return 0
    return EXIT_UNFINISHED


def _announcement(options: Options) -> str:
    if not options.launches_agent:
        return ""
    return "Execution started..." if options.starting else "Execution restarted..."
