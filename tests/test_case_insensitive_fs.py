"""A file system that ignores case and Unicode form, as macOS's does: any spelling names the one worktree."""

import os
import shutil

import pytest

from loopctl.checkpoints.worktree_store import WorktreeStore, key_for
from loopctl.repository import real_path
from tests.support.hooks import checkpointed, failures, fire
from tests.support.loops import COMMIT, ScriptedAgent, add_session, status_of, worktree_of
from tests.support.sandbox import write_files
from tests.support.uncommitted_work import agent_runs, cli, cli_json, repo_of

COMPOSED = "caf\u00e9"
DECOMPOSED = "cafe\u0301"


def test_the_file_system_keeps_spellings_and_ignores_them(case_insensitive_box):
    box = case_insensitive_box
    write_files(box.repo, {f"new/{COMPOSED}": "one file"})
    assert (box.repo / "NEW" / DECOMPOSED.upper()).read_text() == "one file"
    assert os.listdir(box.repo / "New") == [COMPOSED]
    assert box.git("config", "core.ignoreCase") == "true"
    box.git("mv", "README.md", "readme.md")
    assert "readme.md" in os.listdir(box.repo)


def add_worked_in(box, path):
    box.git("worktree", "add", "-q", "-b", "Feature", path)
    write_files(path, {"staged": "staged", "untracked": "untracked"})
    box.git("add", "staged", cwd=path)


def assert_is_the_one_worktree(box, path):
    assert box.git("status", "--short", "--branch", cwd=path) == "## Feature\nA  staged\n?? untracked"
    assert len(os.listdir(box.repo / ".git/worktrees")) == 1
    assert len(os.listdir(box.repo / ".git/loopctl/worktrees")) == 1
    assert cli_json(box, "recover", "--all")["worktrees"] == []


def leave_alone(box, path):
    pass


def delete(box, path):
    shutil.rmtree(path)


def delete_with_parent(box, path):
    shutil.rmtree(path.parent)


def delete_and_prune(box, path):
    shutil.rmtree(path)
    box.git("worktree", "prune")


@pytest.mark.parametrize("lose", [leave_alone, delete, delete_with_parent, delete_and_prune])
@pytest.mark.parametrize(
    ("on_disk", "added_as", "asked_as"),
    [
        ("code/trees/wt", "code/trees/wt", "code/trees/WT"),
        ("code/trees/wt", "Code/Trees/WT", "CODE/TREES/Wt"),
        (f"code/trees/{DECOMPOSED}", f"code/trees/{COMPOSED}", f"code/trees/{COMPOSED.upper()}"),
        ("code/trees/123", "code/Trees/123", "code/TREES/123"),
    ],
)
def test_any_spelling_saves_and_recovers_the_one_worktree(
    case_insensitive_box, case_insensitive_folder, on_disk, added_as, asked_as, lose
):
    box, volume = case_insensitive_box, case_insensitive_folder
    (volume / on_disk).mkdir(parents=True)
    add_worked_in(box, volume / added_as)
    cli(box, "checkpoint", cwd=volume / asked_as)
    lose(box, volume / on_disk)
    cli(box, "recover", volume / asked_as, cwd=volume / "CODE/REPO")
    assert_is_the_one_worktree(box, volume / on_disk)


def test_hooks_save_under_any_spelling(case_insensitive_box, case_insensitive_folder):
    box, volume = case_insensitive_box, case_insensitive_folder
    cli(box, "install-hooks", cwd=volume / "Code/Repo")
    add_worked_in(box, volume / "Code/feature")
    fire(box, "stop", cwd=volume / "CODE/Feature")
    assert failures(box) == ""
    assert checkpointed(box, "untracked") == {"untracked"}


