"""The list of commands, and the typer application that is built from it."""

from importlib import import_module
from typing import Annotated

import typer

from loopctl import __version__
from loopctl.cli.common import enter_directory, examples

# Each is a module in commands/ with `command` and `EXAMPLES`. They load on demand, so that none pays for another.
COMMANDS = (
    *("resume", "status", "start", "tell", "cancel", "logs", "set", "merge", "pr", "clean"),
    *("recover", "checkpoint", "checkpoints", "diff", "restore", "undo"),
    *("install-hooks", "uninstall-hooks", "doctor", "config", "demo"),
)


def build_app(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(name="loopctl", no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(
        epilog=examples("loopctl demo", "loopctl install-hooks", "loopctl status", "loopctl resume"),
        context_settings={"help_option_names": ["-h", "--help"]},
    )(_global_options)
    for name in names:
        module = import_module(f"loopctl.cli.commands.{name.replace('-', '_')}")
        # A setting's value may be an agent's flags.
        settings = {"ignore_unknown_options": name == "config"}
        summary = module.command.__doc__.partition("\n")[0]
        epilog = examples(*module.EXAMPLES)
        app.command(name, short_help=summary, epilog=epilog, context_settings=settings)(module.command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"loopctl {__version__}")
        raise typer.Exit


def _global_options(
    directory: Annotated[str | None, typer.Option("-C", metavar="DIR", help="Run as if started in DIR.")] = None,
    version: Annotated[
        bool, typer.Option("--version", is_eager=True, callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Get an interrupted coding agent's work back, and carry its loop on."""
    enter_directory(directory)
