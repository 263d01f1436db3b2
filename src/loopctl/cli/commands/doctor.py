"""loopctl doctor"""

from dataclasses import asdict

from loopctl.cli import output
from loopctl.cli.common import JsonFlag, working_directory
from loopctl.config import load_config
from loopctl.install.doctor import examine
from loopctl.repository import find_repository

EXAMPLES = ("loopctl doctor", "loopctl doctor --json")


def command(as_json: JsonFlag = False) -> int:
    """Fire each installed hook, restore a checkpoint, and say how to mend what fails."""
    repo = find_repository(working_directory())
    checks = []
    for check in examine(repo, load_config(repo)):
        checks.append(check)
        if not as_json:
            output.say(f"{'FAIL' if check.remedy else 'ok':<5} {check.subject}: {check.finding}")
            output.say(*([f"      {check.remedy}"] if check.remedy else []))
    healthy = not any(check.remedy for check in checks)
    if as_json:
        output.emit_json({"checks": [{"ok": not check.remedy, **asdict(check)} for check in checks]}, ok=healthy)
    return 0 if healthy else 1
