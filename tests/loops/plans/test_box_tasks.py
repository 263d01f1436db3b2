import pytest

from tests.support.plans import names, open_names, passed_over, read, refusal, ticked

KIRO = """\
# Implementation Plan

- [x] 1. Dig the pond
- [x] 1.1 Mark it out
  - _Requirements: 1.1_

- [ ] 1.2 Line it
- [x] 2. Fill it
  - [ ]* 2.1 Test the water
    - [ ] Buy strips
- [ ]\\* 3. Add a fountain
- [~] 10. Plant reeds
"""

SPEC_KIT = """\
---
description: "Tasks for the pond"
---
# Tasks: Pond

Work from the top.

## Phase 1: Digging

**Goal**: A hole.

### Tests (OPTIONAL - only if wanted)

- [ ] T001 Measure it

### Acceptance criteria

- [ ] It is a metre deep

## Phase 2: Filling

- [ ] **T002** Run the hose
- [ ] Roll it up

## Checks on this list

- [ ] Every task names a file
"""


def test_kiro_has_flat_and_optional_children():
    plan = read(KIRO)
    assert names(plan) == ["1. Dig the pond", "2. Fill it", "10. Plant reeds"]
    assert open_names(plan) == ["1. Dig the pond", "10. Plant reeds"]
    assert "1.2 Line it" in plan.tasks[0].objective
    assert passed_over(plan) == [("3. Add a fountain", "optional")]
    assert "design.md" in plan.companions


def test_a_phase_gives_its_goal_and_criteria_to_its_own_tasks_only():
    plan = read(SPEC_KIT)
    assert names(plan) == ["T001 Measure it", "**T002** Run the hose", "Roll it up"]
    for words in ("Phase 1: Digging", "A hole.", "It is a metre deep"):
        assert words in plan.tasks[0].objective
        assert words not in plan.tasks[2].objective + plan.objective
    assert "Work from the top." in plan.objective
    assert ("Every task names a file", "without a task ID") in passed_over(plan)
    assert plan.success_criteria is None


def test_a_plain_checklist_adds_nothing_to_its_tasks_and_trusts_their_boxes():
    plan = read("# Pond\n\nFor frogs.\n\n## To do\n\n- [x] Dig\n  - [ ] Deeper\n- [ ] Fill\n    slowly\n\nNo fish.\n")
    assert [(task.objective, task.is_complete) for task in plan.tasks] == [
        ("Dig\n- [ ] Deeper", True),
        ("Fill\nslowly", False),
    ]
    assert plan.objective == "# Pond\n\nFor frogs.\n\n## To do\n\nNo fish."


def test_a_task_keeps_its_group_and_the_code_and_lines_that_follow_it():
    plan = read("## Shed\n**Roof:**\n- [ ] Felt it\nall over\n\n```sh\na\n\n\nb\n```\n## Pond\n- [ ] Dig\n")
    assert plan.tasks[0].objective.startswith("Felt it\nall over\n\n```sh\na\n\n\nb\n```")
    assert plan.tasks[0].objective.endswith("## Shed\n\nRoof:")


@pytest.mark.parametrize(
    "heading",
    [
        "## Out of scope",
        "## 7. Non-Goals",
        "## 🔮 Future Enhancements (Post-MVP)",
        "## Phase 5: Nice-to-have",
        "## Theming (optional)",
        "## Open Questions\n### For the owner",
        "Optional\n--------",
        "**Out of scope:**",
    ],
)
def test_boxes_that_are_not_for_now_are_passed_over(heading):
    plan = read(f"# Pond\n\n- [ ] Dig\n\n{heading}\n\n- [ ] Koi\n\n## Then\n\n- [ ] Fill\n")
    assert names(plan) == ["Dig", "Fill"]
    assert [(text, why[:7]) for text, why in passed_over(plan)] == [("Koi", 'under "')]


@pytest.mark.parametrize(
    "heading",
    ["Optional arguments", "Future-proof the schema", "Verify acceptance criteria", "Verification", "Low Priority"],
)
def test_a_heading_that_only_sounds_like_one_of_those_holds_tasks(heading):
    assert names(read(f"# Pond\n\n- [ ] Dig\n\n## {heading}\n\n- [ ] Fill\n")) == ["Dig", "Fill"]


def test_a_bullet_labels_only_what_is_under_it():
    assert names(read("- Optional:\n  - [ ] Koi\n- [ ] Dig\n")) == ["Dig"]


def test_criteria_go_to_every_prompt_and_are_no_tasks():
    plan = read("# Pond\n- [ ] Dig\n## Success Criteria\n- [ ] It holds water\n  for a week\n")
    assert (names(plan), plan.success_criteria) == (["Dig"], ["It holds water\nfor a week"])


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("<!--\n- [ ] Koi\n\n-->", "in a comment"),
        ("Example:\n~~~\n```\n- [ ] Koi\n~~~", "in code"),
        ("Example:\n\n    - [ ] Koi", "in code"),
        ("Example:\n```markdown\n```sh\nls\n```\n- [ ] Koi\n```", "in code"),
        ("- [ ] ~~Koi~~ (too dear)", "struck out"),
    ],
)
def test_hidden_boxes_are_no_tasks(text, why):
    plan = read(f"# Pond\n\n{text}\n\n- [ ] Dig\n")
    assert (names(plan), [item.why for item in plan.passed_over]) == (["Dig"], [why])


