"""Reading a buidl state file: its checks, and what its status and phase mean."""

import os
import re

from loopctl.errors import BadFileError
from loopctl.loops.formats.key_lines import KeyLines
from loopctl.loops.formats.phases.build_order import PLACES
from loopctl.loops.formats.phases.notes import PHASES
from loopctl.loops.model import Standing
from loopctl.loops.places import PHASES_FOLDER, list_folder
from loopctl.loops.values import is_plain_name, whole_number, word
from loopctl.system.text_files import TextFile

STATE_FILE = "state.yaml"
STATUS_OF = dict(zip(PHASES, ("challenging", "specifying", "exploring", "building", "reviewing"), strict=True))
_PHASE_OF = {
    **{phase: phase for phase in PHASES},
    **{status: phase for phase, status in STATUS_OF.items()},
    **dict.fromkeys(PLACES, "build"),
}
_STANDINGS = {
    "done": Standing.DONE,
    "failed": Standing.FAILED,
    "timed_out": Standing.FAILED,
    "cancelled": Standing.CANCELLED,
    "canceled": Standing.CANCELLED,
    "blocked": Standing.BLOCKED,
}
_SCALE = {"": 1, "k": 1_000, "m": 1_000_000}


def sessions_folder(checkout: str) -> str:
    return os.path.join(checkout, PHASES_FOLDER, "sessions")


def state_files(checkout: str) -> list[str]:
    """The plugin's one file, and those of loops that `start` began while that one was taken."""
    shared = (os.path.join(checkout, PHASES_FOLDER, name) for name in (STATE_FILE, "state.local.md"))
    own = (os.path.join(sessions_folder(checkout), name, STATE_FILE) for name in list_folder(sessions_folder(checkout)))
    return [*list(filter(os.path.exists, shared))[:1], *filter(os.path.exists, own)]


class State(KeyLines):
    def __init__(self, file: TextFile) -> None:
        super().__init__(file.raw, file.newline)
        self._path = file.path
        if not file.text.strip():
            raise self._bad("is empty")
        for key in ("status", "session_name", "current_phase", "worktree_branch"):
            if not self.get(key):
                raise self._bad(f"`{key}` has no value" if key in self else f"`{key}` is missing; is it cut off?", key)
        if not is_plain_name(self.get("session_name")):
            raise self._bad(f"`session_name` must be a plain name, not `{self.get('session_name')}`", "session_name")
        for key in ("cycle", "max_cycles"):
            if key in self and whole_number(self.get(key)) is None:
                raise self._bad(f"`{key}` must be a whole number, not `{self.get(key)}`", key)

    @property
    def status(self) -> str:
        status = word(self.get("status"))
        return "timed_out" if status == "done" and word(self.get("current_phase")) == "timed_out" else status

    @property
    def standing(self) -> Standing:
        return _STANDINGS.get(self.status, Standing.ACTIVE)

    @property
    def phase(self) -> str:
        """The last real phase; empty where an ending overwrote it."""
        return _PHASE_OF.get(word(self.get("current_phase"))) or _PHASE_OF.get(self.status, "")

    @property
    def cycle(self) -> int:
        return whole_number(self.get("cycle")) or 0

    @property
    def max_cycles(self) -> int:
        stored = whole_number(self.get("max_cycles"))
        return 3 if stored is None else stored

    @property
    def tokens(self) -> int:
        """As near as a value such as `~45,000` or `45k` allows."""
        amount = re.search(r"(\d{1,15}(?:\.\d+)?) ?([km]\b)?", re.sub(r"[,_]", "", self.get("tokens_used").lower()))
        return round(float(amount[1]) * _SCALE[amount[2] or ""]) if amount else 0

    @property
    def pull_request(self) -> str:
        url = self.get("pr_url")
        return "" if word(url) in ("null", "none", "~", "n/a") else url

    def oddities(self) -> list[str]:
        found = [
            (key, f"`{key}: {self.get(key)}` is not a whole number")
            for key in ("tokens_used", "current_step", "max_duration")
            if self.get(key) and whole_number(self.get(key)) is None
        ]
        for key in ("agent_status", "components"):
            if self.get(key).startswith("{") and self.lines_under(key):
                found.append((key, f"`{key}` has values on its own line and below it; those on its line count"))
            elif self.get(key) and not self.get(key).startswith("{"):
                found.append((key, f"`{key}: {self.get(key)}` names nothing, and is passed over"))
        stray = (name for name in self.mapping("agent_status") if name in self)
        found += [(name, f"`{name}` is outside `agent_status`, and is passed over") for name in stray]
        return [f"{self._path}:{self.line_of(key)}: {problem}" for key, problem in found]

    def _bad(self, problem: str, key: str = "") -> BadFileError:
        hint = "Correct the file, then run `loopctl resume`."
        return BadFileError(self._path, problem, line=self.line_of(key), hint=hint)
