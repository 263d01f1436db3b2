"""Tell a command that can't be run at all from one that runs and fails."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from loopctl.system.shell_line import program_and_arguments, simple_commands


class Flaw(StrEnum):
    """Each value follows the name of what has the flaw."""

    NO_PROGRAM = "is not on PATH"
    NO_FILE = "does not exist"
    NOT_EXECUTABLE = "is not executable"
    WINDOWS_LINE_ENDS = "has Windows line ends, which spoil its `#!` line"
    NO_SCRIPT = "is no script in package.json"
    NO_TARGET = "is no target"
    NOT_INSTALLED = "is not installed"
    BASH_ONLY = "is bash's word, and the command runs with `sh`, which needs `.`"


class Obstacle(NamedTuple):
    name: str
    flaw: Flaw
    called_by: str = ""
    """The script that needs it, where the command itself doesn't name it."""

    def __str__(self) -> str:
        if self.called_by:
            return f"{self.name}, which {self.called_by} calls, {self.flaw}"
        return f"{self.name} {self.flaw}"


class _Complaint(NamedTuple):
    """What a program says when it can't begin."""

    programs: str
    """A pattern for a word of the command, without which the line is just something that the tests printed."""
    line: str
    flaw: Flaw
    names_argument: bool = True
    """Whether the name in it must be a word of the command too."""
    exit_codes: tuple[int, ...] = ()
    """If any are given, another code means that something ran after the complaint, and failed by itself."""


_SHELL = r"^(?:\S*/)?(?:ba|da|z)?sh: (?:line )?(?:\d+: )?"
_SCRIPT = r"^(?P<script>[^:]+): (?:line )?\d+: (?:exec: )?"
_NOT_FOUND = r"(?P<name>[^/:]+): (?:command )?not found$"
_SHELL_GAVE_UP = (126, 127)
_ANY = ".*"
_PACKAGE_MANAGERS = "npm|pnpm|yarn|bun"
_PYTHON = r"python[\d.]*"
# fmt: off
_COMPLAINTS = (
    _Complaint(_ANY, _SHELL + r"(?P<name>source): not found$", Flaw.BASH_ONLY, exit_codes=_SHELL_GAVE_UP),
    _Complaint(_ANY, _SHELL + r"(?:exec: )?" + _NOT_FOUND, Flaw.NO_PROGRAM, exit_codes=_SHELL_GAVE_UP),
    _Complaint(_ANY, _SHELL + r"(?P<name>[^:]+): (?:not found|No such file or directory)$", Flaw.NO_FILE),
    _Complaint(_ANY, _SHELL + r"(?:\.: )?(?:cannot|[Cc]an't) open '?(?P<name>[^:']+)", Flaw.NO_FILE),
    _Complaint("cd", _SHELL + r"cd: (?:can't cd to )?(?P<name>[^:]+)", Flaw.NO_FILE),
    _Complaint(_ANY, _SHELL + r"(?P<name>[^:]+): Permission denied$", Flaw.NOT_EXECUTABLE, exit_codes=_SHELL_GAVE_UP),
    _Complaint(_ANY, _SCRIPT + _NOT_FOUND, Flaw.NO_PROGRAM, names_argument=False, exit_codes=_SHELL_GAVE_UP),
    _Complaint("env|timeout", r"^(?:env|timeout): [^'‘]*['‘](?P<name>[^'’]+)['’]: No such file", Flaw.NO_PROGRAM),  # noqa: RUF001
    _Complaint(_PACKAGE_MANAGERS, r'(?i)missing script: "?(?P<name>[^"\s]+)', Flaw.NO_SCRIPT),
    _Complaint(_PACKAGE_MANAGERS, r'Command "(?P<name>[^"]+)" not found', Flaw.NO_SCRIPT),
    _Complaint(_PACKAGE_MANAGERS, r'(?:find a script named|Script not found) "(?P<name>[^"]+)"', Flaw.NO_SCRIPT),
    _Complaint("npm", r"^npm .*Could not read (?P<name>package\.json)", Flaw.NO_FILE, names_argument=False),
    _Complaint(
        _PACKAGE_MANAGERS, _SHELL + _NOT_FOUND, Flaw.NOT_INSTALLED, names_argument=False, exit_codes=_SHELL_GAVE_UP
    ),
    _Complaint("g?make", r"^g?make(?:\[\d+\])?: \*\*\* No rule to make target [`'](?P<name>[^']+)'\.", Flaw.NO_TARGET),
    _Complaint(
        "g?make", r"^g?make: \*\*\* No targets specified and no (?P<name>makefile)", Flaw.NO_FILE, names_argument=False
    ),
    _Complaint(
        "g?make", r"^g?make: (?P<name>[^/:]+): (?:No such file|Command not)", Flaw.NO_PROGRAM, names_argument=False
    ),
    _Complaint("just", r"^error: [Jj]ustfile does not contain recipe `(?P<name>[^`]+)`", Flaw.NO_TARGET),
    _Complaint(_PYTHON, r"python[\d.]*: can't open file '(?P<name>[^']+)'", Flaw.NO_FILE),
    _Complaint(_PYTHON, r"python[\d.]*: No module named (?P<name>\S+)$", Flaw.NOT_INSTALLED),
    _Complaint("pytest", r"^ERROR: file or directory not found: (?P<name>.+)", Flaw.NO_FILE),
    _Complaint("uv", r"^error: Failed to spawn: `(?P<name>[^`]+)`", Flaw.NOT_INSTALLED),
    _Complaint("node", r"^Error: Cannot find module '(?P<name>/[^']+)'", Flaw.NO_FILE),
    _Complaint("cargo", r"^error: no such (?:sub)?command: `(?P<name>[^`]+)`", Flaw.NOT_INSTALLED),
    _Complaint("cargo", r"^error: could not find `(?P<name>Cargo\.toml)`", Flaw.NO_FILE, names_argument=False),
)
# fmt: on
_LINES_SEARCHED = 25
_MAX_FIRST_LINE_BYTES = 256
_MAKE_NO_FILES = ("cd", "export", "set", "unset", ".", "source", "test", "[", "true")
_GOES_ON_AFTER_A_FAILURE = re.compile(r"[;\n]|\|\|")
_IS_EXPANDED = re.compile(r"[$`*?\[~]")
_INTERPRETERS = re.compile(rf"(?:ba|da|z)?sh|{_PYTHON}|ruby|perl|php")
_MAKEFILES = ("Makefile", "makefile", "GNUmakefile")


