"""Turn a terminal's screen into an SVG that needs no other file or host."""

import io
import itertools
import string

from rich.console import Console
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from rich.text import Text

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


def svg_of(screen, rows):
    console = Console(record=True, width=screen.columns, file=io.StringIO(), color_system="truecolor")
    for row in rows:
        console.print(_line_of(screen.buffer[row][column] for column in range(screen.columns)), no_wrap=True)
    return console.export_svg(title="", theme=_THEME, code_format=_TEMPLATE, unique_id="screen")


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
