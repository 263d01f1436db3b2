import pytest

from tests.support.plans import names, open_names, passed_over, read, refusal


def test_boxes_outside_the_tasks_are_criteria_or_passed_over():
    plan = read(
        "# Pond\n### Task 1: Dig\n- [ ] Spade\n### Iteration 2 - Fill\nHose\n"
        "## Success criteria\n- [ ] Holds water\n## Out of scope\n- [ ] Koi\n### Task 3: Bridge\n"
    )
    assert names(plan) == ["Task 1: Dig", "Iteration 2 - Fill"]
    assert plan.success_criteria == ["Holds water"]
    assert [text for text, _ in passed_over(plan)] == ["Holds water", "Koi", "Task 3: Bridge"]


@pytest.mark.parametrize("heading", ["Non-goals", "Success Criteria"])
def test_tasks_may_follow_any_part_of_the_introduction(heading):
    plan = read(f"# Pond\n## {heading}\nNo koi.\n### Task 1: Dig\n### Task 2: Fill\n")
    assert names(plan) == ["Task 1: Dig", "Task 2: Fill"]
    assert "No koi." in plan.objective


def test_a_phase_without_tasks_is_one_itself():
    plan = read("# Pond\n## Phase 1: Ground\nBy hand.\n### Task 1.1: Dig\n#### Step 1: Spade\n## Phase 2: Water\n")
    assert names(plan) == ["Task 1.1: Dig", "Phase 2: Water"]
    assert "Step 1: Spade" in plan.tasks[0].objective
    assert "By hand." in plan.tasks[0].objective


def test_a_heading_may_say_that_it_is_done_without_changing_its_name():
    plan = read(
        "# Pond\n## Step 1 — Dig — ✅ DONE (May)\n## Step 2: Line (complete)\n"
        "## Step 3: Fill\n**Status**: Complete\n## Step 4: Complete the edge\n**Status**: Not started\n"
    )
    assert names(plan)[:2] == ["Step 1 — Dig", "Step 2: Line"]
    assert open_names(plan) == ["Step 4: Complete the edge"]


@pytest.mark.parametrize(
    "text",
    [
        "## Decisions\n### 1. Clay\n### 2. Round\n## Changes\n### 1. Dig\n### 2. Fill\n## Verification\n### 1. Look\n",
        "## 1. Overview\n### 1.1 Why\n## 2. Implementation\n### 2.1 Dig\n### 2.2 Fill\n## 3. Risks\n",
        "##\u00a01.\u00a0Dig\n##\u00a02.\u00a0Fill\n",
        "## 1) Dig\n## 2) Fill\n## Testing checklist\n- [ ] Wet\n",
        "## Parts\n### 1. Liner\n### 2. Pump\n## Order\n### Phase A: Dig\n### Phase B: Fill\n",
        "## Phase 1: Dig\n### Success Criteria\n#### Manual\n- [ ] Deep\n## Phase 2: Fill\n**Done when:**\n- [ ] Wet\n",
    ],
)
def test_plan_mode_takes_the_headings_that_number_work(text):
    plan = read(f"# Plan: Pond\n{text}")
    assert (plan.family, [name.split()[-1] for name in names(plan)]) == ("plan mode", ["Dig", "Fill"])


def test_a_schedule_of_the_same_phases_is_passed_over():
    plan = read("# Pond\n## Phase 1: Dig\n## Phase 2: Line\n## Phase 3: Fill\n## Schedule\n### Sprint 1: Phases 1-2\n")
    assert names(plan) == ["Phase 1: Dig", "Phase 2: Line", "Phase 3: Fill"]
    assert passed_over(plan) == [("Sprint 1: Phases 1-2", 'under "Schedule"')]


def test_phases_of_boxes_are_a_checklist():
    assert names(read("# Pond\n## Phase 1\n- [ ] Dig\n- [ ] Line\n## Phase 2\n- [ ] Fill\n")) == ["Dig", "Line", "Fill"]


