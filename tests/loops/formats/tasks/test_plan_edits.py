"""What becomes of a session's tasks when its plan is edited."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loopctl.driver.plan_change_text import plan_change_line
from loopctl.loops.formats.tasks.creation import new_loop
from loopctl.loops.model import ResumeChoice, Standing, TurnResult
from loopctl.loops.planned_tasks import Moment
from loopctl.loops.plans.model import Plan, Task
from loopctl.repository import Repository

REPOSITORY = Repository("/nowhere/.git", "/nowhere", bare=False, checkout=None)
PARSE, DRAW, MAIL, DOCS = "Parse the timetable", "Draw a board", "Mail weekly digests", "Write some manuals"


def plan_of(*texts, **details):
    """A text that begins with `x ` is ticked. What follows a `#` is the task's ID."""
    tasks = []
    for text in texts:
        wording, _, task_id = text.removeprefix("x ").partition("#")
        tasks.append(Task(wording.split("\n")[0], wording, is_complete=text.startswith("x "), id=task_id))
    return Plan(tasks, **details)


def loop_after(count, plan):
    loop = new_loop(REPOSITORY, "ferries", plan)
    for _ in range(count):
        loop.complete_step(TurnResult("", {}))
    return loop


def still_to_run(loop):
    return [task.name for task in loop.planned_tasks() if task.is_open]


@pytest.mark.parametrize(
    ("edited", "to_run", "said"),
    [
        ([PARSE, DOCS, DRAW, MAIL], [DOCS, DRAW, MAIL], f'added "{DOCS}"'),
        ([DOCS, PARSE, DRAW, MAIL], [DOCS, DRAW, MAIL], f'added "{DOCS}"'),
        ([PARSE, MAIL, DRAW], [MAIL, DRAW], "reordered the open tasks"),
        ([PARSE, f"x {DRAW}", MAIL], [MAIL], f'ticked "{DRAW}"'),
        ([PARSE, MAIL], [MAIL], f'removed "{DRAW}"'),
        ([PARSE, DRAW, f"{MAIL}\nOn Fridays."], [DRAW, MAIL], f'reworded "{MAIL}"'),
        ([PARSE, "Draw a big board", MAIL], ["Draw a big board", MAIL], 'reworded "Draw a big board"'),
        (
            ["Parse the whole timetable", DRAW, MAIL],
            [DRAW, MAIL],
            'reworded "Parse the whole timetable", which has run already',
        ),
        ([DRAW, MAIL, "Parse the tides"], [DRAW, MAIL, "Parse the tides"], 'added "Parse the tides"'),
    ],
)
def test_edits_after_the_first_task(edited, to_run, said):
    loop = loop_after(1, plan_of(PARSE, DRAW, MAIL))
    changes = loop.follow_plan(plan_of(*edited), Moment.BETWEEN_TASKS)
    assert still_to_run(loop) == to_run
    assert plan_change_line(changes) == f"The plan changed: {said}"
    assert loop.step().title.endswith(to_run[0])


@pytest.mark.parametrize(
    "edited", [[f"x {PARSE}", DRAW], [DRAW], [DRAW, PARSE], [DRAW, f"x {PARSE} - done, the selector had moved"]]
)
def test_tidying_finished_tasks_is_no_change(edited):
    loop = loop_after(1, plan_of(PARSE, DRAW))
    assert loop.follow_plan(plan_of(*edited), Moment.BETWEEN_TASKS) == []
    assert (still_to_run(loop), loop.progress) == ([DRAW], "1/2 tasks")


@pytest.mark.parametrize("number", ["{}. ", "Task {}: ", "T00{} ", "1.{} ", "**Phase {}:** "])
def test_renumbering_does_not_run_a_finished_task_again(number):
    def numbered(*titles):
        return [number.format(index) + title for index, title in enumerate(titles, 1)]

    loop = loop_after(2, plan_of(*numbered("Parse", "Draw", "Mail")))
    edited = numbered("Lint", "Draw", "Parse", "Mail")
    loop.follow_plan(plan_of(*edited), Moment.BETWEEN_TASKS)
    assert still_to_run(loop) == [edited[0], edited[3]]


@pytest.mark.parametrize(
    ("before", "after", "runs", "is_ticked"),
    [
        ("Add tests for login", "Add tests for billing", True, True),
        ("Fix the footer", "Fix the header", True, True),
        ("Add tests for logn page", "Add tests for login page", False, True),
        ("Write the model", "Create the user model", False, True),
        ("Add login", "Add login with OAuth and a password reset", False, False),
        ("Task 1: Parse\n- [ ] hours", "Task 1: Parse\n- [ ] hours\n- [ ] minutes", False, False),
        ("Store applicants#1", "Email everyone#1", False, False),
    ],
)
def test_a_finished_task_is_changed(before, after, runs, is_ticked):
    loop = loop_after(1, plan_of(before, DRAW))
    loop.follow_plan(plan_of(after, DRAW), Moment.BETWEEN_TASKS)
    assert (still_to_run(loop) != [DRAW], loop.planned_tasks()[0].is_done_as_worded) == (runs, is_ticked)


