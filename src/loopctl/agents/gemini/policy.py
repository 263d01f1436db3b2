"""Write the policy file that lets Gemini CLI commit and verify, and keep the user's own policies in force beside it."""

import json
import os
import re

from loopctl.agents.base import Launch
from loopctl.agents.gemini.settings import gemini_home, listed_in_any_file
from loopctl.agents.json_fields import text
from loopctl.agents.shared.arguments import has_flag, values_of
from loopctl.agents.shared.permissions import allowed_commands, parse_call
from loopctl.errors import LoopctlError
from loopctl.system.atomic_files import write_atomic
from loopctl.system.printable import encodable
from loopctl.system.shell_line import program_and_arguments, simple_commands, substituted_commands

SHELL_TOOL = "run_shell_command"
ALLOW_FLAG = "--allow-tool"
"""This is loopctl's own, and becomes a rule. Gemini CLI is dropping --allowed-tools, and takes rules only in files."""

# Each command inside a substitution is checked too. A bare `cat` is what reads a here-document.
_POLICY = """\
[[rule]]
toolName = "{tool}"
commandPrefix = {commands}
decision = "allow"
priority = {priority}
allowRedirection = true
allowCommandSubstitution = true

[[rule]]
toolName = "{tool}"
commandRegex = 'cat"'
decision = "allow"
priority = {priority}
"""
_EXACT_RULE = """
[[rule]]
toolName = "{tool}"
commandRegex = '{pattern}'
decision = "allow"
priority = {priority}
allowRedirection = true
allowCommandSubstitution = true
"""
_TOOL_RULE = """
[[rule]]
toolName = {tool}
decision = "allow"
priority = {priority}
allowRedirection = true
allowCommandSubstitution = true
"""
_ALLOWANCE = re.compile(rf"[^\s()-][^\s()]*|{SHELL_TOOL}\(\S.*\)")
_SIGN = re.compile(r"[!-,.:-@\[-^`{-\x7f]")
_SHELLS = ("sh", "bash", "zsh")
_BELOW_THE_USERS_RULES = 0
# Allowing some shell commands by flag or setting denies all others, at priority 290.
_ABOVE_THE_ALLOW_LISTS_DENIAL = 295
# Gemini CLI gives its own --allowed-tools this priority.
_ALLOWED_BY_FLAG = 300


def write_policy(launch: Launch) -> str:
    """Write loopctl's policy for this launch, and return its path."""
    priority = _ABOVE_THE_ALLOW_LISTS_DENIAL if _has_allow_list(launch) else _BELOW_THE_USERS_RULES
    commands = json.dumps(allowed_commands(launch.may_push))
    policy = _POLICY.format(tool=SHELL_TOOL, commands=commands, priority=priority)
    policy += _verify_rules(launch.verify_commands, priority)
    policy += "".join(map(_rule_allowing, values_of(launch.arguments, ALLOW_FLAG)))
    path = os.path.join(launch.scratch, "gemini-policy.toml")
    write_atomic(path, policy.encode(), durable=False)
    return path


def displaced_policies(launch: Launch) -> list[str]:
    """Return the user's policies that our --policy would replace, so that they can be named again."""
    if has_flag(launch.arguments, "--policy"):
        return []
    configured = [text(path) for path in listed_in_any_file(launch.start_folder, "policyPaths") if text(path)]
    if configured:
        return configured
    default_folder = os.path.join(gemini_home(), "policies")
    return [default_folder] if os.path.isdir(default_folder) else []


def _rule_allowing(allowance: str) -> str:
    """Take `TOOL`, or `run_shell_command(START)` for the commands that start so. Other agents want ` *` there."""
    is_a_list = f"{SHELL_TOOL}(" in allowance[1:]
    if is_a_list or not _ALLOWANCE.fullmatch(allowance):
        raise LoopctlError(f"{ALLOW_FLAG} takes a tool's name or '{SHELL_TOOL}(COMMAND)', not '{allowance}'")
    call = parse_call(allowance)
    rule = _TOOL_RULE.format(tool=_toml_string(call.tool), priority=_ALLOWED_BY_FLAG)
    if call.subject:
        rule += f"commandPrefix = {_toml_string(call.subject.removesuffix(' *'))}\n"
    return rule


def _toml_string(words: str) -> str:
    """JSON's strings are TOML's, except that TOML wants DEL escaped."""
    return json.dumps(encodable(words), ensure_ascii=False).replace("\x7f", "\\u007f")


def _verify_rules(lines: tuple[str, ...], priority: int) -> str:
    """Gemini CLI runs a line only if each command in it is allowed too."""
    commands = [command for line in lines for command in _with_its_commands(line)]
    rules = []
    for command in dict.fromkeys(commands):
        rules.append(_EXACT_RULE.format(tool=SHELL_TOOL, pattern=_exactly(command), priority=priority))
    return "".join(rules)


def _with_its_commands(line: str) -> list[str]:
    commands = [line]
    for command in simple_commands(line):
        commands += [command, *substituted_commands(command)]
        match program_and_arguments(command):
            case [shell, "-c", script, *_] if shell in _SHELLS:
                commands += _with_its_commands(script)
    return commands


def _exactly(command: str) -> str:
    """Return a pattern for the command as JSON spells it, up to its closing quote.

    Signs are given by their codes, since Gemini CLI drops a pattern in which it sees brackets and a `*` or `+`.
    """
    spelled = json.dumps(encodable(command), ensure_ascii=False).removeprefix('"')
    return _SIGN.sub(lambda sign: f"\\x{ord(sign.group()):02x}", spelled)


def _has_allow_list(launch: Launch) -> bool:
    if has_flag(launch.arguments, "--allowed-tools", "--allowedTools"):
        return True
    return bool(listed_in_any_file(launch.start_folder, "tools", "allowed"))
