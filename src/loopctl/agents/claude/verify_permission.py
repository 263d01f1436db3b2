"""Let Claude Code run the verify commands, and nothing else that looks like them."""

import json
import re
import shlex
from collections.abc import Iterable

from loopctl.system.printable import encodable

# A rule takes `*` for any text, and --allowedTools splits its list again wherever a bracket closes.
_CANNOT_BE_IN_A_RULE = re.compile(r"[*()\\\x00-\x1f]")
_ALLOW = json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}})


def exact_rules(commands: Iterable[str]) -> list[str]:
    """Return a rule for each command that one can spell. Unlike the hook, it also covers `cd web && COMMAND`."""
    return [f"Bash({command})" for command in commands if not _CANNOT_BE_IN_A_RULE.search(command)]


def allowing_hooks(commands: Iterable[str]) -> list[dict[str, object]]:
    """Return PreToolUse entries that allow the other commands. The user's `deny` and `ask` rules still come first."""
    return [_hook_allowing(command) for command in commands if _CANNOT_BE_IN_A_RULE.search(command)]


def _hook_allowing(command: str) -> dict[str, object]:
    # No other value of the payload can hold this text, since the quotes in a value are escaped.
    in_payload = '"command":' + json.dumps(encodable(command), ensure_ascii=False)
    script = f"case $(cat) in *{shlex.quote(in_payload)}*) echo {shlex.quote(_ALLOW)} ;; esac"
    return {"matcher": "Bash", "hooks": [{"type": "command", "command": script}]}
