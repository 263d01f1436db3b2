"""What `status --watch` says of a loop, on a screen or in a pipe. The text is raw, and is escaped where it is shown."""

import math
import time
from collections import Counter

from loopctl.cli.render.situation import next_command
from loopctl.cli.render.status import progress_text, why_text
from loopctl.cli.render.status_table import ORDER
from loopctl.operations.situation import NextMove, State
from loopctl.operations.watch import WatchedLoop, Watcher


def in_order(loops: list[WatchedLoop]) -> list[WatchedLoop]:
    return sorted(loops, key=lambda loop: ORDER.index(loop.status.situation.state))


def step_text(loop: WatchedLoop) -> str:
    return loop.step_title or progress_text(loop.status)


def time_text(loop: WatchedLoop, now: float) -> str:
    seconds = loop.seconds_run(now)
    return "-" if seconds is None else _clock(int(seconds))


def news_text(loop: WatchedLoop, now: float) -> str:
    """Give a running loop's last line, a waiting one's countdown, and for any other why it stands where it does."""
    situation = loop.status.situation
    if situation.until:
        return f"goes on in {_clock(max(math.ceil(situation.until - now), 0))}: {situation.detail}"
    if situation.state is State.RUNNING and loop.has_live_holder and loop.log.lines:
        return " ".join(loop.log.lines[-1].split())
    return why_text(loop.status)


def command_text(loop: WatchedLoop) -> str:
    """Give what to type, or nothing for a loop that goes on by itself."""
    situation = loop.status.situation
    if situation.next_move is NextMove.FOLLOW:
        return ""
    return next_command(loop.entry, situation)


def summary_text(loops: list[WatchedLoop]) -> str:
    counts = Counter(loop.status.situation.state for loop in loops)
    return ", ".join(_count_text(counts[state], state) for state in ORDER if counts[state])


def _count_text(count: int, state: State) -> str:
    if state is State.NEEDS_YOU and count > 1:
        return f"{count} need you"
    return f"{count} {state}"


def no_loop_text(watcher: Watcher) -> str:
    if watcher.only:
        return f"Loop {watcher.only.id} has been removed."
    return "No loop yet. Those that you begin with `loopctl start` appear here."


def problem_text(watcher: Watcher) -> str:
    return f"Can't read the loops, and will try again: {watcher.problem.message}" if watcher.problem else ""


def change_text(loop: WatchedLoop) -> str:
    """Give the line for a pipe. It holds nothing that changes by the second."""
    parts = [loop.entry.id, loop.status.situation.state, step_text(loop), why_text(loop.status)]
    if command := command_text(loop):
        parts.append(f"> {command}")
    return "  ".join(part for part in parts if part)


def with_time(text: str) -> str:
    return f"{time.strftime('%H:%M:%S')}  {text}"


def _clock(seconds: int) -> str:
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m{seconds:02}s"
    if minutes:
        return f"{minutes}m{seconds:02}s"
    return f"{seconds}s"