def syntax_error(command: str) -> str:
    """Return what `sh` says against the line, which it only reads."""
    checked = subprocess.run(["sh", "-n"], input=os.fsencode(command), capture_output=True, check=False)
    if checked.returncode == 0:
        return ""
    return os.fsdecode(checked.stderr).strip().partition("\n")[0] or "a syntax error"


def foreseen_obstacle(command: str, exists: Callable[[str], bool], folder: str) -> Obstacle | None:
    """Look at the line's first command without running it. Later ones may rely on what that does.

    `exists` takes a path from the folder in which it will run. `folder` is one that has the same files for now.
    """
    commands = simple_commands(command)
    if not commands or "||" in command or not command.lstrip().startswith(commands[0]):
        return None
    words = program_and_arguments(commands[0])
    if "PATH=" in commands[0] or any(_IS_EXPANDED.search(word) for word in words[:2]):
        return None
    match words:
        case [program, *_] if "/" in program:
            return _obstacle_to_file(program, exists, folder)
        case ["source", *_] if not _is_known_to_the_shell("source"):
            return Obstacle("source", Flaw.BASH_ONLY)
        case [".", path, *_] if "/" in path and not exists(path):
            return Obstacle(path, Flaw.NO_FILE)
        case [program, *_] if not _is_known_to_the_shell(program):
            return Obstacle(program, Flaw.NO_PROGRAM)
        case [program, path, *_] if _takes_a_path(program) and not path.startswith("-") and not exists(path):
            return Obstacle(path, Flaw.NO_FILE)
        case ["make", *targets] if not any(word.startswith("-") for word in targets):
            return None if any(map(exists, _MAKEFILES)) else Obstacle(_MAKEFILES[0], Flaw.NO_FILE)
        case ["npm", "run", script] | ["npm", "test" as script] if _lacks_script(folder, script):
            return Obstacle(script, Flaw.NO_SCRIPT)
    return None


def path_arguments(command: str) -> list[str]:
    """Return the words that look like paths, up to the first `cd`."""
    paths = []
    for word in words_of(command):
        if word == "cd":
            break
        if "/" in word or "." in word:
            paths.append(word)
    return paths


