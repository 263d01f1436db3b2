"""Have the user accept what a loop from another machine would run here."""

from dataclasses import replace
from typing import NamedTuple

from loopctl.config import Config
from loopctl.driver.agent_choice import choose_agent
from loopctl.driver.event_listener import ANSWER_SECONDS, Listener
from loopctl.driver.events import CommandsArrived
from loopctl.driver.options import Options
from loopctl.driver.plan_following import follow
from loopctl.errors import UsageError
from loopctl.loops.live_plan.present_plan import PresentPlan
from loopctl.loops.planned_tasks import Moment
from loopctl.loops.plans.reader import plan_in
from loopctl.loops.record.parts import Grants
from loopctl.loops.record.transitions import Record
from loopctl.operations.remembered_flags import grants_after
from loopctl.remote.incoming.arriving_loop import ArrivingLoop
from loopctl.remote.incoming.refusal import refusing_malformed
from loopctl.remote.parcel_format import plan_among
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
    trusted = {*_commands_in(typed), *_commands_in(known)}
    with refusing_malformed(arriving.contents.card):
        grants = grants_on_arrival(config, arriving, options)
    with_plan = _with_commands_of_plan(arriving, grants)
    arrived = [*_commands_in(grants), *_commands_in(with_plan)]
    new = [command for command in dict.fromkeys(arrived) if command not in trusted]
    return new + _dropped(known, with_plan, options)


def _dropped(known: Grants, arrived: Grants, options: Options) -> list[Command]:
    """To lose a check or an argument that restricts its agent is as much a change to a loop as to get another."""
    dropped = []
    if options.verify is None:
        dropped += [Command("dropped verify", text) for text in _lost_verify_commands(known, arrived)]
    if options.setup is None and known.setup and not arrived.setup:
        dropped.append(Command("dropped setup", known.setup))
    keeps_agent = options.arguments is None and not options.agent and not options.agent_command
    if keeps_agent and known.agent_arguments and not arrived.agent_arguments:
        dropped.append(Command("dropped agent's arguments", _as_typed(known.agent_arguments)))
    if options.reviews is None and known.reviews and not arrived.reviews:
        dropped.append(Command("dropped review", known.reviewer or "by the loop's own agent"))
    return dropped


def _lost_verify_commands(known: Grants, arrived: Grants) -> list[str]:
    """A command counts as lost where it was, though another task may still have the same."""
    lost = [text for text in known.all_verify_commands if text not in arrived.all_verify_commands]
    lost += [text for key, text in known.task_verify.items() if arrived.task_verify.get(key) != text]
    if known.verify != arrived.verify:
        lost.append(known.verify)
    return [text for text in dict.fromkeys(lost) if text]


def _as_typed(arguments: tuple[str, ...]) -> str:
    return " ".join(map(argument, arguments))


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
        Command("agent's arguments", _as_typed(grants.agent_arguments)),
        Command("fallback", ", ".join(grants.fallback or ())),
        Command("reviewer", grants.reviewer),
        Command("setup", grants.setup),
        *(Command("verify", text) for text in (*grants.all_verify_commands, *grants.task_verify.values())),
    ]
    return [command for command in commands if command.text]


def _with_commands_of_plan(arriving: ArrivingLoop, grants: Grants) -> Grants:
    """A typed `resume` takes in a plan's changed commands, so those of a plan that has travelled count too."""
    data = plan_among(arriving.contents.files)
    if not data or not grants.plan_file or not arriving.loop.planned_tasks():
        return grants
    record = Record(arriving.loop.key, progress=arriving.record.progress, grants=grants)
    with refusing_malformed(arriving.contents.card):
        present = PresentPlan(data, plan_in(TextFile(grants.plan_file, data)))
        return follow(arriving.copy_of_loop(), record, present, Moment.BETWEEN_TASKS, typed=True).grants
