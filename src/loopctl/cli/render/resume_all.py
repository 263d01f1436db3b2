"""What `resume --all` prints."""

from typing import Any

from loopctl.cli import output
from loopctl.operations.resume_all import Outcomes, exit_code_of


def show_line_of_loop(loop_id: str, line: str) -> None:
    output.note(f"{loop_id}: {line}")


def show_outcomes(outcomes: Outcomes, *, dry_run: bool, as_json: bool) -> int:
    """Returns the exit code that they add up to."""
    exit_code = exit_code_of(outcomes.values())
    if as_json:
        output.emit_json(outcomes_json(outcomes, dry_run=dry_run), ok=exit_code == 0)
    elif outcomes:
        output.say(*outcome_lines(outcomes))
    else:
        output.note("No loop's driver has died, and none is queued")
    return exit_code


def outcome_lines(outcomes: Outcomes) -> list[str]:
    return [f"{loop_id}: {outcome}" for loop_id, outcome in outcomes.items()]


def outcomes_json(outcomes: Outcomes, *, dry_run: bool) -> dict[str, Any]:
    loops = [{"id": loop_id, "outcome": outcome} for loop_id, outcome in outcomes.items()]
    return {"loops": loops, "exit_code": exit_code_of(outcomes.values()), "dry_run": dry_run}
