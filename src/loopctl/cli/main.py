"""The entry point: run one command, and turn every expected failure into a message and an exit code."""

import io
import os
import signal
import sys

import typer

from loopctl.agents.registry import AGENT_NAMES
from loopctl.cli import output
from loopctl.cli.app import COMMANDS, build_app
from loopctl.errors import BadFileError, LoopctlError, UsageError, explained

_PRINT_WHILE_HOLDING_LOCKS = (("start",), ("resume",), ("recover",), ("merge",), ("handoff",))
_WORK_WITH_ANY_GIT = ("status", "logs", "tell", "set", "cancel", "config", "doctor", "uninstall-hooks")
_PASS_ARGUMENTS_TO_AGENT = (("start",), ("resume",))
_EXITS_AFTER_SIGNAL = (128 + signal.SIGHUP, 128 + signal.SIGINT, 128 + signal.SIGTERM)
_LAST_WORDS_SECONDS = 2.0


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A locale that is not UTF-8 can't spell every name.
    arguments = sys.argv[1:]
    if _commands_to_load(arguments) in _PRINT_WHILE_HOLDING_LOCKS:
        sys.exit(_run_without_waiting_for_reader(arguments))
    sys.exit(run(arguments))


def _run_without_waiting_for_reader(arguments: list[str]) -> int:
    """Run a command that a pager, Ctrl-S or a frozen connection must not stop. Only its exit waits for the reader."""
    output.write_in_background()
    try:
        exit_code = run(arguments)
    except Exception:
        output.wait_until_written(_LAST_WORDS_SECONDS)
        raise
    try:
        output.wait_until_written(_LAST_WORDS_SECONDS if exit_code in _EXITS_AFTER_SIGNAL else None)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    failure = output.failure_to_write_result()
    if exit_code != 0 or failure is None:
        return exit_code
    if isinstance(failure, BrokenPipeError):
        return 128 + signal.SIGPIPE
    exit_code = _report(explained(failure), as_json=False)
    output.wait_until_written(_LAST_WORDS_SECONDS)
    return exit_code


def run(arguments: list[str]) -> int:
    own, after_dashes = _split_at_dashes(arguments)
    as_json = "--json" in own
    commands = _commands_to_load(own)
    parsed = arguments
    if commands in _PASS_ARGUMENTS_TO_AGENT:
        from loopctl.cli.run_flags import with_value_for_review

        # The parser would take the first of an agent's arguments for a loop's ID, so it doesn't get to see them.
        parsed = with_value_for_review(own)
    try:
        _check_git(commands, own)
        exit_code = build_app(commands)(parsed, prog_name="loopctl", standalone_mode=False, obj=after_dashes)
    except LoopctlError as error:
        return _report(error, as_json=as_json)
    except typer.TyperException as error:
        if not arguments:
            print(error.format_message(), file=sys.stderr)  # With no arguments, the "error" is the help.
            return error.exit_code
        return _report(_usage_error(error, own), as_json=as_json)
    except BrokenPipeError:
        # Python would otherwise fail once more, when it flushes stdout on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        return _report(explained(error), as_json=as_json)
    except (KeyboardInterrupt, typer.Abort):
        return 128 + signal.SIGINT
    return exit_code if isinstance(exit_code, int) else 0


def _split_at_dashes(arguments: list[str]) -> tuple[list[str], list[str] | None]:
    """Return the words before `--` and those after it, which are None where there is no `--`."""
    if "--" not in arguments:
        return arguments, None
    dashes = arguments.index("--")
    return arguments[:dashes], arguments[dashes + 1 :]


def _commands_to_load(arguments: list[str]) -> tuple[str, ...]:
    """Loading a command takes time, so all are loaded only for the help, or for a word that names none."""
    words = iter(arguments)
    for word in words:
        if word == "-C":
            next(words, None)
        elif word in COMMANDS:
            return (word,)
        elif word == "--version":
            return ()
        elif not word.startswith("-C"):
            break
    return COMMANDS


def _check_git(commands: tuple[str, ...], arguments: list[str]) -> None:
    """Refuse a git that can't save or restore. `resume` does that itself, once it has the loop's own PATH."""
    if len(commands) != 1 or commands[0] in (*_WORK_WITH_ANY_GIT, "resume"):
        return
    if "--help" in arguments or "-h" in arguments:
        return
    from loopctl.git.version import require_supported_git

    require_supported_git()


def _usage_error(error: typer.TyperException, arguments: list[str]) -> UsageError:
    from loopctl.cli.wrong_guesses import agent_flag_error

    flag = getattr(error, "option_name", "")
    named = tuple(word for word in arguments if word in COMMANDS)[:1]
    if named in _PASS_ARGUMENTS_TO_AGENT and (misplaced := agent_flag_error(flag, named[0], arguments)):
        return misplaced
    if named == ("tell",) and flag:
        hint = "Give the message after the ID. Put `--` before one that begins with a dash: `loopctl tell ID -- TEXT`."
        return UsageError(error.format_message(), hint)
    if "--review" in arguments and "extra argument" in error.format_message():
        return UsageError(error.format_message(), f"--review takes nothing, or one of: {', '.join(AGENT_NAMES)}.")
    context = getattr(error, "ctx", None)
    command = context.command_path if context else "loopctl"
    return UsageError(error.format_message(), f"See `{command} --help`.")


def _report(error: LoopctlError, *, as_json: bool) -> int:
    output.note(*f"Error: {error.message}".split("\n"), *error.hint.splitlines())
    if as_json:
        details = {"kind": error.kind, "message": error.message, "hint": error.hint, "exit_code": error.exit_code}
        if isinstance(error, BadFileError):
            details |= {"file": error.path, "line": error.line}
        output.emit_json({"error": details}, ok=False)
    return error.exit_code
