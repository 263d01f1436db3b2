"""The user edits the plan while its loop runs, or before resuming it."""

import json

import pytest

from tests.support.live_plans import BLOCK, DOCS, DRAW, MAIL, PARSE, PAUSE, PlannedLoop, checklist
from tests.support.loops import status_of

FOUR_TASKS = checklist(PARSE, DRAW, MAIL, DOCS)


def blocked_at_task_2(box, text=FOUR_TASKS, **options):
    loop = PlannedLoop(box, text, {"task:2": BLOCK}, **options)
    loop.start(expect=5)
    return loop


def test_a_task_is_removed_one_reworded_and_one_added_during_task_2(box):
    loop = PlannedLoop(box, FOUR_TASKS, {"task:2": PAUSE})
    titles = (PARSE, DRAW, "Write the manual in Welsh", "Tag a release")
    said = loop.run_with_edit(lambda: loop.edit(checklist(*titles)))
    assert loop.tasks_run == list(titles)
    assert [line for line in said.split("\n") if "plan changed" in line] == [
        f'The plan changed: added "Tag a release"; reworded "Write the manual in Welsh"; removed "{MAIL}"'
    ]
    assert loop.on_branch() == checklist(*titles, ticked=titles)
    assert (box.repo / "plan.md").read_text() == checklist(*titles)
    assert box.git("status", "--porcelain", cwd=loop.worktree) == ""


def test_a_task_added_during_the_last_one_runs(box):
    loop = PlannedLoop(box, checklist(PARSE), {"task:1": PAUSE})
    loop.run_with_edit(lambda: loop.edit(checklist(DOCS, PARSE)))
    assert loop.tasks_run == [PARSE, DOCS]


def test_ralphex_247_a_task_removed_before_resume_does_not_run(box):
    loop = blocked_at_task_2(box)
    loop.edit(checklist(PARSE, DRAW, DOCS))
    assert f'removed "{MAIL}"' in loop.resume().stderr
    assert loop.tasks_run == [PARSE, DRAW, DRAW, DOCS]


def test_a_task_put_before_the_stuck_one_gets_none_of_its_feedback(box):
    loop = blocked_at_task_2(box)
    loop.edit(checklist(PARSE, DOCS, DRAW))
    loop.resume()
    assert loop.tasks_run == [PARSE, DRAW, DOCS, DRAW]
    assert "You said you were blocked" not in loop.agent.turns[2]["prompt"]


def test_a_dry_run_says_what_changed_and_changes_nothing(box):
    loop = blocked_at_task_2(box)
    loop.edit(checklist(PARSE, MAIL))
    result = loop.resume("--dry-run")
    assert f"Task 2 - {MAIL}" in result.stdout
    assert "The plan changed: removed" in result.stderr
    assert status_of(box)["progress"] == "1/4 tasks"


def test_a_loop_with_nothing_left_in_its_plan_ends_at_resume(box):
    loop = blocked_at_task_2(box)
    loop.edit(checklist(PARSE, DRAW, ticked=[DRAW]))
    assert "Resuming from: the end" in loop.resume().stdout
    assert (loop.tasks_run, status_of(box)["state"]) == ([PARSE, DRAW], "done")
    assert loop.on_branch() == checklist(PARSE, DRAW, ticked=[PARSE, DRAW])


def test_a_finished_loop_goes_on_only_for_a_new_task_in_the_same_plan(box):
    loop = PlannedLoop(box, checklist(PARSE, DRAW))
    loop.start()
    loop.resume(expect=3)
    loop.edit(checklist(MAIL, DOCS))
    loop.resume(expect=3)
    loop.edit(checklist(PARSE, DRAW, MAIL))
    loop.resume()
    assert loop.tasks_run == [PARSE, DRAW, MAIL]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "is missing"),
        ("", "plan.md"),
        ("# Ferries\n", "plan.md"),
        (FOUR_TASKS[: FOUR_TASKS.index("weekly")], "ends in the middle of a line"),
        (checklist(PARSE, DRAW) + "\0" * 30, "plan.md"),
        (f"{checklist(PARSE, DRAW)}<<<<<<< HEAD\n- [ ] A\n=======\n- [ ] B\n>>>>>>> other\n", "merge conflict"),
    ],
)
def test_a_missing_or_half_saved_plan_changes_nothing(box, text, cause):
    loop = blocked_at_task_2(box)
    if text is None:
        (box.repo / "plan.md").unlink()
    else:
        loop.edit(text)
    [warning] = [line for line in loop.resume().stderr.split("\n") if "stay as they were" in line]
    assert cause in warning
    assert loop.tasks_run == [PARSE, DRAW, DRAW, MAIL, DOCS]
    assert loop.on_branch() == FOUR_TASKS.replace("[ ]", "[x]")


