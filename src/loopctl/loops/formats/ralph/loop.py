"""The `ralph` format: one prompt, repeated every turn, as the ralph-loop plugin stores it."""

import math
import os
import re

from loopctl.errors import BadFileError, NotResumableError
from loopctl.loops.formats.key_lines import KeyLines
from loopctl.loops.model import Choice, Loop, Result, Standing, Step, Stop
from loopctl.loops.places import RALPH_FILE
from loopctl.loops.positions import Position
from loopctl.loops.values import fold, whole_number, word
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.system.text_files import TextFile, read_text

HANDED_OVER = "loopctl_step"
"""Marks a file that carries another loop's step to the plugin, and so is no loop itself."""
OUR_SESSION = "loopctl-"
"""No conversation's id starts so, and the plugin stands aside. The rest keeps the loop's identity through edits."""
_KEPT_SESSION = "loopctl_session"
"""Holds that mark while `session_id` names the plugin's conversation."""
_TEMPLATE = os.path.join(os.path.dirname(__file__), "templates", "iteration.md")
_FRONT_MATTER = re.compile(r"(\s*---[ \t]*(?:\r\n?|\n))(.*?(?<=[\r\n]))(---[ \t]*(?:\r\n?|\n|\Z))", re.DOTALL)


class RalphLoop(Loop):
    format = "ralph"
    deleting_cancels = True

    def __init__(self, repo: Repository, home: str, file: TextFile) -> None:
        super().__init__(repo, home, file)
        if not (parts := _FRONT_MATTER.match(file.raw)):
            raise self.bad("is cut off inside its front matter" if file.raw.strip() else "is empty")
        self._file, self._opening, self._rest = file, parts[1], file.raw[parts.start(3) :]
        self._keys = KeyLines(parts[2], file.newline)
        self._prompt = re.sub(r"\r\n?", "\n", file.raw[parts.end() :]).strip()
        self._succeeded = False
        if not self._prompt:
            raise self.bad("has no prompt after its front matter")
        for key in ("iteration", "max_iterations"):
            if key in self._keys and whole_number(self._keys.get(key)) is None:
                line = (self._keys.line_of(key) or 0) + self._opening.count("\n")
                raise self.bad(f"`{key}` must be a whole number, not `{self._keys.get(key)}`", line)
        self.id = self.guess_id(repo, home, file.path)
        # People add to a running loop's prompt, so only its beginning tells two loops apart.
        beginning = fold(self._prompt.partition("\n")[0])[:80]
        self.identity = f"{self._keys.get('started_at')}\n{beginning}"
        self.worktree = home
        self.conversation = self._keys.get("session_id")

    @classmethod
    def state_files(cls, checkout: str) -> list[str]:
        path = os.path.join(checkout, RALPH_FILE)
        try:
            text = read_text(path).text.strip()
        except FileNotFoundError:
            return []
        except BadFileError:
            return [path]
        is_note = text and not text.startswith("---")
        return [] if is_note or text.startswith(f"---\n{HANDED_OVER}:") else [path]

    @classmethod
    def guess_id(cls, repo: Repository, home: str, path: str) -> str:
        return "ralph" if home == repo.root else f"ralph-{os.path.basename(home)}"

    @property
    def digest(self) -> str:
        ours = re.fullmatch(f"{OUR_SESSION}([0-9a-f]{{8}})", self._keys.get(_KEPT_SESSION) or self.conversation)
        return ours[1] if ours else super().digest

    @property
    def status(self) -> str:
        return str(self.standing)

    @property
    def standing(self) -> Standing:
        if self._succeeded:
            return Standing.DONE
        if self._turns_left <= 0:
            return Standing.FAILED
        return Standing.CANCELLED if word(self._keys.get("active")) in ("false", "no") else Standing.ACTIVE

    @property
    def finished(self) -> bool:
        return self.standing in (Standing.DONE, Standing.FAILED)

    @property
    def progress(self) -> str:
        return (
            f"iteration {min(self._iteration, self._limit)}/{self._limit}"
            if self._limit
            else f"iteration {self._iteration}"
        )

    @property
    def reason(self) -> str:
        return f"used all {self._limit} iterations" if self.standing is Standing.FAILED else ""

    def resume(self, choice: Choice) -> Position:
        self.refuse_task_choice(choice)
        previous = self.status
        if self.finished:
            if not choice.reopen:
                raise NotResumableError(
                    f"{self.id} has {self.reason}",
                    f"`loopctl resume {argument(self.id)} --reopen` grants {self._limit} more.",
                )
            self.set("max_iterations", str(self._iteration - 1 + self._limit))
        if self.standing is Standing.CANCELLED:
            self.set("active", "true")
        lines = (
            "Ralph Loop Resume",
            "─────────────────",
            f"Loop:         {self.id}",
            f"Status:       {previous}",
            f"Iteration:    {self._iteration} / {self._limit or 'no limit'}",
            f"Promise:      {self._promise or 'none: it runs until stopped'}",
            f"Worktree:     {self.repo.shown(self.worktree)}",
            "",
            f"Resuming from: iteration {self._iteration}",
        )
        return Position(
            lines, {"previous_status": previous, "iteration": self._iteration, "max_iterations": self._limit}
        )

    def step(self) -> Step:
        return Step(
            name="iteration",
            key="iteration",
            title=self.progress.capitalize(),
            promise=self._promise,
            template=_TEMPLATE,
            fields={"prompt": self._prompt},
            turns_left=self._turns_left,
            is_verified=True,
            publishes=True,
        )

    def begin_step(self) -> None:
        if "session_id" in self._keys:
            self.set("session_id", OUR_SESSION + self.digest)

    def bind(self, conversation: str) -> None:
        """Name the conversation that the plugin is to drive."""
        if self.digest != super().digest:
            self.set(_KEPT_SESSION, OUR_SESSION + self.digest)
        self.set("session_id", conversation)

    def miss_turn(self) -> None:
        self.set("iteration", str(self._iteration + 1))

    def complete_step(self, result: Result) -> None:
        self._succeeded = True

    def stop(self, why: Stop, reason: str) -> None:
        if why is Stop.CANCELLED:
            self.set("active", "false")
            self.begin_step()
        elif why is Stop.FAILED and self._limit:
            self.set("iteration", str(self._limit + 1))

    def set(self, key: str, value: str) -> None:
        before = self._keys.raw()
        self._keys.set(key, value)
        self.changed |= self._keys.raw() != before

    def encode(self) -> bytes:
        return self._file.encode_raw(self._opening + self._keys.raw() + self._rest)

    def save(self) -> None:
        # The format has no word for done: the plugin would drive any file that is left.
        if self._succeeded:
            os.unlink(self.path)
        else:
            super().save()

    @property
    def _iteration(self) -> int:
        return whole_number(self._keys.get("iteration")) or 0

    @property
    def _limit(self) -> int:
        return whole_number(self._keys.get("max_iterations")) or 0

    @property
    def _turns_left(self) -> float:
        return self._limit - self._iteration + 1 if self._limit else math.inf

    @property
    def _promise(self) -> str:
        promise = fold(self._keys.get("completion_promise"))
        return "" if promise == "null" else promise