@pytest.mark.parametrize(
    "text",
    [
        "    - [ ] Dig\n    - [ ] Fill\n",
        "Then:\n2. [ ] Dig\n3) [] Fill\n",
        "<details>\n- [ ] Dig\n- [ ] Fill\n</details>\n",
        "-[ ] Dig\n*\t[\u00a0] Fill\n",
        "---\n# Pond\n- [ ] Dig\n---\n- [ ] Fill\n",
        "1. Ground\n   - [ ] Dig\n2. Water\n   - [ ] Fill\n",
        "- [ ] Dig\n  ```\nspade\n  ```\n- [ ] Fill\n",
        "# Pond\n## Work\n- [ ] Dig\n- [ ] Fill\n## Log\n### Iteration 1: rain\n### Iteration 2: more rain\n",
        "- [ ] Dig\n- [ ] Fill\n\nThen\nsay\nthis\nand\nno\nmore:\n<promise>DONE</promise>\n",
    ],
)
def test_boxes_are_found_as_people_type_them(text):
    assert names(read(text)) == ["Dig", "Fill"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("- [ ] Dig\n\n```\n- [ ] Fill\n", "p.md:3: this code fence or comment is never closed"),
        ("- [ ] Dig\n\n<!-- later\n- [ ] Fill", "p.md:3: this code fence or comment is never closed"),
        ("# Pond\n## Future\n- [ ] Koi\n", 'p.md:3: has no tasks: its boxes are under "Future"'),
        ("```markdown\n- [ ] Dig\n- [ ] Fill\n```\n", "its boxes are in code"),
        ("> - [ ] Dig\n", "outside quotes and tables"),
        ("| Dig | [ ] |\n", "outside quotes and tables"),
        ("# Pond\n## Tasks\n- Dig\n- Fill\n", "p.md:2: has no tasks"),
        ("---\nverify: make\n---\n", "has no tasks"),
    ],
)
def test_tasks_are_not_lost_in_silence(text, words):
    assert words in refusal(text)


def test_our_front_matter_gives_commands_to_any_family():
    plan = read(f"---\nverify: make\nauthor: Jo\n---\n{KIRO}")
    assert (plan.family, plan.verify) == ("Kiro", "make")
    assert "`author`" in plan.warnings[0]


@pytest.mark.parametrize("keys", ["goals: [a]\ntask: 7\nstatus: draft", "overview: this: that", "title: {a: b}\nx: y"])
def test_the_front_matter_of_other_tools_is_not_refused(keys):
    plan = read(f"---\n{keys}\n---\n- [ ] Dig\n")
    assert (names(plan), plan.warnings) == (["Dig"], [])


@pytest.mark.parametrize(
    ("keys", "words"), [("verfy: make\nauthor: Jo", "did you mean `verify`"), ("verify: a: b", "p.md:2: is not valid")]
)
def test_a_command_in_front_matter_is_never_lost(keys, words):
    assert words in refusal(f"---\n{keys}\n---\n- [ ] Dig\n")


NO_BOX = "with a heading but no box to run"


@pytest.mark.parametrize("number", ["Phase {}:", "{}."])
@pytest.mark.parametrize("box", ["- [ ] {}", "- [ ] T00{}", "- [ ] {}.1"])
def test_a_phase_of_prose_between_phases_of_boxes_is_counted(number, box):
    plan = read(
        f"# Pond\n## {number.format(1)} Ground\n{box.format(1)} Dig\n## {number.format(2)} Deploy\nBy hand.\n"
        f"## {number.format(3)} Water\n{box.format(3)} Fill\n"
    )
    assert [name.split()[-1] for name in names(plan)] == ["Dig", "Fill"]
    assert passed_over(plan) == [(f"{number.format(2)} Deploy", NO_BOX)]


def test_a_step_of_prose_within_a_phase_is_counted():
    plan = read("# Pond\n## Phase 1\n### Step 1\n- [ ] Dig\n### Step 2\nLine it.\n## Phase 2\n- [ ] Fill\n")
    assert (names(plan), passed_over(plan)) == (["Dig", "Fill"], [("Step 2", NO_BOX)])


def test_a_phase_that_is_put_off_is_not_counted_on_top_of_its_boxes():
    plan = read("# Pond\n## Phase 1\n- [ ] Dig\n## Phase 2: Future\n- [ ] Koi\n")
    assert passed_over(plan) == [("Koi", 'under "Phase 2: Future"')]


@pytest.mark.parametrize("indent", ["    ", "\t", "        "])
def test_indented_boxes_are_the_tasks_of_a_file_that_has_no_others(indent):
    text = f"# P\n\n{indent}- [ ] Dig\n{indent}  deep\n\n{indent}- [ ] Fill\n"
    plan = read(text)
    assert (plan.family, [task.objective for task in plan.tasks]) == ("checklist", ["Dig\ndeep", "Fill"])
    assert passed_over(plan) == []
    assert ticked(text, [1]) == text.replace("[ ] Fill", "[x] Fill")


def test_a_fence_among_indented_boxes_is_still_code():
    plan = read("# P\n\n    ```\n    - [ ] Koi\n    ```\n    - [ ] Dig\n")
    assert (names(plan), passed_over(plan)) == (["Dig"], [("Koi", "in code")])


@pytest.mark.parametrize(
    ("text", "family"),
    [("## Step 1: Dig\n## Step 2: Fill", "plan mode"), ("You are a gardener.\nKeep a list.\nLike this:", "prompt")],
)
def test_indented_boxes_are_an_example_beside_headings_or_in_a_prompt(text, family):
    assert read(f"# P\n{text}\n\n    - [ ] Koi\n").family == family


def test_phases_that_spec_kit_only_mentions_again_are_not_counted():
    plan = read("# Tasks\n## Phase 1\n- [ ] T001 Dig\n## Parallel work\n### Phase 1\nT001 runs alone.\n")
    assert passed_over(plan) == []
