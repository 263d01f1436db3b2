import shutil

import pytest

from tests.support.loops import (
    COMMIT,
    ScriptedAgent,
    worktree_of,
)
from tests.support.sandbox import read_tree, write_files
from tests.support.tools import LOOPCTL


def test_start_runs_a_plan_on_its_own_branch_and_keeps_git_status_clean(box):
    box.commit({".gitignore": ""})
    box.commit({"later.txt": ""})
    plan = "verify: test -f auth.txt\ntasks:\n- First\n- name: Second\n  verify: grep task:2 auth.txt\n"
    write_files(box.root, {"auth.yaml": plan})
    agent = ScriptedAgent(box, {"*": COMMIT})
    result = box.loopctl("start", box.root / "auth.yaml", "--base", "HEAD~", agent.flag)
    assert result.stderr.count("Verifying: ") == 3
    assert box.git("show", "loop/auth:auth.txt") == "task:1\ntask:2"
    assert not (worktree_of(box, "auth") / "later.txt").exists()
    assert "verify" not in (box.repo / ".claude/task-harness/sessions/auth.json").read_text()
    assert box.git("status", "--porcelain") == ""


def test_simultaneous_starts_get_their_own_names_and_phases_loops_their_own_state(box):
    starts = [box.spawn(LOOPCTL, "start", "--phases", "Dark mode!", "--no-launch") for _ in range(3)]
    assert [start.wait() for start in starts] == [0] * 3
    loops = box.json("status")["loops"]
    assert sorted(loop["id"] for loop in loops) == ["dark-mode", "dark-mode-2", "dark-mode-3"]
    assert {loop["state"] for loop in loops} == {"queued"}
    agent = ScriptedAgent(box)
    box.loopctl("resume", "--all", agent.flag, expect=5)
    assert sorted(agent.steps) == ["challenge"] * 3 + ["specify"] * 3
    assert "Dark mode!" in agent.turns[0]["prompt"]


@pytest.mark.parametrize(
    ("arguments", "exit_code", "words"),
    [
        (["Do"], 1, "not on PATH"),
        ([" ", "--no-launch"], 2, "empty"),
        (["plan.md", "--no-launch"], 1, "no such plan"),
        (["Do", "--name", "../x", "--no-launch"], 2, "can't name"),
        (["Do", "--name=-x", "--no-launch"], 2, "can't name"),
        (["Do", "--base=--all", "--no-launch"], 1, "names no commit"),
        (["Do", "--max-duration", "soon", "--no-launch"], 2, "not a duration"),
        (["Do", "--dry-run"], 0, ""),
    ],
)
def test_a_refused_or_dry_start_makes_nothing(box, arguments, exit_code, words):
    before = read_tree(box.repo, skip=())
    assert words in box.loopctl("start", *arguments, expect=exit_code).stderr
    assert read_tree(box.repo, skip=()) == before


def test_a_file_name_is_never_taken_for_the_prompt(box):
    write_files(box.repo, {"idea.txt": "Add dark mode"})
    assert "Add dark mode" in box.loopctl("start", "idea.txt", "--no-launch").stdout
    assert "Add dark mode" in box.loopctl("start", "--phases", "idea.txt", "--no-launch").stdout


def test_a_loops_whole_life_in_a_bare_repository(box):
    box.git("clone", "-q", "--bare", box.repo, bare := box.root / "the répo.git")
    box.git("worktree", "add", "-q", checkout := box.root / "main", "main", cwd=bare)
    agent = ScriptedAgent(box, {"*": COMMIT})
    box.loopctl("start", "Do", "--name", "x", "--no-launch", cwd=checkout)
    shutil.rmtree(bare / ".claude/worktrees")
    agent.resume(cwd=bare)
    box.loopctl("clean", "--yes", cwd=checkout)
    assert box.git("show", "loop/x:x.txt", cwd=bare) == "task:1"
    assert box.json("status", cwd=checkout)["loops"] == []
