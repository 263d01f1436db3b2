"""Progress goes into the plan on the loop's branch, and the agent can always read the plan."""

import re

import pytest

from tests.support.live_plans import DOCS, DRAW, PARSE, PAUSE, WORK, PlannedLoop, checklist
from tests.support.loops import ScriptedAgent, configure
from tests.support.sandbox import write_files

TWO_TASKS = checklist(PARSE, DRAW)
BOTH_TICKED = checklist(PARSE, DRAW, ticked=[PARSE, DRAW])
KEEP_GIVEN_PLAN = 'cp "$LOOPCTL_OUTBOX"/.loopctl/plan/* "$FLAGS/seen"; '


def test_each_tick_is_a_commit_of_the_plan_alone_that_merges_cleanly(box):
    text = "\ufeff" + TWO_TASKS.replace("\n", "  \r\n")
    loop = PlannedLoop(box, text, {"*": "echo more >> README.md; git add README.md; promise"})
    loop.start()
    log = box.git("log", "--format=%s", "--name-only", "main..loop/ferries")
    assert log == f'Tick off "{DRAW}" in plan.md\n\nplan.md\nTick off "{PARSE}" in plan.md\n\nplan.md'
    assert box.git("status", "--porcelain", cwd=loop.worktree) == "M  README.md"
    assert (box.repo / "plan.md").read_bytes() == text.encode()
    box.git("merge", "loop/ferries")
    assert (box.repo / "plan.md").read_bytes() == text.replace("[ ]", "[x]").encode()
    assert f"It is at {loop.worktree}/plan.md" in loop.agent.turns[0]["prompt"]


def test_the_setting_leaves_the_worktrees_copy_alone(box):
    configure(box, tick_plan=False)
    loop = PlannedLoop(box, checklist(PARSE), {"*": KEEP_GIVEN_PLAN + WORK})
    loop.edit(TWO_TASKS)
    loop.start()
    assert loop.on_branch() == checklist(PARSE)
    assert (loop.agent.folder / "seen").read_text() == TWO_TASKS


def test_the_agents_notes_and_the_users_edits_both_stay(box):
    notes = "\n## Notes\n\nNothing yet.\n"
    script = {"task:1": f"sed -i.old 's/Nothing yet/Mind the tide/' plan.md; rm plan.md.old; {PAUSE}"}
    loop = PlannedLoop(box, TWO_TASKS + notes, script)
    assert "has your edits to plan.md too" in loop.run_with_edit(lambda: loop.edit(checklist(PARSE, DOCS) + notes))
    assert loop.on_branch() == checklist(PARSE, DOCS, ticked=[PARSE, DOCS]) + "\n## Notes\n\nMind the tide.\n"


def test_tasks_that_the_agent_adds_to_its_copy_are_counted_and_not_run(box):
    loop = PlannedLoop(box, TWO_TASKS, {"task:1": f"echo '- [ ] {DOCS}' >> plan.md; {WORK}"})
    assert loop.start().stderr.count("only in the worktree's plan.md, and run once yours has them: 1") == 1
    assert loop.on_branch() == f"{BOTH_TICKED}- [ ] {DOCS}\n"


def test_a_base_that_has_its_own_ticks_keeps_them(box):
    loop = PlannedLoop(box, TWO_TASKS + "\nNo notes.\n")
    box.git("switch", "-qc", "earlier")
    box.commit({"plan.md": TWO_TASKS + "\nA note from earlier.\n"})
    box.git("switch", "-q", "main")
    loop.start("--base=earlier")
    assert loop.on_branch() == BOTH_TICKED + "\nA note from earlier.\n"


def test_an_untracked_plan_is_readable_and_stays_off_the_branch(box):
    loop = PlannedLoop(box, TWO_TASKS, {"*": KEEP_GIVEN_PLAN + WORK}, tracked=False)
    loop.start()
    assert re.search(
        r"through the plan plan\.md\. Read it at \S+/\.loopctl/plan/plan\.md", loop.agent.turns[0]["prompt"]
    )
    assert (loop.agent.folder / "seen").read_text() == TWO_TASKS
    box.git("merge", "loop/ferries")
    assert (box.repo / "plan.md").read_text() == TWO_TASKS


def test_a_plan_outside_the_repository_is_readable_and_never_written(box):
    write_files(box.home, {".claude/plans/quiet-otter.md": TWO_TASKS})
    agent = ScriptedAgent(box, {"*": KEEP_GIVEN_PLAN + WORK})
    box.loopctl("start", box.home / ".claude/plans/quiet-otter.md", agent.flag)
    assert (agent.folder / "seen").read_text() == TWO_TASKS
    assert (box.home / ".claude/plans/quiet-otter.md").read_text() == TWO_TASKS


def test_a_plan_in_a_linked_worktree_is_ticked_on_the_loops_branch(box):
    feature = box.root / "feature"
    box.git("worktree", "add", "-q", feature)
    box.commit({"docs/[a] plan.md": TWO_TASKS}, cwd=feature)
    box.loopctl("start", "docs/[a] plan.md", "--name=ferries", ScriptedAgent(box).flag, cwd=feature)
    assert box.git("show", "loop/ferries:docs/[a] plan.md") + "\n" == BOTH_TICKED
    assert (feature / "docs/[a] plan.md").read_text() == TWO_TASKS


@pytest.mark.parametrize(
    "mishap", ["git rm -q plan.md", ": > plan.md", 'rm plan.md; ln -s "$FLAGS/../repo/plan.md" plan.md']
)
def test_whatever_the_agent_does_to_its_copy_the_loop_goes_on_and_the_users_is_untouched(box, mishap):
    loop = PlannedLoop(box, TWO_TASKS, {"task:1": f"{mishap}; {WORK}"})
    assert "the worktree's copy" in loop.start().stderr
    assert loop.tasks_run == [PARSE, DRAW]
    assert (box.repo / "plan.md").read_text() == TWO_TASKS


def test_ticks_come_back_after_the_agent_resets_them_away(box):
    loop = PlannedLoop(box, TWO_TASKS, {"task:2": f"git reset -q --hard main; {WORK}"})
    loop.start()
    assert loop.on_branch() == BOTH_TICKED


def test_a_tick_runs_none_of_the_users_hooks(box):
    loop = PlannedLoop(box, TWO_TASKS, {"*": "promise"})
    for name in ("pre-commit", "post-commit"):
        write_files(box.repo, {f".git/hooks/{name}": f"#!/bin/sh\ntouch {box.root}/hook-ran; exit 1\n"})
        (box.repo / ".git/hooks" / name).chmod(0o755)
    loop.start()
    assert loop.on_branch() == BOTH_TICKED
    assert not (box.root / "hook-ran").exists()


def test_a_commit_that_fails_is_reported_and_leaves_the_tick_in_the_file(box):
    loop = PlannedLoop(box, TWO_TASKS, {"*": "promise"})
    box.git("config", "commit.gpgSign", "true")
    box.git("config", "gpg.program", "false")
    assert "the progress in plan.md is not committed" in loop.start().stderr
    assert (loop.worktree / "plan.md").read_text() == BOTH_TICKED


def test_a_long_task_and_its_criteria_are_in_its_prompt_uncut(box):
    steps = "".join(f"step {number}. " for number in range(2000)).strip()
    criteria = "".join(f"check {number}. " for number in range(2000)).strip()
    loop = PlannedLoop(box, f'[[tasks]]\nobjective = "{steps}"\nsuccess_criteria = "{criteria}"\n', name="plan.toml")
    loop.start()
    [turn] = loop.agent.turns
    assert steps in turn["prompt"]
    assert criteria in turn["prompt"]
