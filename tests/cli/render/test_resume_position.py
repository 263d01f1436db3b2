import pytest

from loopctl.cli.render.resume_position import report_json, report_lines
from loopctl.loops.resume_positions import IterationPosition, PhasePosition, TaskFailure, TaskPosition
from loopctl.repository import find_repository

AT_A_TASK = TaskPosition(
    loop_id="auth",
    harness="Auth",
    previous_status="cancelled",
    was_interrupted=False,
    failure=None,
    task_number=3,
    task_name="Routes",
    is_override=False,
    task_count=5,
    completed_count=2,
)
IN_A_PHASE = PhasePosition(
    loop_id="dark-mode",
    previous_status="building",
    phase="build",
    cycle=1,
    max_cycles=3,
    worktree="/elsewhere",
    branch="loop/dark-mode",
    pull_request="",
    tokens=10,
    has_notes=False,
    next_step="Build",
)
AT_AN_ITERATION = IterationPosition(
    loop_id="ralph", previous_status="active", iteration=3, max_iterations=0, promise="", worktree="/elsewhere"
)
FAILED = AT_A_TASK._replace(previous_status="failed", failure=TaskFailure(4, ""))


@pytest.mark.parametrize(
    ("position", "line"),
    [
        (AT_A_TASK, "Previous Status: cancelled"),
        (AT_A_TASK._replace(previous_status="running", was_interrupted=True), "Previous Status: interrupted"),
        (AT_A_TASK._replace(is_override=True), "Resuming from: Task 3 - Routes (override)"),
        (FAILED, "Previous Status: failed (max retries on task 4)"),
        (FAILED, "Retry count reset to 0"),
        (FAILED._replace(failure=TaskFailure(4, "No disk")), "Previous Status: failed (No disk)"),
        (IN_A_PHASE, "PR:           not created yet"),
        (IN_A_PHASE, "Checkpoint:   not found"),
        (AT_AN_ITERATION, "Iteration:    3 / no limit"),
        (AT_AN_ITERATION, "Promise:      none: it runs until stopped"),
    ],
)
def test_the_words_for_a_position(box, position, line):
    assert line in report_lines(find_repository(str(box.repo)), position)


@pytest.mark.parametrize(
    ("position", "keys"),
    [
        (AT_A_TASK, "previous_status harness task override tasks tasks_completed"),
        (IN_A_PHASE, "previous_status phase cycle max_cycles pr_url tokens_used checkpoint_notes"),
        (AT_AN_ITERATION, "previous_status iteration max_iterations"),
    ],
)
def test_the_json_keys_and_their_order(position, keys):
    assert list(report_json(position)) == keys.split()