def test_a_task_that_a_stray_fence_hides_is_an_error():
    text = "# Pond\n### Task 1: Dig\n```text\n```sh\nls\n```\n```\n### Task 2: Line\n```sh\nls\n```\n### Task 3: Fill\n"
    assert "p.md:8: task 2 is inside a block of code" in refusal(text)


def test_a_prompt_keeps_its_steps_and_gives_its_promise():
    text = (
        "You are a gardener.\n\n## Step 1: Look\n## Step 2: Dig\n\n"
        "If stuck, say <promise>BLOCKED</promise>. At the end, say <promise>POND\nDUG</promise>."
    )
    (task,) = read(text).tasks
    assert (task.objective, task.promise, task.id) == (text, "POND DUG", "prompt")


def test_prose_is_one_prompt_and_a_plan_without_tasks_says_so():
    assert (read("Dig a pond").family, read("Dig a pond").warnings) == ("prompt", [])
    assert "runs as one prompt" in read("# Plan: Pond\n## Steps\n1. Dig\n2. Fill\n").warnings[0]


@pytest.mark.parametrize("start", ["#\n", "## \r\n\r\n", "#\n##\n  ", "#\t\n"])
def test_a_prompt_under_an_empty_heading_is_named_by_its_first_words(start):
    assert [task.name for task in read(f"{start}Dig a pond\n\nMake it deep.").tasks] == ["Dig a pond"]


def test_a_box_in_a_prompt_is_left_there():
    plan = read("You are a gardener.\nDig.\nThen rest.\n## Example\n- [ ] Koi\n")
    assert (plan.family, passed_over(plan)) == ("prompt", [("Koi", "left in the prompt")])


@pytest.mark.parametrize(
    "heading",
    [
        "✅ Step 1: Dig",
        "Step 1: ✅ Dig",
        "Step 1 ✅: Dig",
        "Step 1 (done): Dig",
        "Step 1: [DONE] Dig",
        "Step 1: Dig ✔️",
        "Step 1: Dig ✅ (May)",
        "Step 1: Dig (✅ Done)",
        "Step 1: Dig (done) ✅",
        "Step 1: Dig - DONE ✅",
        "Step 1: Dig | ✅ VALIDATED",
        "Step 1: Dig ✅ Completed 2026-05-01",
    ],
)
def test_a_mark_at_either_end_of_a_title_says_that_it_is_done(heading):
    plan = read(f"# Pond\n## {heading}\n## Step 2: Fill\n")
    assert (names(plan), open_names(plan)) == (["Step 1: Dig", "Step 2: Fill"], ["Step 2: Fill"])


@pytest.mark.parametrize(
    "title",
    ["Show ✅ beside finished orders", "Handle the (done) state", "Mark ✓ done orders", "Parse [complete] and [open]"],
)
def test_a_mark_within_a_title_is_one_of_its_words(title):
    plan = read(f"# Shop\n## Step 1: {title}\n## Step 2: Ship\n")
    assert open_names(plan) == [f"Step 1: {title}", "Step 2: Ship"]


def test_a_sentence_about_a_status_is_no_status():
    plan = read('# Shop\n## Step 1: Colour\nStatus "done" is green.\n## Step 2: Ship\n')
    assert open_names(plan) == ["Step 1: Colour", "Step 2: Ship"]


@pytest.mark.parametrize("number", ["Task {}:", "Step {}:", "{}."])
@pytest.mark.parametrize("title", ["Legend", "Questions", "Parking lot", "Open questions page", "Out-of-scope errors"])
def test_numbered_work_may_be_named_like_a_section(number, title):
    headings = [f"{number.format(1)} Axes", f"{number.format(2)} {title}"]
    plan = read(f"# Chart\n## Changes\n### {headings[0]}\n### {headings[1]}\n")
    assert (names(plan), passed_over(plan)) == (headings, [])


