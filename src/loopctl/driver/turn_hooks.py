"""Give a headless turn the hooks that save around what the agent does and pass messages on, installed or not."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from loopctl.agents.base import Agent, Launch
from loopctl.agents.hook_protocol import AROUND_ACTIONS
from loopctl.driver.events import CannotSaveBeforeCommands
from loopctl.driver.message_delivery import taking_messages
from loopctl.driver.run import Run
from loopctl.errors import LoopctlError

HookCommands = Callable[[str], Mapping[str, str]]
"""Given an agent's name, makes loopctl's hooks ready for one launch and returns their commands by event."""


@contextmanager
def with_saving_hooks(run: Run, agent: Agent, launch: Launch, hook_commands: HookCommands) -> Iterator[Launch]:
    """Give the launch for a turn that runs in this block. If it can't have the hooks, say so, and go on without."""
    if "command" not in agent.hook_events:
        yield launch
        return
    with ExitStack() as turn:
        arguments = None
        try:
            # No stop hook is among them, so they can't take a step of the loop.
            commands = {event: line for event, line in hook_commands(agent.name).items() if event in AROUND_ACTIONS}
            arguments = turn.enter_context(agent.hooks_for_turn(launch, commands))
            if arguments is not None:
                turn.enter_context(taking_messages(run))
            cause = f"{agent.title} won't run loopctl's hooks with these settings"
        except (LoopctlError, OSError) as error:
            cause = str(error)
        if arguments is None:
            run.emit_once(CannotSaveBeforeCommands(cause))
            yield launch
        else:
            yield replace(launch, arguments=(*launch.arguments, *arguments))
