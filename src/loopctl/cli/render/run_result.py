"""What `resume` and `start` say of their plan, and of how the run ended."""

from typing import Any

from loopctl.cli import output
from loopctl.cli.render.findings import findings_json
from loopctl.cli.render.resume_position import report_json
from loopctl.driver.ending import Ending
from loopctl.driver.finding_text import finding_lines
from loopctl.driver.options import Options
from loopctl.loops.model import Stop
from loopctl.loops.record.parts import Progress
from loopctl.operations.resume import Resumed
from loopctl.operations.resume_plan import ResumePlan
from loopctl.repository import Repository
from loopctl.system.printable import argument


def planned_actions(repo: Repository, plan: ResumePlan, options: Options) -> list[str]:
    state_file = plan.entry.record.seen.state_file
    actions = [f"repair {repo.shown(damage.path)}: {damage.summary}; {damage.remedy}" for damage in plan.repairs]
    if plan.entry.loss:
        actions.append(f"restore {state_file} from the last checkpoint")
    if plan.message:
        actions.append("add a follow-up task" if plan.message_is_task else "keep the message for every later prompt")
    actions.append(f"update {state_file}")
    if options.launches_agent:
        actions.append(f"launch {plan.agent.title}")
    return actions


def plan_json(plan: ResumePlan) -> dict[str, Any]:
    return {
        "id": plan.entry.id,
        "format": plan.entry.record.seen.format,
        "worktree": plan.entry.worktree,
        "branch": plan.entry.branch or None,
        "report": report_json(plan.position),
        "warnings": list(plan.warnings),
    }


def result_json(resumed: Resumed, exit_code: int, next_command: str) -> dict[str, Any]:
    ending = resumed.outcome.ending
    return {
        **plan_json(resumed.plan),
        "outcome": ending.why if ending else None,
        "reason": ending.reason if ending else "",
        "exit_code": exit_code,
        "next": next_command or None,
        "prompt": resumed.outcome.prompt or None,
        "tokens": resumed.record.progress.tokens,
        "cost": round(resumed.record.progress.cost, 6),
        "repairs": [receipt.as_json() for receipt in resumed.receipts],
        "findings": findings_json(resumed.findings()),
    }


def show_result(resumed: Resumed, next_command: str) -> None:
    loop_id, ending = resumed.plan.entry.id, resumed.outcome.ending
    if resumed.outcome.prompt or ending is None:
        output.say_block(f"\n{resumed.outcome.prompt}")
    elif ending.why is Stop.DONE:
        output.say(_done_line(loop_id, ending, resumed.record.progress))
        output.warn(*finding_lines(resumed.findings()))
        if next_command:
            output.note(f"Review: loopctl status {argument(loop_id)}", f"Next: {next_command}")
    else:
        output.warn(*finding_lines(resumed.findings()))
        output.note(f"Loop {loop_id} has stopped, {ending}", f"Next: {next_command}")


def _done_line(loop_id: str, ending: Ending, progress: Progress) -> str:
    line = f"Loop {loop_id} is done"
    if ending.reason:
        line += f": {ending.reason}"
    used = []
    if progress.tokens:
        used.append(f"{progress.tokens:,} tokens")
    if progress.cost:
        used.append(f"${progress.cost:.2f}")
    if used:
        line += f" ({', '.join(used)})"
    return line
