"""The `phases` format: buidl loops, from challenge through the build and review cycles."""

import os

from loopctl.errors import BadFileError, NotResumableError
from loopctl.loops.documents import Documents
from loopctl.loops.formats.key_lines import KeyLines
from loopctl.loops.formats.phases import notes, steps
from loopctl.loops.formats.phases.build_order import BuildPlan
from loopctl.loops.formats.phases.handed_in import Handed
from loopctl.loops.formats.phases.state_file import STATUS_OF, State, sessions_folder, state_files
from loopctl.loops.model import Choice, Loop, Result, Standing, Step, Stop
from loopctl.loops.places import list_folder
from loopctl.loops.positions import Position
from loopctl.loops.values import timestamp, word
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.system.text_files import TextFile, read_text


class PhasesLoop(Loop):
    format = "phases"
    documents: Documents

    def __init__(self, repo: Repository, home: str, file: TextFile) -> None:
        super().__init__(repo, home, file)
        self._file = file
        self._state = state = State(file)
        self.id = self.identity = state.get("session_name")
        self.documents = Documents(os.path.join(sessions_folder(home), self.id))
        self.began = state.get("started_at")
        self.warnings += state.oddities()
        self.place_worktree(
            state.get("worktree_path"), state.get("worktree_branch"), lambda: state.line_of("worktree_branch")
        )

    @classmethod
    def state_files(cls, checkout: str) -> list[str]:
        return state_files(checkout)

    @classmethod
    def guess_id(cls, repo: Repository, home: str, path: str) -> str:
        try:
            file = read_text(path)
            name = KeyLines(file.raw, file.newline).get("session_name")
        except (BadFileError, FileNotFoundError):
            name = ""
        sessions = list_folder(sessions_folder(home))
        return name or (sessions[0] if len(sessions) == 1 else os.path.basename(os.path.dirname(path)))

    @property
    def status(self) -> str:
        return self._state.status

    @property
    def standing(self) -> Standing:
        return self._state.standing

    @property
    def finished(self) -> bool:
        return self.standing not in (Standing.ACTIVE, Standing.BLOCKED)

    @property
    def progress(self) -> str:
        state = self._state
        parts = (state.phase if self.standing is not Standing.DONE else "", state.cycle and f"cycle {self._cycles}")
        return ", ".join(part for part in parts if part)

    @property
    def reason(self) -> str:
        if self.status == "failed" and self._state.cycle >= self._state.max_cycles:
            return f"the review failed in cycle {self._cycles}"
        return "timed out" if self.status == "timed_out" else ""

    @property
    def tokens(self) -> int:
        return self._state.tokens

    @property
    def pull_request(self) -> str:
        return self._state.pull_request

    def resume(self, choice: Choice) -> Position:
        self.refuse_task_choice(choice)
        self._check_resumable(choice)
        state = self._state
        facts = {
            "previous_status": self.status,
            "phase": state.get("current_phase"),
            "cycle": state.cycle,
            "max_cycles": state.max_cycles,
            "pr_url": self.pull_request or None,
            "tokens_used": self.tokens,
            "checkpoint_notes": bool(self.documents.read(notes.NOTES)),
        }
        lines = (
            "Loop Resume",
            "───────────",
            f"Session:      {self.id}",
            f"Status:       {self.status}",
            f"Phase:        {facts['phase']}",
            f"Cycle:        {state.cycle} / {state.max_cycles}",
            f"Worktree:     {self.repo.shown(self.worktree)}",
            f"Branch:       {self.branch}",
            f"PR:           {self.pull_request or 'not created yet'}",
            f"Tokens used:  {self.tokens}",
            f"Checkpoint:   {'found' if facts['checkpoint_notes'] else 'not found'}",
            "",
        )
        if self.status == "failed" and state.cycle >= max(state.max_cycles, 1):
            self.set("max_cycles", str(state.cycle + 1))
            self._start_next_cycle()
        elif state.cycle > state.max_cycles:
            self.set("max_cycles", str(state.cycle))
        if state.phase == "build" and (missing := notes.missing_spec(self.documents)):
            self.warnings.append(f"The loop is in build without {', '.join(missing)}; going back to specify")
        self._enter(self._phase())
        self.set("started_at", timestamp())
        return Position((*lines, f"Resuming from: {self.step().title}"), facts)

    def step(self) -> Step:
        cycle = max(self._state.cycle, 1)
        match self._phase():
            case "challenge":
                return steps.challenge(self.documents)
            case "specify":
                return steps.specify(self.documents, self.repo.shown(self.documents.folder))
            case "explore":
                return steps.explore(self.documents)
            case "build":
                return steps.build(self.documents, self._plan(), cycle, self.home)
            case _:
                return steps.review(self.documents, self._plan(), cycle, self.home, self.pull_request)

    def begin_step(self) -> None:
        self._enter(phase := self._phase())
        if phase == "build":
            plan = self._plan()
            agent = plan.remaining()[0]
            self.set(f"agent_status.{agent}", "in_progress")
            self.set("current_step", str(plan.agents.index(agent) + 1))

    def miss_turn(self) -> None:
        """The file has no count of turns."""

    def objection(self, result: Result) -> str:
        return Handed(self.step(), result, self.documents).objection()

    def complete_step(self, result: Result) -> None:
        step, phase = self.step(), self._phase()
        handed = Handed(step, result, self.documents)
        handed.file_documents()
        for key, value in handed.values().items():
            if key != "audit_verdict" or self._plan().may_give_verdict(step.fields.get("role", "")):
                self.set(key, value)
        if phase == "build":
            self.set(f"agent_status.{step.fields['role']}", "done")
        elif phase == "review":
            self._act_on_verdict(handed.verdict())
        elif phase != "specify":
            self._enter(notes.PHASES[notes.PHASES.index(phase) + 1])
        self._note(step, handed.added_notes())

    def take_back_tick(self, step_name: str) -> bool:
        role = step_name.removeprefix("build:")
        if ticked := self.standing is Standing.DONE or (not self.finished and role not in self._plan().remaining()):
            self._enter("build")
            self.set(f"agent_status.{role}", "in_progress")
        return ticked

    def approve(self) -> None:
        if (step := self.step()).key == steps.APPROVAL:
            self._enter("explore")
            self._note(step)

    def stop(self, why: Stop, reason: str) -> None:
        # `failed` is terminal here, so a guard's stop leaves the status alone and the loop resumable.
        if why in (Stop.CANCELLED, Stop.BLOCKED):
            self._record_place()
            self.set("status", str(why))

    def add_tokens(self, tokens: int) -> None:
        if tokens:
            self.set("tokens_used", str(self.tokens + tokens))

    def move_worktree(self, path: str) -> None:
        super().move_worktree(path)
        if os.path.realpath(os.path.join(self.home, self._state.get("worktree_path"))) != path:
            self.set("worktree_path", os.path.relpath(path, self.home))

    def set(self, key: str, value: str) -> None:
        self._state.set(key, value)
        self.began = self._state.get("started_at")
        self.changed = self._state.raw() != self._file.raw

    def encode(self) -> bytes:
        return self._file.encode_raw(self._state.raw())

    @property
    def _cycles(self) -> str:
        return f"{self._state.cycle}/{self._state.max_cycles}"

    def _plan(self) -> BuildPlan:
        return BuildPlan(self._state, self.documents)

    def _check_resumable(self, choice: Choice) -> None:
        if not self.finished or (choice.reopen and self.standing is not Standing.DONE):
            return
        name = argument(self.id)
        reopen = "" if self.standing is Standing.DONE else f"Continue it with `loopctl resume {name} --reopen`.\n"
        raise NotResumableError(
            f"Loop {self.id} has ended with the status {self.status}",
            f"{reopen}Begin a new loop with `loopctl start`, or remove this one with `loopctl clean {name}`.",
        )

    def _phase(self) -> str:
        """The state's phase, checked against the documents."""
        phase = self._state.phase or ("build" if self._state.cycle else self._phase_before_build())
        if phase == "challenge" and notes.challenge_is_complete(self.documents):
            return "specify"
        if phase == "build" and notes.missing_spec(self.documents):
            return "specify"
        return "review" if phase == "build" and not self._plan().remaining() else phase

    def _phase_before_build(self) -> str:
        return "challenge" if notes.missing_spec(self.documents) == notes.SPEC else "specify"

    def _enter(self, phase: str) -> None:
        self._record_place()
        self.set("status", STATUS_OF[phase])
        self.set("current_phase", phase)
        if phase in ("build", "review") and not self._state.cycle:
            self.set("cycle", "1")

    def _record_place(self) -> None:
        """Write down what a status inside build implies, before that status is overwritten."""
        if self._state.phase == "build":
            plan = self._plan()
            interrupted = [name for name in plan.remaining() if plan.was_interrupted(name)]
            for status, agents in (("done", plan.passed_over()), ("in_progress", interrupted)):
                for agent in agents:
                    self.set(f"agent_status.{agent}", status)

    def _act_on_verdict(self, verdict: str) -> None:
        if verdict == "PASS":
            self.set("status", "done")
            self.set("current_phase", "done")
        elif self._state.cycle >= self._state.max_cycles:
            self.set("status", "failed")
        else:
            self._start_next_cycle()

    def _start_next_cycle(self) -> None:
        self._enter("build")
        self.set("cycle", str(self._state.cycle + 1))
        for agent in self._plan().builders_and_auditors():
            self.set(f"agent_status.{agent}", "pending")
        self.set("current_step", "1")
        if word(self._state.get("audit_verdict")):
            self.set("audit_verdict", "")

    def _note(self, finished: Step, addition: str = "") -> None:
        phase = self._state.phase if self.finished else self._phase()
        following = f"none: the loop is {self.status}" if self.finished else self.step().title
        notes.update_notes(
            self.documents,
            self.id,
            phase or "done",
            cycle=self._cycles,
            last=finished.title,
            following=following,
            addition=addition,
        )
