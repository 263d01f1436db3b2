"""The flags that `resume` and `start` share."""

import math
import sys
from typing import Annotated

import typer

from loopctl.agents.registry import AGENT_NAMES
from loopctl.driver.budget import parse_duration
from loopctl.errors import UsageError

_NO_LIMIT = 1e14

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
NoLaunch = Annotated[bool, typer.Option("--no-launch", help="Do everything but the launch, and print the prompt.")]
PullRequest = Annotated[bool, typer.Option("--pr", help="Let the agent push and open a pull request. Remembered.")]
Verify = Annotated[
    str | None, typer.Option(metavar="CMD", help="A shell command that must pass before a promise counts. Remembered.")
]
Setup = Annotated[
    str | None, typer.Option(metavar="CMD", help="A shell command that prepares a new or rebuilt worktree. Remembered.")
]
MaxTurns = Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop after N turns.")]
MaxDuration = Annotated[str | None, typer.Option(metavar="TIME", help="Stop after this long: 45s, 90m, 1h30m.")]
MaxTokens = Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop after the turn that reaches N tokens.")]
MaxCost = Annotated[
    float | None, typer.Option(min=0, metavar="USD", help="Stop at this cost (Claude Code reports one).")
]


def limits(turns: int | None, duration: str | None, tokens: int | None, cost: float | None) -> dict[str, float]:
    if cost is not None and math.isnan(cost):
        raise UsageError("--max-cost is not a number", "Write it like 5 or 0.50.")
    given = {"turns": turns, "duration": duration and parse_duration(duration), "tokens": tokens, "cost": cost}
    return {name: min(value, _NO_LIMIT) for name, value in given.items() if isinstance(value, int | float)}


def on_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def refuse_together(**flags: object) -> None:
    given = [
        f"--{name.replace('_', '-')}"
        for name, value in flags.items()
        if value is not None and value is not False and value != ""
    ]
    if len(given) > 1:
        raise UsageError(f"{' and '.join(given)} can't be used together", "Leave one out.")
