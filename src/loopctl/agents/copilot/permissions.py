"""Give Copilot CLI loopctl's default permissions, though its rules know a command by one or two words alone."""

import json
import os
import re
import shlex
from collections.abc import Sequence

from loopctl.agents.base import Launch
from loopctl.agents.copilot.plugin import write_plugin
from loopctl.agents.shared.arguments import has_flag
from loopctl.agents.shared.permissions import ToolCall, allowed_commands, commands_to_allow, nearest_folder
from loopctl.system.atomic_files import write_atomic
from loopctl.system.printable import encodable

# It takes every `git branch` and `git tag` for read-only, even one that deletes, and allows `gh pr` only as a whole.
_UNWANTED_GH_PR = "-R --repo checkout co close comment lock merge ready reopen revert review unlock update-branch"
_UNWANTED_USES = {
    "git branch": ["git branch"],
    "git tag": ["git tag"],
    "gh pr": [f"gh pr {word}" for word in _UNWANTED_GH_PR.split()],
}
_GIT_FILES = ("write(.git)", "write(.git/**)")
_KNOWN_BY_ONE_WORD = ("bun", "docker", "uv")
_FILE_TOOLS = ("create", "edit", "view")
_ALLOW_ALL_FLAGS = ("--allow-all", "--allow-all-tools", "--yolo")
_SHELL_RULE = re.compile(r"(?<![\w(])shell(?:\((?P<command>.*?)(?::\*)?\))?(?![\w(])")
_ALLOW = json.dumps({"behavior": "allow"})


def permission_arguments(launch: Launch) -> list[str]:
    allowed = dict.fromkeys(_shell_rule(command) for command in allowed_commands(launch.may_push))
    arguments = [f"--allow-tool={rule}" for rule in ("write", *allowed)]
    arguments += [f"--deny-tool={rule}" for rule in _denials(launch.arguments)]
    arguments += ["--add-dir", launch.outbox]
    if launch.folder:
        arguments += ["--add-dir", launch.worktree]
    if not has_flag(launch.arguments, "--disallow-temp-dir"):
        arguments.append("--disallow-temp-dir")
    return arguments + _allow_verify_commands(launch)


def arguments_allowing(call: ToolCall) -> list[str]:
    """Return arguments, each a flag with its value, that would allow a call which was denied."""
    if call.tool == "bash":
        # For a command such as `git -C DIR status`, no rule would serve but one for all of git.
        commands = [command for command in commands_to_allow(call.subject) if command not in ("git", "gh")]
        return [f"--allow-tool={_shell_rule(command)}" for command in commands]
    if call.tool == "web_fetch":
        return [f"--allow-url={call.subject}"]
    if call.tool in _FILE_TOOLS and os.path.isabs(call.subject) and ".git" not in call.subject.split(os.sep):
        return [f"--add-dir={nearest_folder(call.subject)}"]
    return []


def _shell_rule(command: str) -> str:
    program, *words = command.split()
    if program in _KNOWN_BY_ONE_WORD or not words:
        return f"shell({program})"
    return f"shell({program} {words[0]})"


def _denials(arguments: Sequence[str]) -> list[str]:
    """A denial outranks every allowance, so there is none for what the user allows."""
    if has_flag(arguments, *_ALLOW_ALL_FLAGS):
        return []
    allowed = _commands_named_by("--allow-tool", arguments)
    rules = list(_GIT_FILES)
    for command, uses in _UNWANTED_USES.items():
        if not any(command.startswith(start) for start in allowed):
            rules += [f"shell({use}:*)" for use in uses]
    return rules


def _allow_verify_commands(launch: Launch) -> list[str]:
    """No rule can spell a whole line, so a hook allows these. It would outrank the user's denials, so we heed those."""
    denied = _commands_named_by("--deny-tool", launch.arguments)
    lines = [line for line in launch.verify_commands if not any(_mentions(line, start) for start in denied)]
    if not lines:
        return []
    path = os.path.join(launch.scratch, "copilot-verify-calls")
    write_atomic(path, "".join(f"{_as_in_payload(line)}\n" for line in lines).encode(), durable=False)
    script = f"if grep -qFf {shlex.quote(path)}; then echo {shlex.quote(_ALLOW)}; fi"
    entries = {"PermissionRequest": [{"hooks": [{"type": "command", "command": script}]}]}
    return write_plugin(launch.scratch, "loopctl-verify", entries)


def _as_in_payload(line: str) -> str:
    """No value of a payload can hold this text, since the quotes in a value are escaped."""
    return '"toolName":"bash","toolInput":{"command":' + json.dumps(encodable(line), ensure_ascii=False)


def _mentions(line: str, start_of_command: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(start_of_command)}", line))


def _commands_named_by(flag: str, arguments: Sequence[str]) -> list[str]:
    """Return the start of each command in this flag's shell rules. It is empty for the rule that means any command."""
    commands = []
    follows_flag = False
    for word in arguments:
        if word.startswith("-"):
            name, _, word = word.partition("=")
            follows_flag = name == flag
        if follows_flag:
            commands += [rule["command"] or "" for rule in _SHELL_RULE.finditer(word)]
    return commands
