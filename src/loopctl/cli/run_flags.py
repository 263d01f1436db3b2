"""The flags that `resume` and `start` share."""

import math
import re
import sys
from typing import Annotated

import typer

from loopctl.agents.registry import AGENT_NAMES
from loopctl.config import names_in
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
MaxUsage = Annotated[
    str | None,
    typer.Option(
        metavar="PERCENT", help="Pause until the reset past this share of a subscription's limit. Remembered."
    ),
]
Fallback = Annotated[
    str | None,
    typer.Option(metavar="AGENT[,AGENT]", help="Who goes on at a usage limit or an outage; '' for none. Remembered."),
]
Review = Annotated[
    str | None,
    typer.Option(metavar="[AGENT]", help="After the last task, review the branch and fix the findings. Remembered."),
]
NoReview = Annotated[bool, typer.Option("--no-review", help="Take back an earlier --review.")]


def with_value_for_review(arguments: list[str]) -> list[str]:
    """Give a bare `--review` its empty value, since the parser knows no flag whose value may be left out."""
    completed = []
    for before, word, following in zip(["", *arguments], arguments, [*arguments[1:], ""], strict=False):
        is_bare = word == "--review" and before not in ("-m", "--message") and following.lower() not in AGENT_NAMES
        completed.append("--review=" if is_bare else word)
    return completed


def fallback_agents(text: str | None) -> tuple[str, ...] | None:
    return None if text is None else tuple(known_agent(name, "--fallback") for name in names_in(text.lower()))


def known_agent(name: str | None, flag: str) -> str:
    """Return the agent's name, or nothing if none was given."""
    name = (name or "").lower()
    if name and name not in AGENT_NAMES:
        raise UsageError(f"`{name}` is no agent that loopctl knows", f"Give {flag} one of: {', '.join(AGENT_NAMES)}.")
    return name


def wants_review(review: str | None, *, no_review: bool = False) -> bool | None:
    """Return None where neither flag was given."""
    refuse_together(review=review is not None, no_review=no_review)
    if no_review:
        return False
    return None if review is None else True


def usage_share(text: str | None) -> float | None:
    """Read `80%` or `80` as 0.8. All of it is no limit, which is 0."""
    if text is None:
        return None
    number = "".join(text.split()).removesuffix("%")
    # Without the sign, 0.8 and 1 could be meant either way.
    least = 0 if "%" in text else 1
    if not re.fullmatch(_AMOUNT, number) or not least < float(number) <= 100:
        raise UsageError(f"`{text}` is not a share for --max-usage", "Write it like 80%. With 100% there is no pause.")
    return float(number) / 100 if float(number) < 100 else 0.0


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