def test_deleting_the_last_line_with_its_line_end_is_an_edit(box):
    loop = blocked_at_task_2(box)
    loop.edit(checklist(PARSE, DRAW, MAIL).rstrip())
    loop.resume()
    assert loop.tasks_run[-1] == MAIL


def test_a_running_loop_does_not_take_up_a_wholly_different_plan(box):
    loop = PlannedLoop(box, checklist(PARSE, DRAW), {"task:1": PAUSE})
    said = loop.run_with_edit(lambda: loop.edit(checklist(MAIL, DOCS)))
    assert "has none of this loop's tasks" in said
    assert loop.tasks_run == [PARSE, DRAW]


@pytest.mark.parametrize(("is_another_loops", "expected"), [(False, [MAIL, DOCS]), (True, [PARSE, DRAW])])
def test_a_typed_resume_takes_a_rewritten_plan_unless_another_loop_has_it(box, is_another_loops, expected):
    loop = PlannedLoop(box, checklist(PARSE, DRAW))
    loop.start("--no-launch")
    loop.edit(checklist(MAIL, DOCS))
    if is_another_loops:
        box.loopctl("start", "plan.md", "--name=other", "--no-launch")
    loop.resume()
    assert loop.tasks_run == expected


@pytest.mark.parametrize("command", [("switch", "-q", "hotfix"), ("stash", "-q")], ids=lambda command: command[0])
def test_a_version_that_git_puts_in_the_plans_place_is_no_edit(box, command):
    loop = PlannedLoop(box, checklist(PARSE), {"task:1": PAUSE})
    box.git("branch", "hotfix")
    loop.edit(FOUR_TASKS)
    if "switch" in command:
        box.git("commit", "-qam", "more tasks")
    assert "stay as they were" in loop.run_with_edit(lambda: box.git(*command))
    assert loop.on_branch() == FOUR_TASKS.replace("[ ]", "[x]")


@pytest.mark.parametrize("how", ["same branch", "new branch", "amended"])
def test_an_edit_that_is_committed_counts(box, how):
    loop = blocked_at_task_2(box)
    if how == "new branch":
        box.git("switch", "-qc", "tweak")
    loop.edit(checklist(PARSE, DOCS))
    box.git("commit", "-qam", "fewer tasks", *(["--amend"] if how == "amended" else []))
    loop.resume()
    assert loop.tasks_run == [PARSE, DRAW, DOCS]


def test_an_edit_reaches_the_next_turn_of_the_task_under_way(box):
    prompt = "You are building a timetable for ferries.\n"
    loop = PlannedLoop(box, prompt, {"task:1": [PAUSE.removesuffix("; promise"), "promise"]}, name="PROMPT.md")
    loop.run_with_edit(lambda: loop.edit(f"{prompt}Never use tabs.\n"))
    assert ["Never use tabs." in turn["prompt"] for turn in loop.agent.turns] == [False, True]


def test_removing_a_task_that_the_agent_is_stuck_on_ends_it(box):
    loop = PlannedLoop(box, checklist(PARSE, DRAW), {"task:1": PAUSE.removesuffix("; promise")})
    loop.run_with_edit(lambda: loop.edit(checklist(DRAW)))
    assert loop.tasks_run == [PARSE, DRAW]


def test_a_new_box_that_is_no_task_is_named(box):
    loop = blocked_at_task_2(box)
    loop.edit(f"{FOUR_TASKS}\n## Future\n\n- [ ] Sell tickets\n")
    assert 'added "Sell tickets", not taken as a task' in loop.resume().stderr


def test_work_that_was_asked_for_too_late_is_not_ticked(box):
    loop = PlannedLoop(box, checklist(PARSE, DRAW), {"task:2": PAUSE})
    grown = [f"{title} for buses, trams and trains" for title in (PARSE, DRAW)]
    assert "asks more of task 1, 2 than was done" in loop.run_with_edit(lambda: loop.edit(checklist(*grown)))
    assert (loop.tasks_run, loop.on_branch()) == ([PARSE, DRAW], checklist(*grown))


