"""The commands that an agent may run by default, and those that a denied call would need."""

import os
import re

_COMMIT = tuple(f"git {verb}" for verb in ("add", "commit", "rm", "mv", "status", "diff", "log", "show"))
_PUSH = ("git push", *(f"gh pr {verb}" for verb in ("create", "edit", "view", "list", "diff", "checks", "status")))

_HEREDOC = re.compile(r"<<-?\s*(['\"]?)(\w+)\1([^\n]*)\n.*?(?:^\s*\2$|\Z)", re.DOTALL | re.MULTILINE)
_QUOTED = re.compile(r"""'[^']*(?:'|\Z)|"(?:\\.|[^"\\])*(?:"|\Z)""")
_REDIRECTION = re.compile(r"\d*[<>]+&?\s*[^\s;&|]*")
_KEYWORDS = ("!", "{", "}", "do", "done", "elif", "else", "fi", "if", "then", "until", "while")
_HAVE_SUBCOMMANDS = ("bun", "cargo", "docker", "gh", "git", "go", "npm", "npx", "pip", "pnpm", "poetry", "uv", "yarn")


def allowed_commands(may_push: bool) -> tuple[str, ...]:
    return _COMMIT + _PUSH if may_push else _COMMIT


def describe_call(tool: str, subject: str) -> str:
    """How a call appears in `Turn.denied`."""
    return f"{tool}({subject[:500]})" if subject else tool


def split_call(call: str) -> tuple[str, str]:
    tool, _, subject = call.partition("(")
    return tool, subject.removesuffix(")")


def commands_in(script: str) -> list[str]:
    """The start of each command in a shell line that isn't allowed yet: `npm test`, `make`."""
    bare = _REDIRECTION.sub("", _QUOTED.sub("''", _HEREDOC.sub(r"\3", script)))
    found = []
    for part in re.split(r"[;&|\n()`]", bare):
        words = [word for word in part.split() if word not in _KEYWORDS and not re.match(r"\w+=", word)]
        if words and words[0] != "for" and re.fullmatch(r"[\w./+-]+", words[0]):
            has_subcommand = words[0] in _HAVE_SUBCOMMANDS and words[1:] and re.fullmatch(r"\w[\w-]*", words[1])
            found.append(" ".join(words[: 2 if has_subcommand else 1]))
    return [command for command in found if command not in _COMMIT]


def folder_of(path: str) -> str:
    """The nearest folder that exists: agents refuse to add one that doesn't."""
    while not os.path.isdir(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path
