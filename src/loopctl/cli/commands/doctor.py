"""`loopctl doctor`: print each check of the set-up as it is made."""

from loopctl.agents.registry import AGENT_NAMES
from loopctl.cli import output
from loopctl.cli.common import JsonFlag, working_directory
from loopctl.config import load_config
from loopctl.install.doctor import Check, examine
from loopctl.repository import find_repository

EXAMPLES = ("loopctl doctor", "loopctl doctor --json")


def command(as_json: JsonFlag = False) -> int:
    """Fire each installed hook, restore a checkpoint, and say how to mend what fails."""
    repo = find_repository(working_directory())
    checks = []
    for check in examine(repo, load_config(repo, AGENT_NAMES)):
        checks.append(check)
        if not as_json:
            output.say(*_lines(check))
    healthy = all(check.ok for check in checks)
    if as_json:
        output.emit_json({"checks": [_as_json(check) for check in checks]}, ok=healthy)
    return 0 if healthy else 1


def _lines(check: Check) -> list[str]:
    if check.advice:
        return [f"note  {check.subject}: {check.finding}", f"      {check.advice}"]
    if check.ok:
        return [f"ok    {check.subject}: {check.finding}"]
    return [f"FAIL  {check.subject}: {check.finding}", f"      {check.remedy}"]


def _as_json(check: Check) -> dict[str, object]:
    return {
        "ok": check.ok,
        "subject": check.subject,
        "finding": check.finding,
        "remedy": check.remedy,
        "advice": check.advice,
    }