def with_verify(box, mark):
    return f"---\nverify: echo {mark} >> {box.root}/verified\n---\n{checklist(PARSE, DRAW, MAIL)}"


def test_a_changed_verify_command_waits_for_a_typed_resume(box):
    loop = PlannedLoop(box, with_verify(box, "old"))
    loop.start("--no-launch")
    loop.edit(with_verify(box, "new"))
    unattended = box.loopctl("resume", "--all", "--max-turns=2", expect=None)
    assert (unattended.stdout + unattended.stderr).count("counts only once you type `loopctl resume ferries`") == 1
    assert "New: `echo new" in loop.resume().stderr
    assert (box.root / "verified").read_text().split() == ["old", "old", "new"]


def test_a_flag_that_replaced_the_plans_command_stays_in_force(box):
    loop = PlannedLoop(box, with_verify(box, "plan"))
    loop.start("--no-launch", f"--verify=echo flag >> {box.root}/verified")
    loop.edit(with_verify(box, "changed") + f"- [ ] {DOCS}\n")
    assert "the one that you gave with --verify stays" in loop.resume().stderr
    assert (box.root / "verified").read_text().split() == ["flag"] * 4


def test_each_tasks_verify_command_moves_with_it_and_a_new_one_waits(box):
    def plan(*names):
        tasks = [{"name": name, "verify": f"echo {name} $LOOPCTL_STEP >> {box.root}/verified"} for name in names]
        return json.dumps({"tasks": tasks})

    loop = PlannedLoop(box, plan("one", "two", "three"), {"task:1": PAUSE}, name="plan.yaml", tracked=False)
    loop.run_with_edit(lambda: loop.edit(plan("one", "new", "three", "two")))
    assert loop.tasks_run == ["one", "new", "three", "two"]
    assert (box.root / "verified").read_text() == "one task:1\nthree task:3\ntwo task:4\n"


def test_a_skipped_task_stays_skipped_and_unticked_when_the_plan_changes(box):
    loop = blocked_at_task_2(box)
    box.loopctl("set", "tasks.1.status=skipped")
    loop.edit(checklist(PARSE, DRAW, DOCS))
    assert "2/3 tasks completed, 1 skipped" in loop.resume().stdout
    assert loop.on_branch() == checklist(PARSE, DRAW, DOCS, ticked=[PARSE, DOCS])


def test_a_task_runs_although_the_one_it_depends_on_was_skipped(box):
    tasks = [
        {"id": 1, "title": PARSE, "status": "pending", "dependencies": []},
        {"id": 2, "title": DRAW, "status": "pending", "dependencies": [1]},
        {"id": 3, "title": MAIL, "status": "pending", "dependencies": [2]},
    ]
    loop = blocked_at_task_2(box, json.dumps({"master": {"tasks": tasks}}), name="tasks.json")
    box.loopctl("set", "tasks.1.status=skipped")
    loop.resume()
    assert loop.tasks_run == [PARSE, DRAW, MAIL]
    ticked = json.loads(loop.on_branch())["master"]["tasks"]
    assert [task["status"] for task in ticked] == ["done", "pending", "done"]


def test_skipping_the_last_task_lets_the_loop_end(box):
    loop = blocked_at_task_2(box, checklist(PARSE, DRAW))
    box.loopctl("set", "tasks.1.status=skipped")
    assert "1/2 tasks completed, 1 skipped" in loop.resume().stdout
    assert loop.tasks_run == [PARSE, DRAW]


@pytest.mark.parametrize("titles", [(PARSE, DRAW), (PARSE, DRAW, MAIL)])
def test_a_task_skipped_during_its_turn_is_not_ticked(box, titles):
    loop = PlannedLoop(box, checklist(*titles), {"task:2": PAUSE})
    loop.run_with_edit(lambda: box.loopctl("set", "tasks.1.status=skipped"))
    assert loop.on_branch() == checklist(*titles, ticked=[PARSE, MAIL])


def test_an_unknown_status_is_refused(box):
    blocked_at_task_2(box)
    refusal = box.loopctl("set", "tasks.2.status=skiped", expect=1).stderr
    assert "`skiped` is not a status" in refusal
    assert "skiped" not in (box.repo / ".claude/task-harness/sessions/ferries.json").read_text()
