"""The ralph-loop plugin's file: keys in front matter, and then the prompt. Forks keep the task in a key."""

import math
import re

from loopctl.loops.formats.key_lines import KeyLines
from loopctl.loops.model import bad_state
from loopctl.loops.untrusted_values import fold, whole_number, word
from loopctl.system.text_files import TextFile

RALPH_FILE = ".claude/ralph-loop.local.md"
FENCE = "---\n"
HANDED_OVER = "loopctl_step"
"""As its first key, this marks a file that carries another loop's step to the plugin, and so is no loop itself."""
OUR_SESSION = "loopctl-"
"""No conversation's id starts so, so the plugin stands aside. What follows keeps the loop's identity through edits."""

_FRONT_MATTER = (
    r"(?P<opening>\s*---[ \t]*(?:\r\n?|\n))"
    r"(?P<keys>.*?(?<=[\r\n]))"
    r"(?P<closing>---[ \t]*(?:\r\n?|\n|\Z))"
)
_TASK_KEYS = ("original_prompt", "prompt")
_COPY_BEGINS = "<!-- loopctl: a copy of the task for the plugin, which repeats only this body -->"
_COPY_ENDS = "<!-- /loopctl -->"


def is_handed_over(text: str) -> bool:
    return text.startswith(f"{FENCE}{HANDED_OVER}:")


class State(KeyLines):
    """The keys of the front matter, with the text around them kept as it is."""

    def __init__(self, file: TextFile) -> None:
        if not file.raw.strip():
            raise bad_state(file.path, "is empty")
        front_matter = re.match(_FRONT_MATTER, file.raw, re.DOTALL)
        if not front_matter:
            raise bad_state(file.path, "is cut off inside its front matter")
        super().__init__(front_matter["keys"], file.newline)
        self._file = file
        self._before_keys = front_matter["opening"]
        self._after_keys = file.raw[front_matter.start("closing") :]
        own_body = _without_copy(file.raw[front_matter.end() :], file.newline)
        self.body = re.sub(r"\r\n?", "\n", own_body).strip()
        self._validate()

    @property
    def prompt(self) -> str:
        """The task, and then the body, which may be boilerplate but is also where people add to a running loop."""
        return "\n\n".join(part for part in (self._task_outside_body(), self.body) if part)

    @property
    def iteration(self) -> int:
        return whole_number(self.get("iteration")) or 0

    @property
    def max_iterations(self) -> int:
        """The last iteration that may run, or 0 for no limit."""
        return whole_number(self.get("max_iterations")) or 0

    @property
    def turns_left(self) -> float:
        if not self.max_iterations:
            return math.inf
        return self.max_iterations - self.iteration + 1

    @property
    def is_switched_off(self) -> bool:
        return word(self.get("active")) in ("false", "no")

    @property
    def promise(self) -> str:
        promise = fold(self.get("completion_promise"))
        return "" if promise == "null" else promise

    @property
    def differs_from_file(self) -> bool:
        return self._whole_text() != self._file.raw

    def copy_task_to_body(self, messages: str) -> None:
        """Put a task that only a key holds, and the user's messages about it, where the plugin finds them."""
        self.remove_copy_of_task()
        task = "\n\n".join(part for part in (self._task_outside_body(), messages) if part)
        if not task:
            return
        # The indent keeps the plugin from taking a line of the task for a key or a fence.
        indented = [f"  {line}" for line in task.split("\n")]
        self._after_keys += self._file.newline.join(["", _COPY_BEGINS, *indented, _COPY_ENDS, ""])

    def remove_copy_of_task(self) -> None:
        self._after_keys = _without_copy(self._after_keys, self._file.newline)

    def encode(self) -> bytes:
        return self._file.encode_raw(self._whole_text())

    def _whole_text(self) -> str:
        return self._before_keys + self.raw() + self._after_keys

    def _task_outside_body(self) -> str:
        """Return the task that a key holds, or nothing if the body has it word for word."""
        for key in _TASK_KEYS:
            task = self.get(key)
            if task and task != "null":
                return "" if fold(task) in fold(self.body) else task
        return ""

    def _validate(self) -> None:
        if not self.prompt:
            raise bad_state(self._file.path, "has no prompt after its front matter")
        for key in ("iteration", "max_iterations"):
            if key in self and whole_number(self.get(key)) is None:
                line = self._before_keys.count("\n") + (self.line_of(key) or 0)
                raise bad_state(self._file.path, f"`{key}` must be a whole number, not `{self.get(key)}`", line)


def _without_copy(text: str, newline: str) -> str:
    before, _, rest = text.partition(_COPY_BEGINS)
    _copy, ending, after = rest.partition(f"{newline}{_COPY_ENDS}")
    if not ending:
        return text
    added_after = after.removeprefix(newline)
    if added_after:
        return before + added_after
    return before.removesuffix(newline)
