import pytest

from loopctl.loops.document_folder import Documents
from loopctl.loops.formats.phases.phase_machine import PhaseMachine
from loopctl.loops.formats.phases.state_file import State
from loopctl.system.text_files import TextFile

SPEC = ("spec/requirements.md", "spec/design.md", "spec/tasks.md")


def state_with(lines):
    """Make a state in which `lines` override the usual values, as the first of duplicate keys does."""
    text = f"{lines}\nstatus: waiting\ncurrent_phase: review\nsession_name: a\nworktree_branch: a\n"
    return State(TextFile("state.yaml", text.encode()), after_set=lambda: None)


@pytest.mark.parametrize(
    ("lines", "names", "phase"),
    [
        ("current_phase: challenge", ["challenge.md"], "challenge"),
        ("current_phase: challenge", ["challenge.md", "spec/design.md"], "specify"),
        ("current_phase: build", SPEC, "build"),
        ("current_phase: build", SPEC[:2], "specify"),
        ("current_phase: build\nagent_status.api: done", SPEC, "review"),
        ("current_phase: auditing", SPEC, "build"),
        ("current_phase: odd\nstatus: exploring", SPEC, "explore"),
        ("current_phase: timed_out\ncycle: 1", SPEC, "build"),
        ("current_phase: timed_out", SPEC[:1], "specify"),
        ("current_phase: timed_out", [], "challenge"),
    ],
)
def test_the_phase_is_checked_against_the_documents(tmp_path, lines, names, phase):
    documents = Documents(str(tmp_path))
    for name in names:
        documents.write(name, b"Some text")
    assert PhaseMachine(state_with(lines), documents).phase() == phase


@pytest.mark.parametrize(
    ("verdict", "cycle", "status", "next_cycle"),
    [("PASS", 3, "done", 3), ("FAIL", 2, "building", 3), ("FAIL", 3, "failed", 3)],
)
def test_what_a_verdict_leads_to(tmp_path, verdict, cycle, status, next_cycle):
    state = state_with(f"cycle: {cycle}")
    PhaseMachine(state, Documents(str(tmp_path))).act_on_verdict(verdict)
    assert (state.status, state.cycle) == (status, next_cycle)


@pytest.mark.parametrize(
    ("lines", "cycles"),
    [
        ("status: failed\ncycle: 3", "4/4"),
        ("status: failed\ncycle: 2", "2/3"),
        ("cycle: 5", "5/5"),
        ("cycle: 3", "3/3"),
    ],
)
def test_a_resumed_loop_has_a_cycle_to_run(tmp_path, lines, cycles):
    state = state_with(lines)
    PhaseMachine(state, Documents(str(tmp_path))).make_room_to_resume()
    assert state.cycle_of_max == cycles
