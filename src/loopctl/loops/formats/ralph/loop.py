"""A ralph file as a `Loop`: one step, of which each iteration is a turn."""

import os
import re
from typing import TYPE_CHECKING

from loopctl.errors import BadFileError, NotResumableError
from loopctl.loops.formats.ralph.state_file import OUR_SESSION, RALPH_FILE, State, is_handed_over
from loopctl.loops.late_messages import message_waits_for
from loopctl.loops.model import ITERATION, Loop, ResumeChoice, Standing, Step, Stop, TurnResult
from loopctl.loops.untrusted_values import first_line, fold
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.system.text_files import TextFile, read_text

if TYPE_CHECKING:
    from loopctl.loops.resume_positions import IterationPosition

_KEPT_SESSION = "loopctl_session"
"""This key holds our own `session_id` while that one names the plugin's conversation."""
_TEMPLATE = os.path.join(os.path.dirname(__file__), "templates", "iteration.md")


class RalphLoop(Loop):
    format = "ralph"
    deleting_cancels = True

    def __init__(self, repo: Repository, home: str, file: TextFile) -> None:
        super().__init__(repo, home, file)
        self._state = State(file)
        self._succeeded = False
        self.id = self.guess_id(repo, home, file.path)
        # People add to a running loop's prompt, so only its beginning tells two loops apart.
        beginning = fold(first_line(self._state.body or self._state.prompt))[:80]
        self.identity = f"{self._state.get('started_at')}\n{beginning}"
        self.worktree = home
        self.conversation = self._state.get("session_id")

    @classmethod
    def state_files(cls, checkout: str) -> list[str]:
        path = os.path.join(checkout, RALPH_FILE)
        try:
            text = read_text(path).text.strip()
        except FileNotFoundError:
            return []
        except BadFileError:
            return [path]
        is_note = bool(text) and not text.startswith("---")
        if is_note or is_handed_over(text):
            return []
        return [path]

    @classmethod
    def guess_id(cls, repo: Repository, home: str, path: str) -> str:
        return "ralph" if home == repo.root else f"ralph-{os.path.basename(home)}"

    @property
    def digest(self) -> str:
        """The digest that loopctl wrote into the file, if it did, so that a reworded prompt is still the same loop."""
        session_id = self._state.get(_KEPT_SESSION) or self.conversation
        ours = re.fullmatch(f"{OUR_SESSION}(?P<digest>[0-9a-f]{{8}})", session_id)
        return ours["digest"] if ours else super().digest

    @property
    def status(self) -> str:
        return str(self.standing)

    @property
    def standing(self) -> Standing:
        if self._succeeded:
            return Standing.DONE
        if self._state.turns_left <= 0:
            return Standing.FAILED
        if self._state.is_switched_off:
            return Standing.CANCELLED
        return Standing.ACTIVE

    @property
    def finished(self) -> bool:
        return self.standing in (Standing.DONE, Standing.FAILED)

    @property
    def progress(self) -> str:
        limit = self._state.max_iterations
        if not limit:
            return f"iteration {self._state.iteration}"
        return f"iteration {min(self._state.iteration, limit)}/{limit}"

    @property
    def reason(self) -> str:
        if self.standing is Standing.FAILED:
            return f"used all {self._state.max_iterations} iterations"
        return ""

    def step(self) -> Step:
        return Step(
            name=ITERATION,
            key=ITERATION,
            title=self.progress.capitalize(),
            promise=self._state.promise,
            template=_TEMPLATE,
            fields={"prompt": self._state.prompt},
            turns_left=self._state.turns_left,
            is_verified=True,
            publishes=True,
        )

    def resume(self, choice: ResumeChoice) -> "IterationPosition":
        from loopctl.loops.resume_positions import IterationPosition

        self.refuse_task_choice(choice)
        previous_status = self.status
        if self.finished:
            self._reopen(choice)
        if self.standing is Standing.CANCELLED:
            self.set("active", "true")
        return IterationPosition(
            loop_id=self.id,
            previous_status=previous_status,
            iteration=self._state.iteration,
            max_iterations=self._state.max_iterations,
            promise=self._state.promise,
            worktree=self.worktree,
        )

    def begin_step(self) -> None:
        self._unbind()

    def bind(self, conversation: str, messages: str) -> None:
        """Name the conversation that the plugin is to drive, and give it the whole prompt to repeat."""
        self._state.copy_task_to_body(messages)
        was_reworded = self.digest != super().digest
        if was_reworded:
            self.set(_KEPT_SESSION, OUR_SESSION + self.digest)
        self.set("session_id", conversation)

    def keys_that_plugin_misreads(self) -> list[str]:
        """List the plugin's own keys that hold a block scalar, since it reads one line of each."""
        return [key for key in ("iteration", "max_iterations", "completion_promise") if self._state.is_block(key)]

    def miss_turn(self) -> None:
        self.set("iteration", str(self._state.iteration + 1))

    def complete_step(self, result: TurnResult) -> None:
        # While a message waits, the iteration is taken again with it, and uses up none of the loop's.
        self._succeeded = not message_waits_for(self)

    def stop(self, why: Stop, reason: str) -> None:
        if why is Stop.CANCELLED:
            self.set("active", "false")
            self._unbind()
        elif why is Stop.FAILED and self._state.max_iterations:
            self.set("iteration", str(self._state.max_iterations + 1))

    def set(self, key: str, value: str) -> None:
        self._state.set(key, value)
        self._note_change()

    def encode(self) -> bytes:
        return self._state.encode()

    def save(self) -> None:
        # The format has no word for done: the plugin would drive any file that is left.
        if self._succeeded:
            os.unlink(self.path)
        else:
            super().save()

    def _reopen(self, choice: ResumeChoice) -> None:
        """Grant as many iterations again, if the user asked for that."""
        limit = self._state.max_iterations
        if not choice.reopen:
            raise NotResumableError(
                f"{self.id} has {self.reason}", f"`loopctl resume {argument(self.id)} --reopen` grants {limit} more."
            )
        used = self._state.iteration - 1
        self.set("max_iterations", str(used + limit))

    def _unbind(self) -> None:
        """Name a conversation that doesn't exist, so that the plugin drives none."""
        if "session_id" in self._state:
            self.set("session_id", OUR_SESSION + self.digest)
        self._state.remove_copy_of_task()
        self._note_change()

    def _note_change(self) -> None:
        if self._state.differs_from_file:
            self.changed = True
