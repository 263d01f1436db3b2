"""docs/commands.md, made from the commands' own help."""

import typer

from loopctl.cli.app import build_app

INTRODUCTION = """\
# Command reference

This page is each command's `--help`; `make reference` writes it. Exit codes and JSON are in [scripting](scripting.md).
"""


def reference():
    root = typer.main.get_command(build_app())
    settings = {"terminal_width": 110, "max_content_width": 110}
    top = root.context_class(root, info_name="loopctl", **root.context_settings, **settings)
    contexts = [top, *(each.context_class(each, info_name=name, parent=top) for name, each in root.commands.items())]
    return INTRODUCTION + "".join(f"\n## {each.command_path}\n\n```\n{each.get_help()}\n```\n" for each in contexts)


if __name__ == "__main__":
    print(reference(), end="")
