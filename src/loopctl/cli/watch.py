"""Run `status --watch`: a live table on a terminal, and elsewhere a line for each change."""

import os
import select
import signal
import stat
import sys
import time

from loopctl.cli import output
from loopctl.cli.full_screen import full_screen
from loopctl.cli.render import watch_words as words
from loopctl.cli.render.watch_table import Page, page_of
from loopctl.operations.watch import Watcher
from loopctl.system.signals import Interrupt, signals_raise

_UP, _DOWN = ("k", "\x1b[A", "\x1bOA"), ("j", "\x1b[B", "\x1bOB")
_PAGE_UP, _PAGE_DOWN = ("b", "\x1b[5~"), (" ", "\x1b[6~")
_QUIT = ("q", "Q")


def watch(watcher: Watcher) -> int:
    """Go on until the user or the reader has had enough, and return the exit code."""
    with signals_raise():
        try:
            if sys.stdout.isatty() and os.environ.get("TERM") not in ("dumb", "unknown"):
                return _show_table(watcher)
            return _print_changes(watcher)
        except Interrupt as interrupt:
            return 128 + interrupt.signal


def _show_table(watcher: Watcher) -> int:
    first = 0
    refreshed = int(time.time())
    with full_screen() as screen:
        while True:
            page = page_of(watcher, screen.size(), time.time(), first=first, takes_keys=screen.takes_keys)
            screen.draw(page.lines)
            keys = screen.wait_for_keys(_until_next_second())
            if any(key in _QUIT for key in keys):
                return 0
            first = page.first + sum(_loops_scrolled(key, page) for key in keys)
            if int(time.time()) != refreshed:
                refreshed = int(time.time())
                watcher.refresh()


def _loops_scrolled(key: str, page: Page) -> int:
    for keys, count in ((_UP, -1), (_DOWN, 1), (_PAGE_UP, -page.loops_shown), (_PAGE_DOWN, page.loops_shown)):
        if key in keys:
            return count
    return 0


def _print_changes(watcher: Watcher) -> int:
    if not watcher.loops:
        output.note(words.no_loop_text(watcher))
    before: dict[str, str] = {}
    problem_before = ""
    while True:
        now = {loop.entry.id: words.change_text(loop) for loop in words.in_order(watcher.loops)}
        output.say(*(words.with_time(text) for loop_id, text in now.items() if text != before.get(loop_id)))
        output.say(*(words.with_time(f"{loop_id}  removed") for loop_id in before if loop_id not in now))
        problem = words.problem_text(watcher)
        if problem and problem != problem_before:
            output.warn(problem)
        before, problem_before = now, problem
        if _reader_leaves_within(_until_next_second()):
            return 128 + signal.SIGPIPE
        watcher.refresh()


def _reader_leaves_within(seconds: float) -> bool:
    """Wait that long. Without this question, `| grep -m1 done` would end only at the next change, if ever."""
    poll = select.poll()
    if stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode):
        poll.register(sys.stdout, select.POLLERR | select.POLLHUP)
    return bool(poll.poll(seconds * 1000))


def _until_next_second() -> float:
    """Waking on the second keeps the clocks from skipping one."""
    return 1 - time.time() % 1
