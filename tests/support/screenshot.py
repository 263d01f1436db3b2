"""Run a command in a real pseudo-terminal, and save its screen as an SVG that needs no other file or host.

    python -m tests.support.screenshot docs/watch.svg --columns 100 --until '2 running' -- loopctl status --watch

The screen is taken once --until matches it, or else when the command ends or after --seconds. For several commands
in one picture, give a shell script that prints each before it runs it.
"""

import argparse
import io
import itertools
import os
import shlex
import string
from pathlib import Path

from rich.console import Console
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from tests.support.terminal import Terminal

_THEME = TerminalTheme(
    background=(24, 26, 31),
    foreground=(220, 223, 228),
    normal=[
        (24, 26, 31),
        (240, 113, 120),
        (140, 200, 120),
        (235, 195, 110),
        (105, 170, 240),
        (200, 130, 220),
        (95, 195, 205),
        (220, 223, 228),
    ],
)
# rich's own template loads a font from the web. This one takes whichever monospaced font the reader has.
_TEMPLATE = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font-family: Menlo, "DejaVu Sans Mono", Consolas, monospace; font-size: {char_height}px }}
.{unique_id}-title {{ font-family: Helvetica, "DejaVu Sans", Arial, sans-serif; font-size: 18px }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">
{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g>
</g>
</svg>
"""
_SETTLING_SECONDS = 0.2


def svg_of(terminal, title=""):
    """Return the terminal's screen, less its empty last lines."""
    screen = terminal.screen
    console = Console(record=True, width=screen.columns, file=io.StringIO(), color_system="truecolor")
    for row in range(terminal.text.count("\n") + 1):
        console.print(_line_of(screen.buffer[row][column] for column in range(screen.columns)), no_wrap=True)
    return console.export_svg(title=title, theme=_THEME, code_format=_TEMPLATE, unique_id="screen")


def _line_of(cells):
    line = Text()
    for style, run in itertools.groupby(cells, _style_of):
        line.append("".join(cell.data for cell in run), style)
    line.rstrip()
    return line


def _style_of(cell):
    # `Terminal` keeps dim text as italics.
    return Style(color=_colour(cell.fg), bgcolor=_colour(cell.bg), bold=cell.bold, dim=cell.italics)


def _colour(name):
    """Translate from pyte, which has an old name for yellow, and hex digits for all but the first sixteen."""
    if name == "default":
        return None
    if set(name) <= set(string.hexdigits):
        return f"#{name}"
    return name.replace("brown", "yellow").removeprefix("bright")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("svg", type=Path, help="the file to write")
    parser.add_argument("command", nargs="+", help="after --")
    parser.add_argument("--columns", type=int, default=100)
    parser.add_argument("--rows", type=int, default=40)
    parser.add_argument("--cwd", help="where to run the command")
    parser.add_argument("--title", help="the window's title; by default the command")
    parser.add_argument("--until", metavar="REGEX", help="fail if this doesn't show within --seconds")
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()

    size = {"columns": options.columns, "rows": options.rows}
    env = {name: value for name, value in os.environ.items() if name not in ("TERM", "NO_COLOR")}
    with Terminal(options.command, cwd=options.cwd, env=env, **size) as terminal:
        if options.until:
            terminal.wait_for(options.until, options.seconds)
            terminal.follow(_SETTLING_SECONDS)
        else:
            terminal.follow(options.seconds)
    title = shlex.join(options.command) if options.title is None else options.title
    options.svg.write_text(svg_of(terminal, title), encoding="utf-8")
    print(terminal.text)


if __name__ == "__main__":
    main()
