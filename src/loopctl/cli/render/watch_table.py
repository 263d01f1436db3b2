"""Lay out the screen of `status --watch`. A wide one has a line for each loop; a narrow one, the long cells below it.

The lines are made of rich's segments, whose text is never read as markup. rich's `Table` would take many times the
whole budget of 2% of a core.
"""

import os
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from loopctl.cli.full_screen import Line
from loopctl.cli.render import watch_words as words
from loopctl.cli.render.status import cost_text
from loopctl.cli.render.status_table import COLOURS
from loopctl.operations.situation import State
from loopctl.operations.watch import WatchedLoop, Watcher
from loopctl.system import printable

_GAP = "  "
_ELLIPSIS = "..."
_WIDEST_ID, _WIDEST_STEP, _NARROWEST_NEWS = 30, 40, 30
_LONGEST_TEXT = 1000
_LINES_FOR_A_QUESTION, _LINES_FOR_ONE_LOOP = 3, 8
_PLAIN, _BOLD, _DIM, _RED = Style(), Style(bold=True), Style(dim=True), Style(color="red")
_COMMAND = Style(color="blue", bold=True)
_MEASURING_CONSOLE = Console()
_STATE_STYLES = {state: Style(color=colour) for state, colour in COLOURS.items()}


class _Row(NamedTuple):
    id: str
    state: str
    time: str
    cost: str
    step: str
    news: str
    command: str
    state_style: Style = _PLAIN
    most_lines_of_news: int = 1


class _Widths(NamedTuple):
    screen: int
    id: int
    state: int
    time: int
    cost: int
    step: int
    news: int
    """It is 0 on a screen that is too narrow for that column."""


_HEADINGS = _Row("LOOP", "STATE", "TIME", "COST", "STEP", "LATEST", "NEXT")


class Page(NamedTuple):
    lines: list[Line]
    first: int = 0
    """The index of the first loop that is shown."""
    loops_shown: int = 0


def page_of(watcher: Watcher, size: os.terminal_size, now: float, *, first: int, takes_keys: bool) -> Page:
    """Fill the screen with the loops from the index `first` on, or from an earlier one if that leaves room."""
    rows = [_row(loop, now) for loop in words.in_order(watcher.loops)]
    room = size.lines - 2  # The headings and the last line take the rest.
    if not rows:
        page = Page([_text_line(words.no_loop_text(watcher), size.columns)])
    elif watcher.only:
        page = Page(_one_loop(rows[0], watcher.loops[0].log.lines, size.columns, room), loops_shown=1)
    else:
        page = _table(rows, size.columns, room, first)
    last_line = _last_line(watcher, page, size.columns, takes_keys=takes_keys)
    lines = [*page.lines, ()][: size.lines - 1]
    return page._replace(lines=[*lines, last_line])


def _row(loop: WatchedLoop, now: float) -> _Row:
    state = loop.status.situation.state
    return _Row(
        id=_safe(loop.entry.id),
        state=state,
        time=words.time_text(loop, now),
        cost=cost_text(loop.status),
        step=_safe(words.step_text(loop)),
        news=_safe(words.news_text(loop, now)),
        command=_safe(words.command_text(loop)),
        state_style=_STATE_STYLES[state],
        most_lines_of_news=_LINES_FOR_A_QUESTION if state is State.NEEDS_YOU else 1,
    )


def _table(rows: list[_Row], columns: int, room: int, first: int) -> Page:
    widths = _widths(rows, columns)
    blocks = [_lines_of(row, widths) for row in rows]
    first_of_last_page = len(blocks) - _count_that_fit(blocks[::-1], room)
    first = max(min(first, first_of_last_page), 0)
    count = _count_that_fit(blocks[first:], room)
    lines = [line for block in blocks[first : first + count] for line in block]
    return Page([_heading_line(widths), *lines], first, count)


def _count_that_fit(blocks: list[tuple[Line, ...]], room: int) -> int:
    """Count the first block even if it doesn't fit, so that a very low screen shows the start of one."""
    for index, block in enumerate(blocks):
        room -= len(block)
        if room < 0:
            return max(index, 1)
    return len(blocks)


def _one_loop(row: _Row, log: tuple[str, ...], columns: int, room: int) -> list[Line]:
    """Show the loop with its news in full, and below it as much of its log as fits."""
    widths = _narrow_widths([row], columns)
    lines = list(_narrow_lines(row._replace(most_lines_of_news=_LINES_FOR_ONE_LOOP), widths))
    room_for_log = room - len(lines) - 2  # An empty line stands on each side of it.
    if log and room_for_log > 0:
        lines += [(), *(_text_line(_safe(text), columns) for text in log[-room_for_log:])]
    return [_heading_line(widths), *lines]


