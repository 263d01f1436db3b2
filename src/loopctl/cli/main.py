"""The entry point: run one command, and turn every expected failure into a message and an exit code."""

import errno
import io
import os
import signal
import sys

import typer

from loopctl.cli import output
from loopctl.cli.app import COMMANDS, build_app
from loopctl.errors import BadFileError, LoopctlError, UsageError


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A locale that is not UTF-8 can't spell every name.
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    needed = _commands_needed(own)
    # The parser would take the first of an agent's arguments for a loop's ID.
    parsed = own if needed in (("resume",), ("start",)) else arguments
    for_agent = arguments[len(own) + 1 :] if "--" in arguments else None
    try:
        app = build_app(needed)
        exit_code = app(parsed, prog_name="loopctl", standalone_mode=False, obj=for_agent)
    except LoopctlError as error:
        return _report(error, as_json="--json" in own)
    except typer.TyperException as error:
        if not arguments:
            print(error.format_message(), file=sys.stderr)
            return error.exit_code
        command = getattr(getattr(error, "ctx", None), "command_path", "loopctl")
        return _report(UsageError(error.format_message(), f"See `{command} --help`."), as_json="--json" in own)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
        remedy = "Free some disk space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Mend that"
        return _report(LoopctlError(cause, f"{remedy}, then run the command again."), as_json="--json" in own)
    except (KeyboardInterrupt, typer.Abort):
        return 128 + signal.SIGINT
    return exit_code if isinstance(exit_code, int) else 0


def _commands_needed(arguments: list[str]) -> tuple[str, ...]:
    rest = list(arguments)
    while rest and rest[0].startswith("-C"):
        del rest[: 2 if rest[0] == "-C" else 1]
    name = next(iter(rest), "")
    return (name,) if name in COMMANDS else () if name == "--version" else COMMANDS


def _report(error: LoopctlError, *, as_json: bool) -> int:
    output.note(*f"Error: {error.message}".split("\n"), *error.hint.splitlines())
    if as_json:
        details = {"kind": error.kind, "message": error.message, "hint": error.hint, "exit_code": error.exit_code}
        if isinstance(error, BadFileError):
            details |= {"file": error.path, "line": error.line}
        output.emit_json({"error": details}, ok=False)
    return error.exit_code
