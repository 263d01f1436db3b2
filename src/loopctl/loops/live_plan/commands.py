"""A plan's verify and setup commands. Whatever can edit the plan could put anything there, so the user accepts them."""

from collections.abc import Mapping, Sequence

from loopctl.loops.live_plan.digests import first_keys
from loopctl.loops.model import task_step_name
from loopctl.loops.planned_tasks import PlannedTask
from loopctl.loops.plans.model import Plan
from loopctl.loops.record.parts import Grants

VERIFY = "verify"
SETUP = "setup"


def first_grants(plan: Plan) -> Grants:
    commands = commands_of(plan, dict(enumerate(first_keys(plan))))
    step_verify = {task_step_name(number): task.verify for number, task in enumerate(plan.tasks, 1) if task.verify}
    return accept(Grants(step_verify=step_verify), changed_commands(Grants(), commands))


def commands_of(plan: Plan, keys_by_index: Mapping[int, str]) -> dict[str, str]:
    """Return the plan's own two commands by name, and each task's by its key. One that isn't given is empty."""
    commands = {VERIFY: plan.verify, SETUP: plan.setup}
    for index, key in keys_by_index.items():
        commands[key] = plan.tasks[index].verify
    return commands


def changed_commands(grants: Grants, commands: Mapping[str, str]) -> dict[str, str]:
    return {name: command for name, command in commands.items() if command != grants.plan_commands.get(name, "")}


def replaced_by_flags(grants: Grants) -> list[str]:
    """Name those of the plan's own two commands that a flag has replaced. As at `start`, the flag wins."""
    in_force = {VERIFY: grants.verify, SETUP: grants.setup}
    return [name for name, command in in_force.items() if command != grants.plan_commands.get(name, "")]


def accept(grants: Grants, changed: Mapping[str, str]) -> Grants:
    for_tasks = {key: command for key, command in changed.items() if key not in (VERIFY, SETUP)}
    return grants._replace(
        verify=changed.get(VERIFY, grants.verify),
        setup=changed.get(SETUP, grants.setup),
        task_verify={**grants.task_verify, **for_tasks},
        plan_commands={**grants.plan_commands, **changed},
    )


def renumber(grants: Grants, tasks: Sequence[PlannedTask]) -> Grants:
    """Put each task's verify command under the name that its step has now."""
    commands = {task.step_name: grants.task_verify.get(task.key, "") for task in tasks}
    return grants._replace(step_verify={name: command for name, command in commands.items() if command})
