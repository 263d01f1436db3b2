from tests.support.loops import ScriptedAgent, add_phases, configure


def test_notify_hears_of_a_gate_and_of_the_end(box):
    add_phases(box, status="specifying", current_phase="specify")
    configure(box, notify=f'echo "$LOOPCTL_LOOP $LOOPCTL_OUTCOME" >> {box.root}/heard; false')
    agent = ScriptedAgent(box)
    agent.resume(expect=5)
    assert "notify command failed" in agent.resume("--approve").stderr
    assert (box.root / "heard").read_text() == "dark-mode approval\ndark-mode done\n"
