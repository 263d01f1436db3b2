"""What `resume --all` prints."""

from loopctl.cli import output
from loopctl.operations.resume_all import LoopOutcome


def show_line_of_loop(loop_id: str, line: str) -> None:
    output.note(f"{loop_id}: {line}")


def show_outcomes(outcomes: dict[str, LoopOutcome]) -> None:
    for loop_id, outcome in outcomes.items():
        output.say(f"{loop_id}: {outcome}")
    if not outcomes:
        output.note("No loop's driver has died")


def outcomes_json(outcomes: dict[str, LoopOutcome]) -> list[dict[str, str]]:
    return [{"id": loop_id, "outcome": outcome} for loop_id, outcome in outcomes.items()]
