"""A buidl session as a `Loop`: each phase is a step, and in build each agent."""

import os
from typing import TYPE_CHECKING

from loopctl.errors import BadFileError, NotResumableError
from loopctl.loops.default_places import list_folder
from loopctl.loops.document_folder import Documents
from loopctl.loops.formats.key_lines import KeyLines
from loopctl.loops.formats.phases import steps
from loopctl.loops.formats.phases.agent_deliverables import HandedIn
from loopctl.loops.formats.phases.checkpoint_notes import update_notes
from loopctl.loops.formats.phases.phase_machine import PhaseMachine
from loopctl.loops.formats.phases.session_documents import NOTES, missing_spec
from loopctl.loops.formats.phases.state_file import LOOP_FOLDER, State, find_state_files, sessions_folder
from loopctl.loops.late_messages import message_waits_for
from loopctl.loops.model import Gate, Loop, ResumeChoice, Standing, Step, Stop, TurnResult
from loopctl.loops.untrusted_values import timestamp
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.system.text_files import TextFile, read_text

if TYPE_CHECKING:
    from loopctl.loops.resume_positions import PhasePosition


class PhasesLoop(Loop):
    format = "phases"
    excluded_folders = (LOOP_FOLDER,)
    documents: Documents

    def __init__(self, repo: Repository, home: str, file: TextFile) -> None:
        super().__init__(repo, home, file)
        state = State(file, after_set=self._follow_state)
        self._state = state
        self.id = state.get("session_name")
        self.identity = self.id
        self.began = state.get("started_at")
        self.documents = Documents(self.documents_folder(home, self.id))
        self._machine = PhaseMachine(state, self.documents)
        self._follows_up = False
        self.warnings += state.oddities()
        self.place_worktree(
            state.get("worktree_path"), state.get("worktree_branch"), lambda: state.line_of("worktree_branch")
        )

    @classmethod
    def state_files(cls, checkout: str) -> list[str]:
        return find_state_files(checkout)

    @classmethod
    def guess_id(cls, repo: Repository, home: str, path: str) -> str:
        name = _session_name_in(path)
        if name:
            return name
        sessions = list_folder(sessions_folder(home))
        if len(sessions) == 1:
            return sessions[0]
        return os.path.basename(os.path.dirname(path))

    @classmethod
    def documents_folder(cls, home: str, loop_id: str) -> str:
        return os.path.join(sessions_folder(home), loop_id)

    @property
    def status(self) -> str:
        return self._state.status

    @property
    def standing(self) -> Standing:
        return self._state.standing

    @property
    def finished(self) -> bool:
        return self._state.is_terminal

    @property
    def progress(self) -> str:
        parts = []
        if self._state.phase and self.standing is not Standing.DONE:
            parts.append(self._state.phase)
        if self._state.cycle:
            parts.append(f"cycle {self._state.cycle_of_max}")
        return ", ".join(parts)

    @property
    def reason(self) -> str:
        if self.status == "failed" and self._state.is_last_cycle:
            return f"the review failed in cycle {self._state.cycle_of_max}"
        if self.status == "timed_out":
            return "timed out"
        return ""

    @property
    def tokens(self) -> int:
        return self._state.tokens

    @property
    def pull_request(self) -> str:
        return self._state.pull_request

    @property
    def gate_warning(self) -> str:
        if self.finished or not self._machine.has_slipped_past_gate() or not self.step().gate:
            return ""
        return (
            f"The state says `{self.status}`, but the {self._machine.unapproved_gate} still waits for approval: "
            "neither the plugin's stop hook nor a change to the state gives that. "
            f"If you approved it elsewhere, say so with `loopctl resume {argument(self.id)} --approve`"
        )

    def step(self) -> Step:
        if self._machine.unapproved_gate == Gate.DEPLOYMENT and self._machine.has_slipped_past_gate():
            return steps.accept_deployment(self.documents)
        cycle = max(self._state.cycle, 1)
        match self._machine.phase():
            case "challenge":
                return steps.challenge(self.documents)
            case "specify":
                return steps.specify(self.documents, self.repo.shown(self.documents.folder))
            case "explore":
                return steps.explore(self.documents)
            case "build":
                return steps.build(self.documents, self._machine.build_order(), cycle, self.home)
            case _:
                return steps.review(self.documents, self._machine.build_order(), cycle, self.home, self.pull_request)

    def objection(self, result: TurnResult) -> str:
        return HandedIn(self.step(), result, self.documents).objection()

    def follow_up(self, text: str) -> bool:
        self._follows_up = self.standing is Standing.DONE
        return False

    def resume(self, choice: ResumeChoice) -> "PhasePosition":
        self.refuse_task_choice(choice)
        self._check_resumable(choice)
        found = self._position()
        if self._follows_up:
            self._machine.grant_another_cycle()
        self._machine.make_room_to_resume()
        self._warn_of_missing_spec()
        self._machine.enter(self._machine.stated_phase())
        # With the old time, the plugin would time the loop out again at once.
        self.set("started_at", timestamp())
        return found._replace(next_step=self.step().title)

    def begin_step(self) -> None:
        phase = self._machine.phase()
        self._machine.enter(phase)
        if phase == "build":
            self._machine.begin_next_agent()

    def miss_turn(self) -> None:
        """Do nothing, since the file has no count of turns."""

    def complete_step(self, result: TurnResult) -> None:
        step = self.step()
        phase = self._machine.phase()
        agent = step.fields.get("role", "")
        handed_in = HandedIn(step, result, self.documents)
        handed_in.file_documents()
        self._set_reported_values(handed_in.values(), agent)
        match phase:
            case "challenge":
                self._machine.enter("specify")
            case "specify":
                pass  # Only the person's approval leads on from here.
            case "explore":
                self._machine.enter("build")
            case "build":
                self._state.set_agent_status(agent, "done")
            case "review":
                self._machine.act_on_verdict(handed_in.verdict())
                if self.standing is Standing.DONE and message_waits_for(self):
                    self._machine.grant_another_cycle()
        self._update_notes(step, handed_in.added_notes)

    def take_back_tick(self, step_name: str) -> bool:
        agent = step_name.removeprefix("build:")
        if not self._shows_done(agent):
            return False
        self._machine.enter("build")
        self._state.set_agent_status(agent, "in_progress")
        return True

    def hold_at_gate(self, gate_name: str) -> None:
        self._machine.unapproved_gate = gate_name

    def approve(self) -> None:
        step = self.step()
        self._machine.unapproved_gate = ""
        if step.key == steps.SPEC_APPROVAL:
            self._machine.pass_spec_gate()
            self._update_notes(step)

    def stop(self, why: Stop, reason: str) -> None:
        # `failed` is terminal here, so a guard's stop leaves the status alone and the loop resumable.
        if why in (Stop.CANCELLED, Stop.BLOCKED):
            self._machine.set_status(str(why))

    def add_tokens(self, tokens: int) -> None:
        if tokens:
            self.set("tokens_used", str(self.tokens + tokens))

    def move_worktree(self, path: str) -> None:
        super().move_worktree(path)
        if not self.leads_to(self._state.get("worktree_path"), path):
            self.set("worktree_path", os.path.relpath(path, self.home))

    def set(self, key: str, value: str) -> None:
        self._state.set(key, value)

    def encode(self) -> bytes:
        return self._state.encode()

    def _follow_state(self) -> None:
        self.began = self._state.get("started_at")
        self.changed = self._state.differs_from_file

    def _check_resumable(self, choice: ResumeChoice) -> None:
        may_reopen = self.standing is not Standing.DONE or self._follows_up
        if not self.finished or (choice.reopen and may_reopen):
            return
        name = argument(self.id)
        hint = f"Begin a new loop with `loopctl start`, or remove this one with `loopctl clean {name}`."
        if may_reopen:
            hint = f"Continue it with `loopctl resume {name} --reopen`.\n{hint}"
        raise NotResumableError(f"Loop {self.id} has ended with the status {self.status}", hint)

    def _position(self) -> "PhasePosition":
        """Describe the state as it stands, with the next step left open."""
        from loopctl.loops.resume_positions import PhasePosition

        return PhasePosition(
            loop_id=self.id,
            previous_status=self.status,
            phase=self._state.get("current_phase"),
            cycle=self._state.cycle,
            max_cycles=self._state.max_cycles,
            worktree=self.worktree,
            branch=self.branch,
            pull_request=self.pull_request,
            tokens=self.tokens,
            has_notes=bool(self.documents.read(NOTES)),
            next_step="",
        )

    def _warn_of_missing_spec(self) -> None:
        if self._state.phase != "build":
            return
        missing = missing_spec(self.documents)
        if missing:
            self.warnings.append(f"The loop is in build without {', '.join(missing)}; going back to specify")

    def _set_reported_values(self, values: dict[str, str], agent: str) -> None:
        for key, value in values.items():
            if key == "audit_verdict" and not self._machine.build_order().may_give_verdict(agent):
                continue
            self.set(key, value)

    def _shows_done(self, agent: str) -> bool:
        if self.finished:
            return self.standing is Standing.DONE
        return agent not in self._machine.build_order().remaining()

    def _update_notes(self, last_step: Step, addition: str = "") -> None:
        if self.finished:
            phase = self._state.phase or "done"
            next_action = f"none: the loop is {self.status}"
        else:
            phase = self._machine.phase()
            next_action = self.step().title
        update_notes(
            self.documents,
            self.id,
            phase=phase,
            cycle=self._state.cycle_of_max,
            last_step=last_step.title,
            next_action=next_action,
            addition=addition,
        )


def _session_name_in(path: str) -> str:
    try:
        file = read_text(path)
    except (BadFileError, FileNotFoundError):
        return ""
    return KeyLines(file.raw, file.newline).get("session_name")
