"""The list of commands, and the typer application that is built from it."""

from importlib import import_module
from typing import Annotated

import typer
from typer._click import Command, Context, HelpFormatter  # typer has no public names for these types.
from typer.core import TyperGroup

from loopctl import __version__
from loopctl.cli.common import enter_directory, examples

# Each is a module in commands/ with `command` and `EXAMPLES`. They load on demand, so that none pays for another.
COMMANDS_BY_JOB = {
    "Run loops": ("start", "resume", "tell", "cancel", "set"),
    "See what they do": ("status", "logs", "diff"),
    "Land the work": ("merge", "pr", "clean"),
    "Get lost work back": ("undo", "recover", "restore", "checkpoints", "checkpoint"),
    "Use other machines": ("remote", "handoff"),
    "Set up": ("demo", "install-hooks", "uninstall-hooks", "doctor", "config"),
}
COMMANDS = tuple(name for names in COMMANDS_BY_JOB.values() for name in names)
_EXAMPLES = ("loopctl demo", "loopctl start plan.md", "loopctl status --watch", "loopctl resume")


class _CommandsByJob(TyperGroup):
    def format_commands(self, ctx: Context, formatter: HelpFormatter) -> None:
        """List the commands under their jobs. typer does that only through rich, with boxes around them."""
        width = max(map(len, COMMANDS))
        for job, names in COMMANDS_BY_JOB.items():
            loaded = [name for name in names if name in self.commands]
            if loaded:
                with formatter.section(job):
                    formatter.write_dl([(name.ljust(width), self.commands[name].short_help or "") for name in loaded])

    def resolve_command(self, ctx: Context, args: list[str]) -> tuple[str | None, Command | None, list[str]]:
        word, *following = args
        if word not in COMMANDS and not word.startswith("-") and not ctx.resilient_parsing:
            from loopctl.cli.wrong_guesses import unknown_command

            raise unknown_command(word, following, COMMANDS)
        return super().resolve_command(ctx, args)


def build_app(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        name="loopctl", cls=_CommandsByJob, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
    )
    app.callback(epilog=examples(*_EXAMPLES), context_settings={"help_option_names": ["-h", "--help"]})(_global_options)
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
    """Run coding agents in loops, each in its own worktree, and never lose their work."""
    enter_directory(directory)