def test_the_boxes_of_a_phase_that_is_named_like_a_section_are_tasks():
    plan = read("# Chart\n## Phase 1: Axes\n- [ ] Draw\n## Phase 2: Legend\n- [ ] Label\n## Legend\n- [ ] Open\n")
    assert (names(plan), passed_over(plan)) == (["Draw", "Label"], [("Open", 'under "Legend"')])


@pytest.mark.parametrize("title", ["Future work", "Out of scope", "Open questions"])
def test_a_step_may_still_say_that_it_is_not_for_now(title):
    plan = read(f"# Chart\n## Step 1: Axes\n## Step 2: {title}\n")
    assert (names(plan), [text for text, _ in passed_over(plan)]) == (["Step 1: Axes"], [f"Step 2: {title}"])


CHANGES = "## Changes\n### 1. Dig\nBy hand.\nA metre deep.\n### 2. Line\nWith clay.\n### 3. Fill\nWith rain.\nSlowly.\n"


@pytest.mark.parametrize(
    ("before", "after", "boxes"),
    [
        ("", "## Before merging\n- [ ] Ask\n", ["Ask"]),
        ("", "## Before merging\n- [x] Ask\n- [ ] Wait\n- [ ] Sign\n", ["Ask", "Wait", "Sign"]),
        ("", "## Next steps\n- [ ] Ask\n", ["Ask"]),
        ("## Prerequisites\n- [ ] Ask\n- [ ] Wait\n", "", ["Ask", "Wait"]),
    ],
)
def test_stray_boxes_do_not_replace_the_headings(before, after, boxes):
    plan = read(f"# Plan: Pond\n{before}{CHANGES}{after}")
    assert (plan.family, names(plan)) == ("plan mode", ["1. Dig", "2. Line", "3. Fill"])
    assert [text for text, _ in passed_over(plan)] == boxes


def test_a_stray_box_does_not_replace_short_tasks_after_a_long_introduction():
    plan = read("# Pond\n" + "Frogs.\n" * 9 + "## Task 1: Dig\n## Task 2: Fill\n## Before merging\n- [ ] Ask\n")
    assert (names(plan), passed_over(plan)) == (["Task 1: Dig", "Task 2: Fill"], [("Ask", 'under "Before merging"')])


@pytest.mark.parametrize(
    ("boxes", "tasks"),
    [
        ("- [ ] Ask\n- [ ] Wait\n", ["Ask", "Wait"]),
        ("## Tasks\n- [ ] Ask\n- [ ] Wait\n", ["Ask", "Wait"]),
        ("## Status\n- [x] Step 1\n- [ ] Step 2\n", ["Step 1", "Step 2"]),
        ("## Garden\n- [ ] Ask\n- [ ] Wait\n- [ ] Sign\n", ["Ask", "Wait", "Sign"]),
    ],
)
def test_headings_that_lose_to_a_checklist_are_counted(boxes, tasks):
    plan = read(f"# Plan: Pond\n{boxes}{CHANGES}")
    assert names(plan) == tasks
    assert [text for text, _ in passed_over(plan)] == ["1. Dig", "2. Line", "3. Fill"]


@pytest.mark.parametrize("log", ["## Session 1\n## Session 2\n", "## History\n### Fix 1: Leak\n### Fix 2: Leak\n"])
def test_a_log_does_not_outgrow_its_checklist(log):
    assert names(read(f"# Pond\n## Garden\n- [ ] Dig\n{log}")) == ["Dig"]


def test_several_lists_after_the_headings_are_the_plan():
    lists = "## Monday\n- [ ] Ask\n- [ ] Wait\n## Friday\n- [ ] Sign\n"
    assert names(read(f"# Plan: Pond\n{CHANGES}{lists}")) == ["Ask", "Wait", "Sign"]


def test_criteria_that_are_listed_by_phase_are_no_more_phases():
    plan = read("# Pond\n## Phase 1: Dig\n## Phase 2: Fill\n## Success Criteria by Phase\n### Phase 1 Success\nDeep.\n")
    assert names(plan) == ["Phase 1: Dig", "Phase 2: Fill"]
