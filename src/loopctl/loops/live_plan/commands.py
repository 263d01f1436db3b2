"""The verify and setup commands of a plan."""

from loopctl.loops.model import task_step_name
from loopctl.loops.plans.model import Plan
from loopctl.loops.record.parts import Grants


def first_grants(plan: Plan, plan_file: str) -> Grants:
    step_verify = {task_step_name(number): task.verify for number, task in enumerate(plan.tasks, 1) if task.verify}
    return Grants(plan_file=plan_file, step_verify=step_verify)