def _widths(rows: list[_Row], columns: int) -> _Widths:
    """The news takes whatever is left, so that the columns don't move with each line that an agent writes."""
    narrow = _narrow_widths(rows, columns)
    step = min(max(cell_len(row.step) for row in (_HEADINGS, *rows)), _WIDEST_STEP)
    command = max(cell_len(row.command) for row in (_HEADINGS, *rows))
    news = narrow.step - step - command - 2 * len(_GAP)
    return narrow._replace(step=step, news=news) if news >= _NARROWEST_NEWS else narrow


def _narrow_widths(rows: list[_Row], columns: int) -> _Widths:
    rows = [_HEADINGS, *rows]
    loop_id = min(max(cell_len(row.id) for row in rows), _WIDEST_ID)
    state = max(len(row.state) for row in rows)
    time = max(len("59m59s"), *(len(row.time) for row in rows))
    cost = max(len(row.cost) for row in rows)
    step = columns - loop_id - state - time - cost - 4 * len(_GAP)
    return _Widths(columns, loop_id, state, time, cost, max(step, 0), news=0)


@lru_cache(maxsize=1024)
def _lines_of(row: _Row, widths: _Widths) -> tuple[Line, ...]:
    if widths.news:
        return _wide_lines(row, widths)
    return _narrow_lines(row, widths)


def _wide_lines(row: _Row, widths: _Widths) -> tuple[Line, ...]:
    cells = _first_cells(row, widths)
    indent = Segment.get_line_length(list(cells)) + len(_GAP)
    news_width = widths.news if row.command else widths.screen - indent
    first, *rest = _news_lines(row, news_width) or [""]
    first_line = (*cells, Segment(_GAP + _fitted(first, news_width)))
    if row.command:
        first_line += (Segment(_GAP + row.command, _COMMAND),)
    return (first_line, *(_text_line(" " * indent + text, widths.screen) for text in rest))


def _narrow_lines(row: _Row, widths: _Widths) -> tuple[Line, ...]:
    lines = [_first_cells(row, widths)]
    lines += [_text_line(_GAP + text, widths.screen) for text in _news_lines(row, widths.screen - len(_GAP))]
    if row.command:
        lines.append(_text_line(f"{_GAP}> {row.command}", widths.screen, _COMMAND))
    return tuple(lines)


def _news_lines(row: _Row, width: int) -> list[str]:
    """Wrap the news. What is too much for the row's lines goes on the last, to be cut there."""
    if not row.news:
        return []
    if row.most_lines_of_news == 1:
        return [row.news]
    lines = [line.plain.rstrip() for line in Text(row.news).wrap(_MEASURING_CONSOLE, max(width, 2))]
    last = row.most_lines_of_news - 1
    return [*lines[:last], " ".join(lines[last:])] if len(lines) > last else lines


def _first_cells(row: _Row, widths: _Widths) -> Line:
    cells = [
        Segment(_fitted(row.id, widths.id) + _GAP, _BOLD),
        Segment(row.state.ljust(widths.state), row.state_style),
        Segment(_GAP.join(["", row.time.rjust(widths.time), row.cost.rjust(widths.cost), ""])),
        Segment(_fitted(row.step, widths.step)),
    ]
    return Segment.adjust_line_length(cells, widths.screen, pad=False)


def _heading_line(widths: _Widths) -> Line:
    return [Segment(segment.text, _DIM) for segment in _lines_of(_HEADINGS, widths)[0]]


def _last_line(watcher: Watcher, page: Page, columns: int, *, takes_keys: bool) -> Line:
    if watcher.problem:
        return _text_line(_safe(words.problem_text(watcher)), columns, _RED)
    parts = []
    if page.loops_shown < len(watcher.loops):
        shown = f"{page.first + 1}-{page.first + page.loops_shown} of {len(watcher.loops)}"
        parts.append(f"{shown}, arrows scroll" if takes_keys else shown)
    parts.append("q quits" if takes_keys else "Ctrl-C quits")
    if watcher.loops and not watcher.only:
        parts.append(words.summary_text(watcher.loops))
    return _text_line(" | ".join(parts), columns, _DIM)


def _text_line(text: str, columns: int, style: Style = _PLAIN) -> Line:
    return [Segment(_fitted(text, columns).rstrip(), style)]


@lru_cache(maxsize=1024)
def _safe(text: str) -> str:
    return printable.line(text[:_LONGEST_TEXT])


def _fitted(text: str, width: int) -> str:
    """Pad or cut the text to exactly that many cells."""
    if cell_len(text) <= width or width <= len(_ELLIPSIS):
        return set_cell_size(text, width)
    return set_cell_size(text, width - len(_ELLIPSIS)) + _ELLIPSIS