def test_an_unticked_task_is_named_at_the_end_and_can_be_run():
    loop = loop_after(0, plan_of(f"x {PARSE}", DRAW))
    changes = loop.follow_plan(plan_of(PARSE, DRAW), Moment.FINISHING)
    assert "stays unticked" in plan_change_line(changes)
    loop.complete_step(TurnResult("", {}))
    assert loop.reason == "All 2 tasks completed; the plan now asks more of task 1 than was done"
    loop.resume(ResumeChoice(task_number=1, reopen=True))
    loop.complete_step(TurnResult("", {}))
    assert (loop.reason, loop.planned_tasks()[0].is_done_as_worded) == ("All 2 tasks completed", True)


def test_a_ticked_task_that_the_user_runs_again_stays_open_through_other_edits():
    loop = loop_after(0, plan_of(f"x {PARSE}", DRAW))
    loop.resume(ResumeChoice(task_number=1, driver_is_gone=True))
    loop.follow_plan(plan_of(f"x {PARSE}", MAIL), Moment.UNDER_WAY)
    assert still_to_run(loop) == [PARSE, MAIL]


def test_renumbering_alone_is_no_rewording():
    loop = loop_after(0, plan_of(f"1. {PARSE}", f"2. {DRAW}"))
    changes = loop.follow_plan(plan_of(f"1. {DRAW}"), Moment.BETWEEN_TASKS)
    assert plan_change_line(changes) == f'The plan changed: removed "1. {PARSE}"'


def test_no_task_goes_before_the_one_under_way():
    loop = loop_after(0, plan_of(PARSE, DRAW))
    loop.follow_plan(plan_of(MAIL, DRAW, PARSE), Moment.UNDER_WAY)
    assert still_to_run(loop) == [PARSE, MAIL, DRAW]


def test_an_id_tells_a_task_that_was_rewritten():
    loop = loop_after(1, plan_of(f"{PARSE}#1", f"{DRAW}#2"))
    loop.follow_plan(plan_of(f"{DOCS}#1", f"{DRAW}#2"), Moment.BETWEEN_TASKS)
    assert still_to_run(loop) == [DRAW]


def test_a_shared_heading_does_not_make_a_new_task_a_finished_one():
    phase = "\nPhase 1, whose goal is that every harbour shows when its next ferry leaves and from which quay"
    loop = loop_after(1, plan_of(PARSE + phase, DRAW + phase))
    loop.follow_plan(plan_of(DOCS + phase, DRAW + phase), Moment.BETWEEN_TASKS)
    assert still_to_run(loop) == [DOCS, DRAW]


def test_repeated_tasks_are_told_apart_by_their_neighbours():
    loop = loop_after(2, plan_of(PARSE, "Run the tests", DRAW, "Run the tests"))
    loop.follow_plan(plan_of(DRAW, "Run the tests"), Moment.BETWEEN_TASKS)
    assert still_to_run(loop) == [DRAW, "Run the tests"]


def test_what_was_set_in_the_session_stays_until_the_plan_changes_that_part():
    loop = loop_after(0, plan_of(PARSE, DRAW, objective="Ferries", max_retries=1))
    loop.set("maxRetries", "9")
    loop.set("tasks.0.objective", "Parse it my way")
    loop.follow_plan(plan_of(PARSE, MAIL, objective="Ferries", max_retries=1), Moment.BETWEEN_TASKS)
    assert (loop.step().fields["objective"], loop.step().turns_left) == ("Parse it my way", 10)
    loop.follow_plan(plan_of(PARSE, MAIL, objective="Boats", max_retries=2), Moment.BETWEEN_TASKS)
    assert (loop.step().references["The goal of all the tasks"], loop.step().turns_left) == ("Boats", 3)


ANY_PLAN = st.lists(st.sampled_from([PARSE, DRAW, MAIL, DOCS, "Lint", "Release"]), min_size=1, unique=True)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(ANY_PLAN, st.lists(ANY_PLAN, min_size=1, max_size=6))
def test_through_any_edits_no_task_runs_twice_and_each_next_one_is_the_plans_first_open(first, edits):
    loop = loop_after(0, plan_of(*first))
    done = []
    for titles in edits:
        done.append(loop.step().fields["objective"])
        loop.follow_plan(plan_of(*titles), Moment.FINISHING)
        loop.complete_step(TurnResult("", {}))
        assert still_to_run(loop) == [title for title in titles if title not in done]
        if loop.standing is Standing.DONE:
            break
    assert [task.name for task in loop.planned_tasks() if task.is_done_as_worded] == done
