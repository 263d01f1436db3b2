"""Gates that are put to a terminal."""

import signal

from tests.support.loops import (
    ScriptedAgent,
    add_phases,
    on_terminal,
    status_of,
)


def test_a_closed_terminal_leaves_a_gate_waiting_for_the_person(box):
    add_phases(box, status="specifying", current_phase="specify")
    terminal = on_terminal(box, "resume", ScriptedAgent(box).flag)
    terminal.expect("Approve the spec.*y/N")
    terminal.kill(signal.SIGHUP)
    terminal.read()
    assert (terminal.wait(), status_of(box)["state"]) == (129, "needs you")


def test_a_terminal_is_asked_to_reopen_and_to_approve(box):
    path = add_phases(box, status="cancelled", current_phase="specify")
    terminal = on_terminal(box, "resume", ScriptedAgent(box).flag)
    for question in ("Reopen it", "Approve the spec"):
        terminal.expect(question)
        terminal.sendline("y")
    assert "is done" in terminal.read()
    assert path.read_text().startswith("status: done")


def test_a_yes_typed_during_a_turn_approves_nothing(box):
    add_phases(box, "fresh.yaml", documents={})
    agent = ScriptedAgent(box, {"challenge": "await go; echo Answers; promise"})
    terminal = on_terminal(box, "resume", agent.flag)
    terminal.expect("Challenge the idea\r\n.*Challenge the idea")
    terminal.sendline("y")
    agent.signal("go")
    terminal.expect("Approve the spec")
    terminal.sendline("n")
    assert "--approve" in terminal.read()
    assert agent.steps == ["challenge", "specify"]
