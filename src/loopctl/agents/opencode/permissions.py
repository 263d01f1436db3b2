"""Spell loopctl's default permissions as OpenCode's rules. turn.js puts them in order with the user's.

OpenCode allows nearly everything by itself. What loopctl withholds is set to "ask", which a headless turn denies, so
that the tool stays in the model's sight and the user's `--auto` still allows it.
"""

import os
import re
from collections.abc import Iterable

from loopctl.agents.base import Launch
from loopctl.agents.shared.arguments import has_flag, values_of
from loopctl.agents.shared.permissions import ToolCall, allowed_commands, commands_to_allow, nearest_folder, parse_call
from loopctl.system.printable import encodable
from loopctl.system.shell_line import simple_commands, substituted_commands

Permissions = list[tuple[str, str | dict[str, str]]]
"""Tools, each with one action or an action for each pattern. The last that matches a call counts."""

ALLOW_FLAG = "--allow-tool"
"""loopctl takes this out of OpenCode's arguments, since OpenCode has no flag for a rule."""

# A commit's message often comes from a here-document. The newline leaves no room for a redirection.
_HERE_DOCUMENTS = ("cat <<EOF\n*", "cat <<'EOF'\n*", 'cat <<"EOF"\n*')
# Through these files the agent could widen its own permissions.
_GUARDED_FILES = dict.fromkeys((".git", ".git/*", "*opencode.json", "*opencode.jsonc", "*.opencode/*"), "ask")
_READING: Permissions = [
    *((tool, "allow") for tool in ("glob", "grep", "list", "lsp", "skill", "task", "todowrite")),
    ("read", {"*": "allow", "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow"}),
]
_FILE_TOOLS = ("read", "write", "edit", "apply_patch", "glob", "grep")
_ALWAYS_ASKED_ABOUT = re.compile(r"/\.(git|opencode)(/|$)|opencode\.jsonc?$|\.env(\.[^/]*)?$")
_REDIRECTIONS = r"""(?:[ \t]*[\d&]?[<>][>&|]?[ \t]*(?:'[^']*'|"[^"]*"|[^\s;&|()<>'"])+)+"""
_SPECIAL_IN_A_PATTERN = re.compile(r"\*|^[~$]")


def permission_settings(launch: Launch) -> dict[str, Permissions]:
    """Return the rules that come before the user's, and those that answer where theirs ask about everything."""
    patterns = [f"{command} *" for command in allowed_commands(launch.may_push)]
    patterns += _HERE_DOCUMENTS
    for line in launch.verify_commands:
        patterns += map(_literal, _commands_as_checked(line))
    commands = _allowing(patterns)
    outbox = _allowing(f"{_literal(path)}/*" for path in (launch.outbox, os.path.realpath(launch.outbox)))
    defaults: Permissions = [
        ("bash", {"*": "ask", **commands}),
        ("edit", _GUARDED_FILES),
        ("external_directory", outbox),
        ("webfetch", "ask"),
        ("websearch", "ask"),
    ]
    answers: Permissions = [
        *_READING,
        ("bash", commands),
        ("edit", {"*": "allow", **_GUARDED_FILES}),
        ("external_directory", outbox),
    ]
    added = _added_by_user(launch)
    return {"defaults": defaults + added, "answers": answers + added}


def redirection_settings(launch: Launch) -> dict[str, object]:
    """Return what turn.js needs to keep a command's output in the places where the agent may write."""
    folders = [launch.worktree, launch.outbox]
    return {
        "writable": [*folders, *map(os.path.realpath, folders)],
        "verifyLines": list(launch.verify_commands),
        "anyCommand": has_flag(launch.arguments, "--auto") or ("bash", {"*": "allow"}) in _added_by_user(launch),
    }


def rules_allowing(call: ToolCall) -> list[str]:
    """Return values of `ALLOW_FLAG` for a call that was denied."""
    if call.tool == "bash":
        return [f"bash({command} *)" for command in commands_to_allow(call.subject)]
    if call.tool not in _FILE_TOOLS:
        return [call.tool]
    if os.path.isabs(call.subject) and not _ALWAYS_ASKED_ABOUT.search(call.subject):
        return [f"external_directory({os.path.join(nearest_folder(call.subject), '*')})"]
    return []


def _added_by_user(launch: Launch) -> Permissions:
    calls = map(parse_call, values_of(launch.arguments, ALLOW_FLAG))
    # People copy rules from Claude Code, where the tool is `Bash`.
    return [("bash" if tool == "Bash" else tool, {pattern or "*": "allow"}) for tool, pattern in calls]


def _allowing(patterns: Iterable[str]) -> dict[str, str]:
    return dict.fromkeys(patterns, "allow")


def _commands_as_checked(line: str) -> list[str]:
    """OpenCode checks each command of a line, and with its redirections unless it ends a list or a pipeline."""
    commands = []
    for command in simple_commands(line):
        commands += [command, *substituted_commands(command)]
        commands += re.findall(re.escape(command) + _REDIRECTIONS, line)
    return commands


def _literal(text: str) -> str:
    """Nothing can be escaped in a pattern, so a sign that would be expanded gives way to "any one character"."""
    return _SPECIAL_IN_A_PATTERN.sub("?", encodable(text))