def obstacle_in_output(command: str, exit_code: int, output: str) -> Obstacle | None:
    """Find the complaint of a program that the command names, about something that the command names."""
    words = words_of(command)
    for line in reversed(output.split("\n")[-_LINES_SEARCHED:]):
        for complaint in _COMPLAINTS:
            if complaint.exit_codes and exit_code not in complaint.exit_codes:
                continue
            obstacle = _obstacle_in_line(complaint, line.strip(), words)
            if obstacle and not _may_be_a_product(obstacle, complaint, command, line.strip()):
                return obstacle
    return None


def obstacle_in_scripts(command: str, exit_code: int, folder: str) -> Obstacle | None:
    """Find a script that can't begin. The shell calls it "not found", though it is there."""
    if exit_code not in _SHELL_GAVE_UP:
        return None
    for words in map(program_and_arguments, simple_commands(command)):
        if words and "/" in words[0] and (obstacle := _obstacle_in_first_line(words[0], folder)):
            return obstacle
    return None


def _obstacle_in_first_line(script: str, folder: str) -> Obstacle | None:
    path = os.path.join(folder, script)
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return None
    with open(path, "rb") as file:
        line = os.fsdecode(file.readline(_MAX_FIRST_LINE_BYTES))
    found = re.match(r"#![ \t]*(?P<interpreter>\S+)", line)
    if not found:
        return None
    if line.endswith("\r\n"):
        return Obstacle(script, Flaw.WINDOWS_LINE_ENDS)
    if not os.path.exists(os.path.join(folder, found["interpreter"])):
        return Obstacle(found["interpreter"], Flaw.NO_FILE, called_by=script)
    return None


def _obstacle_in_line(complaint: _Complaint, line: str, words: list[str]) -> Obstacle | None:
    found = re.search(complaint.line, line)
    if not found or not any(re.fullmatch(complaint.programs, os.path.basename(word)) for word in words):
        return None
    if script := found.groupdict().get("script"):
        called_by = _as_spelled(script, words)
        # A shell that puts its own name there speaks of the command, and not of a script.
        is_a_script = bool(called_by) and not _INTERPRETERS.fullmatch(os.path.basename(called_by))
        return Obstacle(found["name"], complaint.flaw, called_by) if is_a_script else None
    name = _as_spelled(found["name"], words) if complaint.names_argument else found["name"]
    return Obstacle(name, complaint.flaw) if name else None


def _may_be_a_product(obstacle: Obstacle, complaint: _Complaint, command: str, line: str) -> bool:
    """Tell whether another part of the command should have made the missing file, as in `make && ./app`."""
    if obstacle.flaw is not Flaw.NO_FILE:
        return False
    if _GOES_ON_AFTER_A_FAILURE.search(command.strip()):
        return True
    for words in map(program_and_arguments, simple_commands(command)):
        if _obstacle_in_line(complaint, line, words):
            return False
        if words and words[0] not in _MAKE_NO_FILES:
            return True
    return False


def words_of(command: str) -> list[str]:
    """Return the programs and arguments of all the line's commands."""
    words = [word for simple in simple_commands(command) for word in program_and_arguments(simple)]
    return words or command.split()


def _as_spelled(name: str, words: list[str]) -> str:
    """Return the word that a complaint is about, which may have made a path absolute."""
    for word in words:
        if name == word or (os.path.isabs(name) and name.endswith(f"/{os.path.normpath(word)}")):
            return word
    return ""


def _obstacle_to_file(program: str, exists: Callable[[str], bool], folder: str) -> Obstacle | None:
    if not exists(program):
        return Obstacle(program, Flaw.NO_FILE)
    path = os.path.join(folder, program)
    if os.path.isfile(path) and not os.access(path, os.X_OK):
        return Obstacle(program, Flaw.NOT_EXECUTABLE)
    return _obstacle_in_first_line(program, folder)


def _is_known_to_the_shell(program: str) -> bool:
    if shutil.which(program):
        return True
    asking = ["sh", "-c", 'command -v -- "$1"', "sh", program]
    return subprocess.run(asking, capture_output=True, check=False).returncode == 0


def _takes_a_path(program: str) -> bool:
    return program == "cd" or bool(_INTERPRETERS.fullmatch(program))


def _lacks_script(folder: str, script: str) -> bool:
    try:
        with open(os.path.join(folder, "package.json"), "rb") as file:
            return script not in json.load(file).get("scripts", {})
    except (OSError, ValueError, AttributeError, TypeError, RecursionError):
        return False  # npm looks further up, and says itself what is wrong with the file.
