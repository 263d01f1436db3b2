"""Find the simple commands in a line for `sh`, without running any of it."""

import re
import shlex

_QUOTED = r"""\\.|'[^']*+'|"(?:\\.|[^"\\])*+\""""
_SUBSTITUTION = r"\$\((?P<in_brackets>[^()]*+)\)|`(?P<in_backticks>[^`]*+)`"
_EXPANDED = r"\$\([^()]*+\)|`[^`]*+`|\$\{\w+\}|\$(?![({])"
_WORD = rf"""(?:{_QUOTED}|{_EXPANDED}|[^\s;&|()<>'"`$\\])++"""
_TOKEN = re.compile(
    rf"(?P<gap>[ \t]+|\\\n|#[^\n]*)|(?P<end>[;&|()\n])|(?P<redirection>\d?[<>][>&|]?[ \t]*{_WORD})|(?P<word>{_WORD})",
    re.DOTALL,
)
_SUBSTITUTION_OR_TEXT = re.compile(rf"\\.|'[^']*+'|{_SUBSTITUTION}", re.DOTALL)
_ASSIGNMENT = re.compile(r"\w+=")
_KEYWORDS = ("!", "{", "}", "do", "done", "elif", "else", "fi", "if", "then", "until", "while")


def simple_commands(line: str) -> list[str]:
    """Return each command as it is spelled, less its redirections.

    A line that this can't follow, such as one with a here-document or `case`, gives none.
    """
    commands = []
    for words in _words_by_command(line):
        first = words[0].group()
        if first == "case":
            return []
        if first != "for":
            commands.append(line[words[0].start() : words[-1].end()])
    return commands


def substituted_commands(command: str) -> list[str]:
    """Return the commands inside a simple command's `$(...)` and backticks."""
    commands = []
    for match in _SUBSTITUTION_OR_TEXT.finditer(command):
        commands += simple_commands(match["in_brackets"] or match["in_backticks"] or "")
    return commands


def program_and_arguments(command: str) -> list[str]:
    """Split a simple command into words, without the variables that are set before it. Nothing is expanded."""
    try:
        words = shlex.split(command)
    except ValueError:
        return []
    while words and _ASSIGNMENT.match(words[0]):
        del words[0]
    return words


def _words_by_command(line: str) -> list[list[re.Match[str]]]:
    commands: list[list[re.Match[str]]] = [[]]
    position = 0
    while position < len(line):
        token = _TOKEN.match(line, position)
        if not token:
            return []
        position = token.end()
        if token["end"]:
            commands.append([])
        elif token["word"] and (commands[-1] or token["word"] not in _KEYWORDS):
            commands[-1].append(token)
    return [words for words in commands if words]
