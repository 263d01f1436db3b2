"""A gate that loopctl recorded holds, whatever is written into the state file meanwhile."""

import json
import re

import pytest

from tests.driver.modes.test_in_conversation import APPROVED, Bound
from tests.support.loops import SPEC, ScriptedAgent, add_phases, on_terminal, session_folder, status_of
from tests.support.sandbox import write_files

APPROVE = "loopctl resume dark-mode --approve"
STOP_HOOK = {"status": "building", "current_phase": "build", "cycle": 1}
"""What the plugin's stop hook writes when any conversation in the project stops."""


def rewrite(box, **values):
    path = box.repo / ".claude/loop/state.yaml"
    text = path.read_text()
    for key, value in values.items():
        text = re.sub(f"(?m)^{key}:.*", f"{key}: {value}", text)
    path.write_text(text)


def assert_waits(box, question="Approve the spec"):
    status = status_of(box)
    assert (status["state"], status["next"]) == ("needs you", APPROVE)
    assert question in status["why"]


@pytest.fixture
def at_spec(box):
    add_phases(box, "fresh.yaml", status="specifying", current_phase="specify")
    agent = ScriptedAgent(box)
    agent.resume(expect=5)
    return agent


@pytest.fixture
def at_deployer(box):
    add_phases(box, "opnet-sub-phase.yaml", status="deploying", current_phase="deploying", audit_verdict="PASS")
    agent = ScriptedAgent(box)
    agent.resume(expect=5)
    return agent


def test_no_way_of_resuming_builds_until_the_spec_is_approved(box, at_spec):
    rewrite(box, **STOP_HOOK)
    assert APPROVE in status_of(box)["warnings"][0]
    assert "the spec waits for your approval" in at_spec.resume("--dry-run").stdout
    assert "The person must decide" in at_spec.resume("--no-launch", expect=None).stdout
    at_spec.resume("--all")
    for flags in ([], ["--force"]):
        assert "If you approved it elsewhere" in at_spec.resume(*flags, expect=5).stderr
        assert_waits(box)
    assert at_spec.steps == []
    said = at_spec.resume("--approve").stderr.splitlines()
    assert all(line.endswith("changed nothing") for line in said if line.startswith("Warning"))
    assert at_spec.steps == ["explore", "build:loop-builder", "review"]


def test_the_gate_outlasts_a_killed_driver(box, at_spec):
    terminal = on_terminal(box, "resume", at_spec.flag)
    terminal.expect("Approve the spec.*y/N")
    terminal.kill(9)
    terminal.wait()
    rewrite(box, **STOP_HOOK)
    assert_waits(box)
    at_spec.resume(expect=5)
    assert at_spec.steps == []


@pytest.mark.parametrize(
    "ending",
    [
        None,
        {"status": "done", "current_phase": "timed_out"},
        {"status": "failed", "current_phase": "failed", "cycle": 3},
    ],
)
def test_the_gate_outlasts_a_cancel_and_the_hooks_own_endings(box, at_spec, ending):
    rewrite(box, **STOP_HOOK)
    if ending:
        rewrite(box, **ending)
    else:
        box.loopctl("cancel")
    assert "Approve the spec" in status_of(box)["why"]
    at_spec.resume("--reopen", expect=5)
    assert_waits(box)
    assert at_spec.steps == []


def test_the_gate_outlasts_the_state_file(box, at_spec):
    box.loopctl("set", "status=building", "current_phase=build")
    (box.repo / ".claude/loop/state.yaml").unlink()
    assert "waits for your approval" in at_spec.resume("dark-mode", expect=5).stdout
    assert at_spec.steps == []


def test_set_says_that_it_passes_no_gate(box, at_spec):
    assert APPROVE in box.loopctl("set", "status=exploring", "current_phase=explore").stderr
    assert_waits(box)


def test_a_later_loop_of_the_same_name_is_not_held(box, at_spec):
    box.loopctl("cancel")
    rewrite(box, **STOP_HOOK, started_at="2026-12-24T09:00:00Z")
    at_spec.resume()
    assert at_spec.steps == ["build:loop-builder", "review"]


def test_who_approved_in_the_plugins_conversation_keeps_its_progress(box, at_spec):
    rewrite(box, status="reviewing", current_phase="review", cycle=1)
    at_spec.resume(expect=5)
    at_spec.resume("--approve")
    assert at_spec.steps == ["review"]


def test_a_spec_that_was_taken_apart_is_written_and_approved_anew(box, at_spec):
    rewrite(box, status="exploring", current_phase="explore")
    (session_folder(box) / "spec/tasks.md").unlink()
    at_spec.resume("--approve", expect=5)
    assert at_spec.steps == ["specify"]


def test_a_conversation_is_asked_although_the_hook_ran_before_the_spec_was_seen(box):
    add_phases(box, "fresh.yaml", documents={}, status="specifying", current_phase="specify")
    bound = Bound(box)
    write_files(session_folder(box), SPEC)
    rewrite(box, **STOP_HOOK)
    assert "waits for you" in bound.stop("<promise>SPEC COMPLETE</promise>")["systemMessage"]
    assert "EXPLORE COMPLETE" in bound.stop(APPROVED)["reason"]


def test_here_asks_in_the_conversation(box, at_spec):
    rewrite(box, **STOP_HOOK)
    bound = Bound(box)
    assert "waits for you" in bound.stop("May I?")["systemMessage"]
    rewrite(box, cycle=2)
    assert "EXPLORE COMPLETE" in bound.stop(APPROVED)["reason"]


@pytest.mark.parametrize(
    ("waiting", "moved_to", "question"), [("at_spec", "build", "the spec"), ("at_deployer", "review", "opnet-deployer")]
)
def test_a_record_from_before_gates_were_stored_holds_too(box, request, waiting, moved_to, question):
    agent = request.getfixturevalue(waiting)
    for path in box.repo.glob(".git/loopctl/loops/*/record*.json"):
        stored = json.loads(path.read_text())
        del stored["gate"]
        path.write_text(json.dumps(stored))
    rewrite(box, status=f"{moved_to}ing", current_phase=moved_to)
    for _ in range(2):
        assert_waits(box, question)
        agent.resume(expect=5)
    assert agent.steps == []


def test_the_stop_hook_lets_no_deployer_run(box, at_deployer):
    rewrite(box, **STOP_HOOK | {"cycle": 2})
    at_deployer.resume(expect=5)
    assert_waits(box, "Let opnet-deployer deploy?")
    at_deployer.resume("--approve")
    assert at_deployer.steps[0] == "build:opnet-deployer"


def test_approving_a_deployment_that_is_past_does_not_deploy_again(box, at_deployer):
    rewrite(box, status="e2e_testing", current_phase="e2e_testing")
    assert_waits(box, "has moved past opnet-deployer")
    at_deployer.resume(expect=5)
    at_deployer.resume("--approve")
    assert at_deployer.steps == ["build:opnet-e2e-tester", "build:opnet-adversarial-tester", "review"]


def test_a_skipped_deployment_needs_no_approval(box, at_deployer):
    box.loopctl("set", "agent_status.opnet-deployer=skipped")
    at_deployer.resume()
    assert "build:opnet-deployer" not in at_deployer.steps
