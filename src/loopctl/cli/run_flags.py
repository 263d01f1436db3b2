"""The flags that `resume` and `start` share."""

import math
import re
import sys
from typing import Annotated

import typer

from loopctl.agents.registry import AGENT_NAMES
from loopctl.errors import UsageError

_LARGEST_LIMIT = 1e14
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = r"\d{1,9}(?:\.\d+)?"

Agent = Annotated[
    str,
    typer.Option(
        metavar="|".join(AGENT_NAMES),
        show_default=False,
        help="Default: the loop's last, then the configured one, then the first on PATH. Arguments after -- go to it.",
    ),
]
AgentCommand = Annotated[
    str,
    typer.Option(
        "--agent-cmd", metavar="CMD", show_default=False, help="Any other program: prompt on stdin, reply on stdout."
    ),
]
Headless = Annotated[bool, typer.Option("--headless", help="Don't open the agent's own interface on a terminal.")]
Detach = Annotated[bool, typer.Option("--detach", "-d", help="Run headless in the background, once under way.")]
NoLaunch = Annotated[bool, typer.Option("--no-launch", help="Do everything but the launch, and print the prompt.")]
PullRequest = Annotated[bool, typer.Option("--pr", help="Let the agent push and open a pull request. Remembered.")]
Verify = Annotated[
    str | None, typer.Option(metavar="CMD", help="A shell command that must pass before a promise counts. Remembered.")
]
Setup = Annotated[
    str | None,
    typer.Option(metavar="CMD", help="A shell command that sets up a new or recreated worktree. Remembered."),
]
MaxTurns = Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop after N turns.")]
MaxDuration = Annotated[str | None, typer.Option(metavar="TIME", help="Stop after this long: 45s, 90m, 1h30m.")]
MaxTokens = Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop after the turn that reaches N tokens.")]
MaxCost = Annotated[
    float | None, typer.Option(min=0, metavar="USD", help="Stop at this cost, if the agent reports one.")
]


def limits(turns: int | None, duration: str | None, tokens: int | None, cost: float | None) -> dict[str, float]:
    if cost is not None and math.isnan(cost):
        raise UsageError("--max-cost is not a number", "Write it like 5 or 0.50.")
    seconds = parse_duration(duration) if duration else None
    given = {"turns": turns, "duration": seconds, "tokens": tokens, "cost": cost}
    return {name: min(amount, _LARGEST_LIMIT) for name, amount in given.items() if amount is not None}


def parse_duration(text: str) -> float:
    """Read `90m` or `1h30m` as seconds. A bare number is minutes, as in a state file's `max_duration`."""
    compact = "".join(text.lower().split())
    if re.fullmatch(_AMOUNT, compact):
        compact += "m"
    if not re.fullmatch(f"({_AMOUNT}[smhd])+", compact):
        raise UsageError(f"`{text}` is not a duration", "Write it like 45s, 90m or 1h30m.")
    return sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in re.findall(f"({_AMOUNT})([smhd])", compact))


def on_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def refuse_together(**flags: object) -> None:
    given = [f"--{name.replace('_', '-')}" for name, value in flags.items() if _was_given(value)]
    if len(given) > 1:
        raise UsageError(f"{' and '.join(given)} can't be used together", "Leave one out.")


def _was_given(value: object) -> bool:
    """An index of 0 was given, although it is false."""
    return value is not None and value is not False and value != ""
