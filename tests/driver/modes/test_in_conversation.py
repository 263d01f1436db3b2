"""A loop bound to a conversation, whose hooks are fired here by hand."""

import json
import shutil

import pytest

from loopctl.install.shims import prepare_conversation_hooks
from loopctl.repository import find_repository
from tests.support.hooks import failures, fire, saved_by
from tests.support.loops import ScriptedAgent, add_phases, add_ralph, only_entry, phases_worktree, status_of
from tests.support.sandbox import wait_for, write_files

DONE = "<promise>TASK 1 COMPLETE</promise>"
APPROVED = "<promise>APPROVED</promise>"


class Bound:
    def __init__(self, box, *arguments):
        self.box, self.hooks = box, prepare_conversation_hooks(find_repository(str(box.repo)), "claude")
        box.loopctl("resume", "--here", *arguments, env={"CLAUDE_CODE_SESSION_ID": "mine"})

    def begin_stop(self, reply, **fields):
        payload = {"session_id": "mine", "cwd": str(self.box.repo), "last_assistant_message": reply, **fields}
        return self.box.spawn("sh", "-c", f'printf %s "$0" | {{ {self.hooks["stop"]}\n}}', json.dumps(payload))

    def stop(self, reply, **fields):
        return answer_of(self.begin_stop(reply, **fields))


def answer_of(hook):
    assert hook.wait() == 0
    return json.loads(hook.log.read_text() or "{}")


@pytest.fixture
def two_tasks(box):
    (box.root / "plan.yaml").write_text("tasks: [One, Two]")
    box.loopctl("start", box.root / "plan.yaml", "--no-launch")
    return box.repo / ".claude/worktrees/loop-plan"


def test_a_failing_verify_sends_the_conversation_back(box, two_tasks):
    bound = Bound(box, "--verify", "test -f fixed || { echo 3 tests failed; false; }")
    assert "3 tests failed" in bound.stop(DONE)["reason"]
    (two_tasks / "fixed").touch()
    assert "TASK 2 COMPLETE" in bound.stop(DONE)["reason"]


def test_the_person_is_told_how_the_plan_changed(box, two_tasks):
    bound = Bound(box)
    (box.root / "plan.yaml").write_text("tasks: [One, Three]")
    answer = bound.stop(DONE)
    assert answer["systemMessage"].split("\n") == [
        'loopctl: The plan changed: added "Three"; removed "Two"',
        'loopctl: Warning: "One" changed nothing',
        "loopctl: Task 2 of 2: Three",
    ]


def before_command_in_main_checkout(box):
    fire(box, "command", payload=json.dumps({"session_id": "mine", "cwd": str(box.repo)}))


@pytest.mark.parametrize("state_lies_in", ["main checkout", "worktree"])
def test_a_command_from_the_main_checkout_saves_and_repairs_the_loops_worktree(box, state_lies_in):
    if state_lies_in == "worktree":
        worktree = box.add_worktree()
        add_ralph(worktree)
    else:
        add_phases(box)
        worktree = phases_worktree(box)
    Bound(box)
    write_files(worktree, {"draft.txt": "draft"})
    before_command_in_main_checkout(box)
    assert (saved_by(box, "draft.txt"), failures(box)) == ({"draft": "command hook"}, "")

    (worktree / ".git").unlink()
    before_command_in_main_checkout(box)
    assert box.git("rev-parse", "--show-toplevel", cwd=worktree) == str(worktree)


@pytest.mark.parametrize("has_the_hook", [False, True])
def test_here_says_when_nothing_saves_before_commands(box, two_tasks, has_the_hook):
    prepare_conversation_hooks(find_repository(str(box.repo)), "claude")
    if has_the_hook:
        before_command_in_main_checkout(box)
    said = box.loopctl("resume", "--here", env={"CLAUDE_CODE_SESSION_ID": "mine"}).stderr
    assert ("can't save before the agent's commands" not in said) == has_the_hook


def test_the_hook_finds_its_loop_from_a_subfolder(box, two_tasks):
    assert "TASK 2 COMPLETE" in Bound(box).stop(DONE, cwd=str(two_tasks / "src"))["reason"]


def test_a_conversation_that_takes_up_a_second_loop_lets_go_of_the_first(box, two_tasks):
    add_phases(box)
    Bound(box, "plan")
    Bound(box, "dark-mode")
    assert [status_of(box, name)["state"] for name in ("plan", "dark-mode")] == ["interrupted", "running"]


def test_a_hook_that_was_verifying_does_not_drive_beside_the_next_driver(box, two_tasks):
    verify = f"touch {box.root}/verifying; until [ -e {box.root}/go ]; do sleep 0.05; done"
    hook = Bound(box, "--verify", verify).begin_stop(DONE)
    try:
        wait_for((box.root / "verifying").exists)
        box.loopctl("cancel")
        ScriptedAgent(box, {"*": "hang busy"}).resume_until("busy")
    finally:
        (box.root / "go").touch()
    assert "decision" not in answer_of(hook)
    assert (status_of(box)["state"], status_of(box)["progress"]) == ("running", "0/2 tasks")


def test_the_users_own_conversation_is_not_continued_by_the_next_driver(box, two_tasks):
    assert "blocked" in Bound(box).stop("<blocked>which database?</blocked>")["systemMessage"]
    assert only_entry(box).record.local.conversation == ""


def test_a_hook_that_cannot_go_on_says_so_and_lets_go(box, two_tasks):
    bound = Bound(box)
    box.git("switch", "-qc", "elsewhere", cwd=two_tasks)
    box.git("switch", "-q", "loop/plan")
    assert "has stopped" in bound.stop(DONE)["systemMessage"]
    assert status_of(box)["state"] == "failed"


def test_a_turn_that_another_hook_prolonged_approves_nothing(box):
    add_phases(box, status="specifying", current_phase="specify")
    bound = Bound(box)
    bound.stop("May I?")
    assert "decision" not in bound.stop(APPROVED, stop_hook_active=True)
    assert "EXPLORE COMPLETE" in bound.stop(APPROVED)["reason"]


def test_a_deployer_that_lost_its_worktree_needs_approval_again(box):
    add_phases(box, "opnet-sub-phase.yaml", status="deploying", current_phase="deploying", audit_verdict="PASS")
    bound = Bound(box, "--approve")
    shutil.rmtree(phases_worktree(box))
    assert "may have deployed already" in bound.stop("Deployed")["reason"]


def test_a_lost_record_is_said_in_the_conversation_and_holds_up_no_other_loop(box, two_tasks):
    bound = Bound(box)
    for path in box.repo.glob(".git/loopctl/loops/*/record*"):
        path.write_text("{")
    assert "is damaged" in bound.stop(DONE)["systemMessage"]
    box.loopctl("start", box.root / "plan.yaml", "--name", "other", "--no-launch")
    assert "Task 2 of 2" in Bound(box, "other").stop(DONE)["reason"]
