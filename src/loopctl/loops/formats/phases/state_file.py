"""A buidl state file: where it lies, what its values mean, and what is wrong or odd in it."""

import os
import re
from collections.abc import Callable

from loopctl.loops.default_places import list_folder
from loopctl.loops.formats.key_lines import KeyLines
from loopctl.loops.formats.phases.build_agents import AGENT_AT_STATUS, count_named_agents
from loopctl.loops.model import Standing, bad_state
from loopctl.loops.untrusted_values import fold, is_plain_name, whole_number, word
from loopctl.system.text_files import TextFile

LOOP_FOLDER = ".claude/loop"
STATE_FILE = "state.yaml"
STATUS_IN_PHASE = {
    "challenge": "challenging",
    "specify": "specifying",
    "explore": "exploring",
    "build": "building",
    "review": "reviewing",
}
PHASES = tuple(STATUS_IN_PHASE)

_LEGACY_STATE_FILE = "state.local.md"
_DEFAULT_MAX_CYCLES = 3
_STANDINGS = {
    "done": Standing.DONE,
    "failed": Standing.FAILED,
    "timed_out": Standing.FAILED,
    "cancelled": Standing.CANCELLED,
    "canceled": Standing.CANCELLED,
    "blocked": Standing.BLOCKED,
}
_MAX_AGENTS = 200
_SCALES = {"": 1, "k": 1_000, "m": 1_000_000}


def sessions_folder(checkout: str) -> str:
    return os.path.join(checkout, LOOP_FOLDER, "sessions")


def shared_state_file(checkout: str) -> str:
    """Return the path of the one file that the plugin reads, or nothing if it is not there."""
    for name in (STATE_FILE, _LEGACY_STATE_FILE):
        path = os.path.join(checkout, LOOP_FOLDER, name)
        if os.path.exists(path):
            return path
    return ""


def find_state_files(checkout: str) -> list[str]:
    """List the plugin's one file, and those of the loops that `start` began while that one was taken."""
    sessions = sessions_folder(checkout)
    paths = [shared_state_file(checkout)]
    paths += [os.path.join(sessions, name, STATE_FILE) for name in list_folder(sessions)]
    return [path for path in paths if os.path.exists(path)]


class State(KeyLines):
    def __init__(self, file: TextFile, after_set: Callable[[], None]) -> None:
        super().__init__(file.raw, file.newline)
        self._file = file
        self._after_set = after_set
        self._validate()

    @property
    def status(self) -> str:
        status = word(self.get("status"))
        if status == "done" and word(self.get("current_phase")) == "timed_out":
            return "timed_out"
        return status

    @property
    def standing(self) -> Standing:
        return _STANDINGS.get(self.status, Standing.ACTIVE)

    @property
    def is_terminal(self) -> bool:
        return self.standing not in (Standing.ACTIVE, Standing.BLOCKED)

    @property
    def phase(self) -> str:
        """The last real phase, or nothing where an ending overwrote it."""
        return _phase_meant_by(word(self.get("current_phase"))) or _phase_meant_by(self.status)

    @property
    def cycle(self) -> int:
        return whole_number(self.get("cycle")) or 0

    @property
    def max_cycles(self) -> int:
        stored = whole_number(self.get("max_cycles"))
        return _DEFAULT_MAX_CYCLES if stored is None else stored

    @property
    def cycle_of_max(self) -> str:
        return f"{self.cycle}/{self.max_cycles}"

    @property
    def is_last_cycle(self) -> bool:
        return self.cycle >= self.max_cycles

    @property
    def tokens(self) -> int:
        """The tokens used, as nearly as a value such as `~45,000` or `45k` tells."""
        text = self.get("tokens_used").lower().replace(",", "").replace("_", "")
        amount = re.search(r"(?P<number>\d{1,15}(?:\.\d+)?) ?(?P<scale>[km]\b|)", text)
        if not amount:
            return 0
        return round(float(amount["number"]) * _SCALES[amount["scale"]])

    @property
    def pull_request(self) -> str:
        url = self.get("pr_url")
        return "" if word(url) in ("null", "none", "~", "n/a") else url

    @property
    def differs_from_file(self) -> bool:
        return self.raw() != self._file.raw

    def set(self, key: str, value: str) -> None:
        super().set(key, value)
        self._after_set()

    def set_agent_status(self, agent: str, status: str) -> None:
        self.set(f"agent_status.{agent}", status)

    def encode(self) -> bytes:
        return self._file.encode_raw(self.raw())

    def oddities(self) -> list[str]:
        """List warnings about values that are passed over, or read only in part."""
        found = []
        for key in ("tokens_used", "current_step", "max_duration"):
            value = self.get(key)
            if value and whole_number(value) is None:
                found.append(self._warning(key, f"`{key}: {value}` is not a whole number"))
        for key in ("agent_status", "components"):
            value = self.get(key)
            if value and not value.startswith("{"):
                found.append(self._warning(key, f"`{key}: {fold(value)}` names nothing, and is passed over"))
            elif value and self.lines_under(key):
                problem = f"`{key}` has values on its own line and below it; those on its line count"
                found.append(self._warning(key, problem))
        for agent in self.mapping("agent_status"):
            if agent in self:
                found.append(self._warning(agent, f"`{agent}` is outside `agent_status`, and is passed over"))
        return found

    def _warning(self, key: str, problem: str) -> str:
        return f"{self._file.path}:{self.line_of(key)}: {problem}"

    def _validate(self) -> None:
        path = self._file.path
        if not self._file.text.strip():
            raise bad_state(path, "is empty")
        for key in ("status", "session_name", "current_phase", "worktree_branch"):
            if key not in self:
                raise bad_state(path, f"`{key}` is missing; is it cut off?")
            if not self.get(key):
                raise bad_state(path, f"`{key}` has no value", self.line_of(key))
        name = self.get("session_name")
        if not is_plain_name(name):
            raise bad_state(path, f"`session_name` must be a plain name, not `{name}`", self.line_of("session_name"))
        for key in ("cycle", "max_cycles"):
            if key in self and whole_number(self.get(key)) is None:
                raise bad_state(path, f"`{key}` must be a whole number, not `{self.get(key)}`", self.line_of(key))
        # Writing one agent's status reads the whole file again, so thousands of them would take minutes.
        for key in ("agent_status", "execution_plan"):
            if key in self and count_named_agents(self, key) > _MAX_AGENTS:
                raise bad_state(path, f"`{key}` names more than {_MAX_AGENTS} agents", self.line_of(key))


def _phase_meant_by(name: str) -> str:
    """Read a phase or a status as a phase, since the plugin writes either in both places."""
    if name in AGENT_AT_STATUS:
        return "build"
    for phase, status in STATUS_IN_PHASE.items():
        if name in (phase, status):
            return phase
    return ""
