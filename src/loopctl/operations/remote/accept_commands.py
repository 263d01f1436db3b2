"""Have the user accept what a loop from another machine would run here."""

from dataclasses import replace
from typing import NamedTuple

from loopctl.config import Config
from loopctl.driver.agent_choice import choose_agent
from loopctl.driver.event_listener import ANSWER_SECONDS, Listener
from loopctl.driver.events import CommandsArrived
from loopctl.driver.options import Options
from loopctl.errors import UsageError
from loopctl.loops.live_plan.copies import Copy
from loopctl.loops.plans.reader import plan_in
from loopctl.loops.record.parts import Grants
from loopctl.operations.remembered_flags import grants_after
from loopctl.remote.incoming.arriving_loop import ArrivingLoop
from loopctl.system.printable import argument
from loopctl.system.text_files import TextFile


class Command(NamedTuple):
    purpose: str
    text: str


class NotAcceptedError(UsageError):
    kind = "commands_not_accepted"


def grants_on_arrival(config: Config, arriving: ArrivingLoop, options: Options) -> Grants:
    """The user's flags replace the sender's commands at once, so that one which was never shown is never stored."""
    return _with_flags(config, arriving.record.grants, options)


def commands_to_accept(config: Config, arriving: ArrivingLoop, options: Options, known: Grants) -> list[Command]:
    """Leave out those that the user has just typed, and those that this clone ran for the loop before."""
    typed = _with_flags(config, Grants(), options)
    trusted = {*_commands_in(typed), *_commands_in(known), *_commands_in_plan(known)}
    arrived = [*_commands_in(grants_on_arrival(config, arriving, options)), *_commands_in_plan_file(arriving)]
    return [command for command in dict.fromkeys(arrived) if command not in trusted]


def accept_commands(arriving: ArrivingLoop, commands: list[Command], options: Options, listener: Listener) -> None:
    if not commands:
        return
    card = arriving.contents.card
    listener.show(CommandsArrived(card.name, card.writer.machine, tuple(commands)))
    if not options.accept_commands and not listener.confirm("Run them?", ANSWER_SECONDS):
        raise NotAcceptedError(
            f"Loop {card.name} was not taken up, since its commands were not accepted",
            "If you trust them, add --accept-commands. --verify, --setup and --agent give others in their place.",
        )


def _with_flags(config: Config, grants: Grants, options: Options) -> Grants:
    only_flags = replace(options, launch=False)
    return grants_after(grants, only_flags, choose_agent(config, options, grants), search_path="")


def _commands_in(grants: Grants) -> list[Command]:
    commands = [
        Command("agent", grants.agent_command or grants.agent),
        Command("agent's arguments", " ".join(map(argument, grants.agent_arguments))),
        Command("fallback", ", ".join(grants.fallback or ())),
        Command("reviewer", grants.reviewer),
        Command("setup", grants.setup),
        *(Command("verify", text) for text in (*grants.all_verify_commands, *grants.task_verify.values())),
    ]
    return [command for command in commands if command.text]


def _commands_in_plan(grants: Grants) -> list[Command]:
    return [Command("setup" if name == "setup" else "verify", text) for name, text in grants.plan_commands.items()]


def _commands_in_plan_file(arriving: ArrivingLoop) -> list[Command]:
    """A typed `resume` takes in a plan's changed commands, so those of a plan that has travelled count too."""
    data = arriving.contents.files.get(Copy.FOLLOWED)
    if not data or not arriving.record.grants.plan_file:
        return []
    plan = plan_in(TextFile(arriving.record.grants.plan_file, data))
    commands = [Command("setup", plan.setup), Command("verify", plan.verify)]
    commands += [Command("verify", task.verify) for task in plan.tasks]
    return [command for command in commands if command.text]
