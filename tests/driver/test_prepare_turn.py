"""Every mode gets a loop ready in the same way."""

import pytest

from tests.support.loops import ScriptedAgent, add_phases, configure, phases_worktree, status_of

MODES = {
    "headless": ((), {}),
    "no-launch": (("--no-launch",), {}),
    "here": (("--here",), {"CLAUDE_CODE_SESSION_ID": "mine"}),
}


@pytest.fixture(params=MODES)
def resume(box, request):
    flags, env = MODES[request.param]
    agent = ScriptedAgent(box, {"*": "echo '<blocked>enough</blocked>'"})
    return lambda *arguments, **options: agent.resume(*flags, *arguments, env=env, **options)


def test_a_lost_worktree_is_set_up_and_then_saved_before_the_turn(box, resume):
    add_phases(box, worktree=False)
    box.git("branch", "loop/dark-mode")
    result = resume("--setup", "echo ready > prepared.txt", expect=None)
    assert result.stderr.index("Setting up:") < result.stderr.index("Build, step")
    saved = box.json("checkpoints", cwd=phases_worktree(box))["checkpoints"]
    [before_turn] = [each for each in saved if each["reason"] == "before turn"]
    assert "prepared.txt" in box.git("stash", "show", "--include-untracked", before_turn["id"] + "~0")


def test_a_limit_that_is_used_up_stops_the_loop_before_its_setup_runs(box, resume):
    add_phases(box, worktree=False)
    box.git("branch", "loop/dark-mode")
    resume("--setup", "touch prepared.txt", "--max-cost", "0", expect=5)
    assert status_of(box)["why"] == "reached --max-cost 0"
    assert not (phases_worktree(box) / "prepared.txt").exists()


@pytest.mark.parametrize("place", [".", "../../.."])
def test_an_agent_that_touches_every_file_has_not_deleted_its_worktree(box, place):
    configure(box, backoff_seconds=0)
    agent = ScriptedAgent(box, {"*": f"echo w >> w; find {place} -type f -exec touch -c {{}} +; sleep 0.5; promise"})
    (box.root / "plan.md").write_text("- [ ] One\n- [ ] Two\n")
    result = box.loopctl("start", box.root / "plan.md", agent.flag, "--setup", "true")
    assert agent.steps == ["task:1", "task:2"]
    assert result.stderr.count("Setting up:") == 1
