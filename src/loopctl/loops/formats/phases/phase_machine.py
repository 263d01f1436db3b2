"""Which phase a loop is really in, and the moves from phase to phase and from cycle to cycle."""

from loopctl.loops.document_folder import Documents
from loopctl.loops.formats.phases.build_agents import DEPLOYER, BuildOrder
from loopctl.loops.formats.phases.session_documents import challenge_is_complete, has_begun_spec, missing_spec
from loopctl.loops.formats.phases.state_file import STATUS_IN_PHASE, State
from loopctl.loops.model import Gate
from loopctl.loops.untrusted_values import word


class PhaseMachine:
    def __init__(self, state: State, documents: Documents) -> None:
        self._state = state
        self._documents = documents
        self.unapproved_gate = ""

    def build_order(self) -> BuildOrder:
        return BuildOrder(self._state, self._documents)

    def phase(self) -> str:
        """Return the phase of the next step, which is never beyond a spec that waits for approval."""
        if self.unapproved_gate == Gate.SPEC and self.has_slipped_past_gate():
            return "specify"
        return self.stated_phase()

    def has_slipped_past_gate(self) -> bool:
        """Tell whether something other than an approval has moved the state beyond the gate."""
        if self.unapproved_gate == Gate.SPEC:
            return self.stated_phase() in ("explore", "build", "review")
        if self.unapproved_gate == Gate.DEPLOYMENT:
            order = self.build_order()
            phase = self.stated_phase()
            if order.counts_as_run(DEPLOYER):
                return phase in ("build", "review")
            return phase == "review" and DEPLOYER in order.remaining()
        return False

    def pass_spec_gate(self) -> None:
        """Go on to explore, which the plugin's stop hook jumps over, unless the plugin has really begun to build."""
        phase = self.stated_phase()
        is_under_way = phase == "review" or (phase == "build" and self.build_order().has_begun())
        if not is_under_way:
            self.enter("explore")

    def stated_phase(self) -> str:
        """Return the state's phase, checked against the documents and the agents that are left."""
        phase = self._state.phase or self._overwritten_phase()
        if phase == "challenge" and challenge_is_complete(self._documents):
            return "specify"
        # The plugin can force a loop into build with no spec.
        if phase == "build" and missing_spec(self._documents):
            return "specify"
        if phase == "build" and not self.build_order().remaining():
            return "review"
        return phase

    def enter(self, phase: str) -> None:
        self.set_status(STATUS_IN_PHASE[phase])
        self._state.set("current_phase", phase)
        if phase in ("build", "review") and not self._state.cycle:
            self._state.set("cycle", "1")

    def set_status(self, status: str) -> None:
        """Overwrite the status, after writing down what a status inside build implied about the agents."""
        if self._state.phase == "build":
            order = self.build_order()
            interrupted = [agent for agent in order.remaining() if order.was_interrupted(agent)]
            for agent in order.passed_over():
                self._state.set_agent_status(agent, "done")
            for agent in interrupted:
                self._state.set_agent_status(agent, "in_progress")
        self._state.set("status", status)

    def begin_next_agent(self) -> None:
        order = self.build_order()
        agent = order.remaining()[0]
        self._state.set_agent_status(agent, "in_progress")
        self._state.set("current_step", str(order.step_number(agent)))

    def act_on_verdict(self, verdict: str) -> None:
        if verdict == "PASS":
            self._state.set("status", "done")
            self._state.set("current_phase", "done")
        elif self._state.is_last_cycle:
            self._state.set("status", "failed")
        else:
            self._start_next_cycle()

    def grant_another_cycle(self) -> None:
        """Send a loop that has passed its review back to build."""
        self._start_next_cycle()
        self.make_room_to_resume()

    def make_room_to_resume(self) -> None:
        """Grant another cycle to a loop that failed its last, and raise a limit that the loop has already passed."""
        state = self._state
        if state.status == "failed" and state.cycle > 0 and state.is_last_cycle:
            state.set("max_cycles", str(state.cycle + 1))
            self._start_next_cycle()
        elif state.cycle > state.max_cycles:
            state.set("max_cycles", str(state.cycle))

    def _start_next_cycle(self) -> None:
        self.enter("build")
        self._state.set("cycle", str(self._state.cycle + 1))
        for agent in self.build_order().builders_and_auditors():
            self._state.set_agent_status(agent, "pending")
        self._state.set("current_step", "1")
        if word(self._state.get("audit_verdict")):
            self._state.set("audit_verdict", "")

    def _overwritten_phase(self) -> str:
        """Work out the phase of a loop whose ending overwrote it."""
        if self._state.cycle:
            return "build"
        if has_begun_spec(self._documents):
            return "specify"
        return "challenge"
