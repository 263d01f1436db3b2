"""The two ends of a loop's life."""

import json
import shutil

import pytest

from tests.support.loops import ScriptedAgent, add_phases, add_ralph, add_session, phases_worktree, status_of
from tests.support.sandbox import read_tree, write_files
from tests.support.tools import LOOPCTL

COMMIT = 'echo "$LOOPCTL_STEP" >> "$LOOPCTL_LOOP.txt"; git add -A; git commit -qm work; promise'


def worktree_of(box, name):
    return box.repo / ".claude/worktrees" / f"loop-{name}"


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


def test_clean_keeps_unmerged_commits_uncommitted_work_and_unfinished_loops(box):
    agent = ScriptedAgent(box, {"*": COMMIT, "running/task:1": "hang running"})
    for name in ("merged", "unmerged"):
        box.loopctl("start", "Do", "--name", name, agent.flag)
    box.git("merge", "-q", "loop/merged")
    box.loopctl("start", "Do", "--name", "running", "--no-launch")
    agent.resume_until("running", "running")
    orphan = box.add_worktree("orphan")
    write_files(worktree_of(box, "unmerged"), {"draft.txt": "draft", ".env": "KEY=1"})
    assert [(found["path"], found["state"]) for found in box.json("status")["worktrees"]] == [(str(orphan), "orphaned")]

    assert "No checkpoint will hold .env" in box.loopctl("clean", expect=2).stdout
    box.loopctl("clean", "--dry-run")
    assert worktree_of(box, "merged").exists()
    box.loopctl("clean", "running", "--yes", expect=4)
    box.loopctl("clean", "--yes")

    assert [path.name for path in orphan.parent.iterdir()] == ["loop-running"]
    assert box.git("branch", "--format=%(refname:short)").split() == ["loop/running", "loop/unmerged", "main"]
    assert (status_of(box)["id"], box.json("status")["worktrees"]) == ("running", [])
    [archived] = (box.repo / ".git/loopctl/archive").glob("*/unmerged.json")
    assert json.loads(archived.read_text())["status"] == "completed"
    assert "Nothing to clean" in box.loopctl("clean", "--yes").stdout
    box.git("gc", "-q", "--prune=now")
    box.loopctl("recover", "loop/unmerged")
    assert (worktree_of(box, "unmerged") / "draft.txt").read_text() == "draft"


def test_clean_saves_the_staged_work_of_a_deleted_worktree(box):
    add_phases(box, status="done")
    worktree = phases_worktree(box)
    write_files(worktree, {"staged.txt": "only here"})
    box.git("add", "staged.txt", cwd=worktree)
    shutil.rmtree(worktree)
    box.loopctl("clean", "--yes")
    assert not worktree.exists()
    box.git("gc", "-q", "--prune=now")
    box.loopctl("recover", worktree)
    assert (worktree / "staged.txt").read_text() == "only here"


def test_clean_leaves_the_main_checkout_a_locked_worktree_and_a_corrupt_loops(box):
    add_session(box, status="completed")
    add_phases(box).write_text("")
    box.git("worktree", "lock", locked := box.add_worktree("locked"))
    box.loopctl("clean", "--yes")
    assert all(path.is_dir() for path in (box.repo / "src", locked, phases_worktree(box)))
    assert status_of(box)["state"] == "corrupt"


def test_clean_leaves_the_users_own_worktree_in_which_a_ralph_loop_ran(box):
    box.git("worktree", "add", "-q", own := box.root / "my-feature")
    path = add_ralph(own)
    box.loopctl("checkpoint", cwd=own)
    path.unlink()
    box.loopctl("clean", "--yes")
    assert (own / "README.md").exists()
    assert box.json("status")["loops"] == []


def test_a_file_name_is_never_taken_for_the_prompt(box):
    write_files(box.repo, {"idea.txt": "Add dark mode"})
    assert "has no tasks" in box.loopctl("start", "idea.txt", "--no-launch", expect=1).stderr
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


def test_clean_dismisses_a_worktree_that_was_removed_on_purpose_and_keeps_its_work(box):
    worktree = box.add_worktree()
    write_files(worktree, {"draft.txt": "draft"})
    box.loopctl("checkpoint", cwd=worktree)
    box.git("worktree", "remove", "--force", worktree)
    assert [found["state"] for found in box.json("status")["worktrees"]] == ["damaged"]
    assert box.json("clean", "--yes")["removed"] == [str(worktree)]
    assert box.json("status")["worktrees"] == []
    box.loopctl("recover", worktree)
    assert (worktree / "draft.txt").read_text() == "draft"


def test_nothing_handed_in_or_archived_is_overwritten_by_a_later_run(box):
    for life in ("first", "second"):
        agent = ScriptedAgent(box, {"*": f"hand report.md {life}; hand .notes {life}-notes; promise"})
        box.loopctl("start", f"The {life} prompt", "--name", "x", agent.flag)
        agent.script({"*": f"hand report.md {life}-again; promise"})
        box.loopctl("resume", "--reopen", "--from-task", "1")
        box.loopctl("clean", "--yes")
    archived = [content.decode() for content, _ in read_tree(box.repo / ".git/loopctl/archive").values()]
    for life in ("first", "second"):
        assert {f"{life}\n", f"{life}-notes\n", f"{life}-again\n"} <= set(archived)
        assert any(f"The {life} prompt" in text for text in archived)
