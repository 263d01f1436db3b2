"""What `--detach` says once the loops are under way."""

import os

from loopctl.cli.detach import UnderWay
from loopctl.cli.render.resume_all import outcome_lines, outcomes_json
from loopctl.cli.render.run_result import plan_json
from loopctl.driver.ending import Ending
from loopctl.loops.model import Stop
from loopctl.operations.resume_all import Outcomes, exit_code_of
from loopctl.operations.resume_plan import ResumePlan
from loopctl.system.printable import argument
from loopctl.worktrees.repair.receipt import Receipt


def loop_under_way(plan: ResumePlan, repairs: list[Receipt], *, is_waiting: bool) -> UnderWay:
    """The JSON has every key of a run's result, with no outcome yet."""
    name = argument(plan.entry.id)
    follow = f"loopctl logs {name} -f"
    progress = plan.entry.record.progress
    result = {
        **plan_json(plan),
        "outcome": None,
        "reason": "",
        "exit_code": 0,
        "next": follow,
        "prompt": None,
        "tokens": progress.tokens,
        "cost": round(progress.cost, 6),
        "repairs": [receipt.as_json() for receipt in repairs],
        "findings": [],
        "detached": True,
        "pid": os.getpid(),
    }
    line = f"Loop {plan.entry.id} {'waits' if is_waiting else 'runs'} in the background (pid {os.getpid()})"
    hints = [f"Follow it: {follow}, or loopctl status --watch", f"Stop it:   loopctl cancel {name}"]
    return UnderWay([line], hints, result)


def loop_ended_at_once(plan: ResumePlan, repairs: list[Receipt], ending: Ending) -> UnderWay:
    """It did start, so the exit code is 0 as for a slower loop: a script must not depend on the agent's speed."""
    review = f"loopctl status {argument(plan.entry.id)}"
    result = loop_under_way(plan, repairs, is_waiting=False).json
    result |= {"outcome": ending.why.value, "reason": ending.reason, "next": review}
    how = "is done already" if ending.why is Stop.DONE else f"has stopped already, {ending}"
    return UnderWay([f"Loop {plan.entry.id} {how}"], [f"Next: {review}"], result)


def all_under_way(outcomes: Outcomes, shown_log: str) -> UnderWay:
    exit_code = exit_code_of(outcomes.values())
    result = {**outcomes_json(outcomes, dry_run=False), "detached": True, "pid": os.getpid()}
    hints = [
        f"They go on in the background (pid {os.getpid()}), which reports to {shown_log}",
        "Follow them: loopctl status --watch",
    ]
    return UnderWay(outcome_lines(outcomes), hints, result, exit_code)
