"""What this clone's loops have learnt of each agent's limits, so that only one of them has to run into each."""

import hashlib
import os
import time
from contextlib import suppress
from typing import NamedTuple

from loopctl.agents.base import UsageWindow
from loopctl.agents.json_fields import items, number, text, value
from loopctl.agents.shared.arguments import values_of
from loopctl.repository import Repository
from loopctl.system.process_identity import identify, is_alive
from loopctl.system.versioned_json import read_cache, write_cache


class Rest(NamedTuple):
    """A time during which an agent is not asked."""

    until: float
    reason: str
    is_outage: bool = False
    """The time is only a guess, which is worth following where another agent can go on."""


class SharedLimits:
    """The notes on one agent. Losing one costs a request, which learns the same again."""

    def __init__(self, repo: Repository, agent_name: str, arguments: tuple[str, ...]) -> None:
        # A model can have a limit of its own, and a loop with another model must not wait for that.
        models = values_of(arguments, "--model", "-m")
        model = models[-1] if models else ""
        name = f"{agent_name}-{hashlib.sha256(os.fsencode(model)).hexdigest()[:8]}"
        self._rest_file = repo.data("limits", f"{name}.rest.json")
        self._usage_file = repo.data("limits", f"{name}.usage.json")

    def rest(self) -> Rest | None:
        note = read_cache(self._rest_file)
        if number(note, "until") <= time.time():
            return None
        return Rest(number(note, "until"), text(note, "reason"), value(note, "is_outage") is True)

    def note_rest(self, rest: Rest) -> None:
        _write(self._rest_file, {"until": rest.until, "reason": rest.reason, "is_outage": rest.is_outage})

    def end_rest(self) -> None:
        _remove(self._rest_file)

    def usage_windows(self) -> tuple[UsageWindow, ...]:
        stored = items(read_cache(self._usage_file), "windows")
        return tuple(UsageWindow(text(one, "name"), number(one, "share"), number(one, "resets_at")) for one in stored)

    def note_usage(self, windows: tuple[UsageWindow, ...]) -> None:
        stored = [{"name": window.name, "share": window.share, "resets_at": window.resets_at} for window in windows]
        _write(self._usage_file, {"windows": stored})

    def forget(self, *, also_of_running_loops: bool) -> None:
        """Have the service asked again, since the user may have bought more, or logged in to another account."""
        for path in (self._rest_file, self._usage_file):
            if also_of_running_loops or not is_alive(text(read_cache(path), "process")):
                _remove(path)


def rest_for_usage(windows: tuple[UsageWindow, ...], max_usage: float) -> Rest | None:
    """Return the pause that `--max-usage` calls for, which lasts until every window past that share has reset."""
    passed = [window for window in windows if 0 < max_usage <= window.share and window.resets_at > time.time()]
    if not passed:
        return None
    last = max(passed, key=lambda window: window.resets_at)
    return Rest(last.resets_at, f"{last.share:.0%} of the {last.name} limit is used (--max-usage {max_usage * 100:g}%)")


def _write(path: str, note: dict[str, object]) -> None:
    write_cache(path, {**note, "process": identify(os.getpid())})


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
