"""List the commands that an agent may run by default, and work out those that a denied call would need."""

import os
import re
from typing import NamedTuple

_COMMITTING = ("git add", "git commit", "git rm", "git mv", "git status", "git diff", "git log", "git show")
_PUSHING = (
    "git push",
    "gh pr create",
    "gh pr edit",
    "gh pr view",
    "gh pr list",
    "gh pr diff",
    "gh pr checks",
    "gh pr status",
)
_MAX_SUBJECT = 500

_HEREDOC = re.compile(
    r"<<-?\s*(?P<quote>['\"]?)(?P<end>\w+)(?P=quote)(?P<rest_of_line>[^\n]*)\n.*?(?:^\s*(?P=end)$|\Z)",
    re.DOTALL | re.MULTILINE,
)
_QUOTED = re.compile(r"""'[^']*(?:'|\Z)|"(?:\\.|[^"\\])*(?:"|\Z)""")
_REDIRECTION = re.compile(r"\d*[<>]+&?\s*[^\s;&|]*")
_BETWEEN_COMMANDS = re.compile(r"[;&|\n()`]")
_ASSIGNMENT = re.compile(r"\w+=")
_PROGRAM = re.compile(r"[\w./+-]+")
_SUBCOMMAND = re.compile(r"\w[\w-]*")
_KEYWORDS = ("!", "{", "}", "do", "done", "elif", "else", "fi", "if", "then", "until", "while")
_HAVE_SUBCOMMANDS = ("bun", "cargo", "docker", "gh", "git", "go", "npm", "npx", "pip", "pnpm", "poetry", "uv", "yarn")


class ToolCall(NamedTuple):
    tool: str
    subject: str


def allowed_commands(may_push: bool) -> tuple[str, ...]:
    if may_push:
        return _COMMITTING + _PUSHING
    return _COMMITTING


def describe_call(tool: str, subject: str) -> str:
    """Write a call as it appears in `Turn.denied`."""
    if not subject:
        return tool
    return f"{tool}({subject[:_MAX_SUBJECT]})"


def parse_call(described: str) -> ToolCall:
    """Read back what `describe_call` wrote."""
    tool, _, subject = described.partition("(")
    return ToolCall(tool, subject.removesuffix(")"))


def commands_to_allow(script: str) -> list[str]:
    """Return the start of each command in a shell line that isn't allowed yet, such as `npm test` or `make`."""
    script = _HEREDOC.sub(r"\g<rest_of_line>", script)
    script = _QUOTED.sub("''", script)
    script = _REDIRECTION.sub("", script)
    starts = [_start_of(command) for command in _BETWEEN_COMMANDS.split(script)]
    return [start for start in starts if start and start not in _COMMITTING]


def nearest_folder(path: str) -> str:
    """Return the nearest folder that exists, because agents refuse to add one that doesn't."""
    while not os.path.isdir(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path


def _start_of(command: str) -> str:
    """Return the program with its subcommand, or nothing if the words name no program."""
    words = [word for word in command.split() if word not in _KEYWORDS and not _ASSIGNMENT.match(word)]
    if not words:
        return ""
    program, *arguments = words
    if program == "for" or not _PROGRAM.fullmatch(program):
        return ""
    if program in _HAVE_SUBCOMMANDS and arguments and _SUBCOMMAND.fullmatch(arguments[0]):
        return f"{program} {arguments[0]}"
    return program
