from tests.support.loops import ScriptedAgent, add_ralph


def test_a_background_process_that_holds_the_pipe_does_not_hold_the_turn(box):
    add_ralph(box.repo)
    agent = ScriptedAgent(box, {"*": '(await go; touch "$FLAGS/late") & promise'})
    agent.resume()
    assert not (agent.folder / "late").exists()
    agent.signal("go")
