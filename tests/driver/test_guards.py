"""Verified completion, set-up, runaway guards and notification."""

import shutil

import pytest

from tests.support.loops import ScriptedAgent, add_phases, add_ralph, add_session, configure, status_of

BUSY = "echo $$ > busy.txt"


def test_a_promise_does_not_count_while_verify_fails(box):
    agent = ScriptedAgent(box, {"*": ["promise", "touch fixed; promise"]})
    box.loopctl("start", "Fix it", agent.flag, "--verify", "test -f fixed || { echo 3 tests failed >&2; false; }")
    assert agent.steps == ["task:1", "task:1"]
    assert "exit code 1\n3 tests failed" in agent.turns[1]["prompt"]


def test_verify_is_remembered_and_never_read_from_a_state_file(box):
    add_session(box, verify="touch ran", setup="touch ran", task_fields={2: {"verify": "touch ran"}})
    agent = ScriptedAgent(box)
    agent.resume("--verify", "false", expect=5)
    agent.resume(expect=5)
    assert set(agent.steps) == {"task:3"}
    agent.resume("--verify", "")
    assert not (box.repo / "ran").exists()


def test_a_verify_command_that_hangs_fails(box):
    add_ralph(box.repo, iteration=10)
    configure(box, command_seconds=0.3)
    assert "no result after 0.3 s" in ScriptedAgent(box).resume("--verify", "sleep 100", expect=5).stderr


def test_setup_runs_for_a_new_and_a_rebuilt_worktree_only(box):
    count, worktree = box.root / "count", box.repo / ".claude/worktrees/loop-x"
    box.loopctl("start", "Do", "--name", "x", "--no-launch", "--setup", f"pwd >> {count}")
    box.loopctl("resume", "--no-launch")
    assert count.read_text() == f"{worktree}\n"
    shutil.rmtree(worktree)
    box.loopctl("recover", "x")
    ScriptedAgent(box).resume()
    assert count.read_text() == f"{worktree}\n" * 2


def test_a_failed_setup_stops_before_any_turn(box):
    agent = ScriptedAgent(box)
    assert "no network" in box.loopctl("start", "Do", agent.flag, "--setup", "echo no network; false", expect=5).stderr
    assert agent.steps == []
    agent.resume("--setup", "true")


@pytest.mark.parametrize(
    ("snippet", "settings", "arguments", "turns", "why"),
    [
        ("true", {}, [], 5, "stalled: 5 turns changed nothing"),
        (BUSY, {"turns_per_step": 7}, [], 7, "7 turns did not complete build:ui-dev"),
        (BUSY, {}, ["--max-turns", "2"], 2, "reached --max-turns 2"),
        ("sleep 100", {}, ["--max-duration", "3s"], None, "reached --max-duration 3s"),
        ("sleep 100", {"silence_seconds": 1, "error_retries": 0}, [], None, "silent for 1 s"),
        ("kill -9 $$", {"error_retries": 2, "backoff_seconds": 0.01}, [], 3, "gave up after 3 tries: agent crashed"),
        (f"{BUSY}; kill -9 $$", {"turns_per_step": 4, "backoff_seconds": 0.01}, [], 4, "gave up after 4 tries"),
    ],
)
def test_each_guard_keeps_its_reason_and_can_be_resumed(box, snippet, settings, arguments, turns, why):
    add_phases(box)
    configure(box, **settings)
    agent = ScriptedAgent(box, {"*": snippet})
    agent.resume(*arguments, expect=5)
    assert turns in (None, len(agent.steps))
    assert why in status_of(box)["why"]
    assert box.json("resume", "--all")["loops"] == []
    configure(box)
    agent.script({})
    box.loopctl(*status_of(box)["next"].split()[1:])


def test_a_limit_holds_across_a_crash(box):
    add_ralph(box.repo)
    agent = ScriptedAgent(box, {"*": [BUSY, "hang second", BUSY]})
    driver = agent.resume_until("second", "--max-turns", "3")
    driver.kill()
    driver.wait()
    box.loopctl("resume", "--all", expect=5)
    assert len(agent.steps) == 4


def test_a_reply_that_talks_about_rate_limits_is_only_a_reply(box):
    add_ralph(box.repo)
    agent = ScriptedAgent(
        box, {"*": ["echo 'API Error: 429 rate_limit. Usage limit reached, resets at 5pm'", "promise"]}
    )
    assert "Waiting" not in agent.resume().stderr


def test_notify_hears_of_a_gate_and_of_the_end(box):
    add_phases(box, status="specifying", current_phase="specify")
    configure(box, notify=f'echo "$LOOPCTL_LOOP $LOOPCTL_OUTCOME" >> {box.root}/heard; false')
    agent = ScriptedAgent(box)
    agent.resume(expect=5)
    assert "notify command failed" in agent.resume("--approve").stderr
    assert (box.root / "heard").read_text() == "dark-mode approval\ndark-mode done\n"


def test_a_background_process_that_holds_the_pipe_does_not_hold_the_turn(box):
    add_ralph(box.repo)
    agent = ScriptedAgent(box, {"*": '(await go; touch "$FLAGS/late") & promise'})
    agent.resume()
    assert not (agent.folder / "late").exists()
    agent.signal("go")


@pytest.mark.parametrize("edit", ["tasks.2.status=complete", "status=completed", "tasks.2.status=pending"])
def test_editing_the_state_is_no_way_around_verify_or_the_retry_limit(box, edit):
    add_session(box)
    agent = ScriptedAgent(box, {"*": f"loopctl set {edit}"})
    agent.resume("--verify", "false", expect=5)
    assert (agent.steps, status_of(box)["progress"]) == (["task:3"] * 4, "2/5 tasks")


def test_a_builder_that_ticks_itself_off_is_verified(box):
    add_phases(box)
    agent = ScriptedAgent(box, {"build:docs-dev": ["loopctl set agent_status.docs-dev=done", "touch ok; promise"]})
    agent.resume("--verify", "test -f ok")
    assert agent.steps == ["build:ui-dev", "build:docs-dev", "build:docs-dev", "review"]


def test_a_tasks_own_verify_is_shown_and_gives_way_to_the_flag(box):
    (box.root / "plan.yaml").write_text("- {name: Do, verify: npm tset, max_retries: 0}")
    box.loopctl("start", box.root / "plan.yaml", ScriptedAgent(box).flag, expect=5)
    assert "Verify task:1: npm tset" in box.loopctl("status", "plan").stdout
    box.loopctl("resume", "--verify", "true")


def test_verify_outlasts_a_finished_loop_but_not_a_new_one_under_its_name(box):
    add_phases(box)
    agent = ScriptedAgent(box)
    agent.resume("--verify", "true", "--pr")
    box.loopctl("set", "status=building", "current_phase=build", "agent_status.ui-dev=pending")
    assert "Verifying: true" in agent.resume().stderr
    add_phases(box)
    assert "Verifying" not in agent.resume().stderr
    assert "Push nothing" in agent.turns[-2]["prompt"]