def test_a_worktree_keeps_its_checkpoints_when_its_spelling_changes(case_insensitive_box):
    box = case_insensitive_box
    add_worked_in(box, old := box.repo.parent / "wt")
    saved = cli_json(box, "checkpoint", cwd=old)
    old.rename(new := old.with_name("WT"))
    assert saved["id"] in cli(box, "checkpoints", cwd=new).stdout
    assert WorktreeStore(repo_of(box), str(new)).key == key_for("../wt")
    assert_is_the_one_worktree(box, new)


@pytest.mark.parametrize("lose", [leave_alone, delete, delete_and_prune])
def test_any_spelling_of_a_branch_recovers_its_worktree(case_insensitive_box, lose):
    box = case_insensitive_box
    add_worked_in(box, worktree := box.repo.parent / "wt")
    cli(box, "checkpoint", cwd=worktree)
    lose(box, worktree)
    cli(box, "recover", "feature")
    assert_is_the_one_worktree(box, worktree)


def test_a_branch_gets_no_second_worktree_under_another_spelling(case_insensitive_box):
    box = case_insensitive_box
    add_worked_in(box, box.repo.parent / "wt")
    assert "is checked out at" in cli(box, "recover", "--branch", "feature", "../other", expect=1).stderr


def test_start_refuses_another_spelling_of_a_loop_or_its_branch(case_insensitive_box):
    box = case_insensitive_box
    cli(box, "start", "Do", "--name", "Auth", "--no-launch")
    delete_and_prune(box, worktree_of(box, "Auth"))
    box.git("branch", "loop/Login")
    box.git("pack-refs", "--all")
    assert "called Auth exists" in cli(box, "start", "Do", "--name", "auth", "--no-launch", expect=1).stderr
    assert "loop/Login exists" in cli(box, "start", "Do", "--name", "login", "--no-launch", expect=1).stderr
    assert cli_json(box, "start", "auth", "--no-launch")["id"] == "auth-2"


def test_a_loop_whose_state_spells_its_worktree_otherwise(case_insensitive_box):
    box = case_insensitive_box
    worktree = box.add_worktree()
    write_files(worktree, {"draft": "draft"})
    add_session(box, worktreePath=".Claude/Worktrees/Loop-Work", worktreeBranch="loop/work")
    cli(box, "checkpoint", cwd=worktree)
    delete(box, worktree)
    ScriptedAgent(box, {"*": COMMIT}).resume("--reopen", cwd=box.repo.with_name("REPO"))
    assert box.git("show", "loop/work:draft") == "draft"
    assert status_of(box)["worktree"] == str(worktree)
    cli(box, "clean", "--yes")
    assert os.listdir(worktree.parent) == []


def test_where_case_matters_each_spelling_is_its_own_worktree(box):
    lower, upper = box.add_worktree("a"), box.root / "repo/.claude/worktrees/LOOP-A"
    if upper.exists():
        pytest.skip("this machine's file system ignores case")
    cli(box, "checkpoint", cwd=lower)
    assert WorktreeStore(repo_of(box), str(upper)).key == key_for(".claude/worktrees/LOOP-A")
    box.git("worktree", "add", "-q", "--detach", upper)
    assert real_path(str(upper)) == str(upper)
    cli(box, "start", "Do", "--name", "A", "--no-launch")


@pytest.mark.parametrize("way_back", ["restore", "undo"])
@pytest.mark.parametrize(("old", "new"), [("README.md", "readme.md"), ("src/app.py", "src/App.py")])
def test_a_rename_that_changes_only_case_comes_back(case_insensitive_box, way_back, old, new):
    box = case_insensitive_box
    box.git("mv", old, new)
    write_files(box.repo, {new: "edited\n"})
    before = box.git("status", "--short")
    saved = agent_runs(box, box.repo, "git reset -q --hard")
    cli(box, *(["undo", "--yes"] if way_back == "undo" else ["restore", saved.id]))
    assert os.path.basename(new) in os.listdir((box.repo / new).parent)
    assert ((box.repo / new).read_text(), box.git("status", "--short")) == ("edited\n", before)
