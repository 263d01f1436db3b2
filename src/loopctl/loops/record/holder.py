"""Who holds a loop, and so starts its next turn.

A `process` or a `child` is a process identity. A `mark` is in the environment of everything that one loopctl process
started, so that those can be found and ended after it has died.
"""

from typing import NamedTuple


class Nobody(NamedTuple):
    last_mark: str = ""
    """What the last driver started may still be running."""


class OurProcess(NamedTuple):
    """A loopctl process that runs the agent headless."""

    process: str
    mark: str
    child: str = ""
    through_plugin: bool = False


class LaunchedConversation(NamedTuple):
    """The agent's own interface, opened by a loopctl process that outlives it.

    `resume --here` holds a loop so too, for the moment before it hands it to the user's conversation.
    """

    process: str
    mark: str
    child: str = ""


class UsersConversation(NamedTuple):
    """A conversation that the user opened. It is not ours to end."""

    process: str
    """The agent's process, or empty if that is unknown."""
    through_plugin: bool = False


LoopctlHolder = OurProcess | LaunchedConversation
Holder = Nobody | LoopctlHolder | UsersConversation
