import shutil

import pytest

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.repository import find_repository
from tests.support.hooks import STATE, add_loop, count_python_starts, failures, fire, loopctl
from tests.support.sandbox import read_tree, write_files


def said(box, *git_arguments, **options):
    """loopctl's lines during that git command."""
    result = box.run("git", *git_arguments, **options)
    return [line for line in (result.stdout + result.stderr).splitlines() if line.startswith("loopctl: ")]


def switch(box):
    return said(box, "switch", "--detach", "HEAD") + said(box, "switch", "main")


@pytest.fixture
def lost(box):
    """The deleted worktree of an unfinished loop."""
    worktree = add_loop(box)
    loopctl(box, "install-hooks")
    shutil.rmtree(worktree)
    return worktree


def test_a_switch_undoes_an_accident_and_respects_a_removal(box_with_each_git):
    box = box_with_each_git
    worktree = add_loop(box)
    write_files(worktree, {"README.md": "staged\n"})
    box.git("add", "README.md", cwd=worktree)
    loopctl(box, "install-hooks")
    files, status = read_tree(worktree), box.git("status", "--short", cwd=worktree)
    shutil.rmtree(worktree)

    (line,) = switch(box)
    assert "restored the worktree .claude/worktrees/loop-work" in line
    assert (read_tree(worktree), box.git("status", "--short", cwd=worktree)) == (files, status)

    box.git("worktree", "remove", "--force", worktree)
    starts = count_python_starts(box)
    (hint,) = switch(box) + switch(box)
    assert "`loopctl recover .claude/worktrees/loop-work`" in hint
    assert (worktree.exists(), starts(), failures(box)) == (False, 1, "")

    (line,) = said(box, "worktree", "add", worktree, "loop/work")
    assert "Came back: 2 uncommitted files" in line
    assert (read_tree(worktree), box.git("status", "--short", cwd=worktree)) == (files, status)

    shutil.rmtree(worktree)
    assert len(switch(box)) == 1
    assert read_tree(worktree) == files


@pytest.mark.parametrize("name", ["repo", "it's $(touch pwned) é"])
def test_no_python_starts_until_there_is_something_to_do(box_with_each_git, name):
    box = box_with_each_git
    box.repo = box.repo.rename(box.root / name)
    worktree = add_loop(box)
    loopctl(box, "install-hooks")
    starts = count_python_starts(box)
    assert switch(box) + said(box, "worktree", "add", "../other") + switch(box) == []
    assert starts() == 0

    shutil.rmtree(worktree)
    assert (len(switch(box)), starts(), list(box.root.rglob("pwned"))) == (1, 1, [])


def test_a_loop_that_was_never_checkpointed_gets_its_worktree_back(box):
    loopctl(box, "install-hooks")
    worktree = add_loop(box)
    shutil.rmtree(worktree)
    assert len(switch(box)) == 1
    assert (worktree / "README.md").exists()


def test_a_checkout_in_another_worktree_with_a_bare_path_restores_it(box, lost):
    other = box.root / "other é"
    box.git("worktree", "add", "-b", "other", other, env={"LOOPCTL_RECOVERING": "1"})
    box.run(shutil.which("git"), "switch", "--detach", cwd=other, env={"PATH": "/nowhere"})
    assert (lost / "draft.txt").read_text() == "unsaved work\n"


@pytest.mark.parametrize("state", ["finished", "deleted"])
def test_without_an_unfinished_loop_there_is_only_a_hint(box, lost, state):
    file = box.repo / STATE
    file.unlink() if state == "deleted" else file.write_text(file.read_text().replace("building", "done"))
    (hint,) = switch(box)
    assert "loopctl recover" in hint
    assert (lost.exists(), file.exists()) == (False, state == "finished")


def test_a_worktree_on_a_volume_that_is_gone_stays_away(box):
    worktree = box.root / "volume/trees/work"
    box.git("worktree", "add", "-b", "loop/work", worktree)
    add_loop(box, worktree)
    loopctl(box, "install-hooks")
    shutil.rmtree(box.root / "volume")
    assert len(switch(box)) == 1
    assert not (box.root / "volume").exists()


def test_nothing_happens_on_a_file_checkout_a_rebase_or_a_bisect(box):
    box.git("branch", "topic")
    for number in range(3):
        box.commit({"main.txt": str(number)})
    box.git("switch", "topic")
    box.commit({"topic.txt": "topic"})
    worktree = add_loop(box)
    loopctl(box, "install-hooks")
    shutil.rmtree(worktree)
    for command in (
        "checkout -- README.md",
        "rebase --apply main~1",
        "rebase main",
        "bisect start HEAD HEAD~4",
        "bisect reset",
    ):
        assert (said(box, *command.split()), worktree.exists()) == ([], False), command
    assert len(switch(box)) == 1


def test_the_off_switch_works_both_ways_after_installing(box, lost):
    write_files(box.repo, {".git/loopctl/config.toml": "auto_recover = false\n"})
    assert (switch(box), lost.exists()) == ([], False)
    write_files(box.repo, {".git/loopctl/config.toml": "auto_recover = true\nnonsense = 1\n"})
    assert (len(switch(box)), lost.exists()) == (1, True)


def test_a_held_lock_is_not_waited_for_and_the_next_checkout_tries_again(box, lost):
    with WorktreeStore(find_repository(str(box.repo)), str(lost)).lock(0):
        assert (switch(box), lost.exists()) == ([], False)
    assert "Another loopctl process holds" in failures(box)
    assert (len(switch(box)), lost.exists()) == (1, True)


def test_a_moved_repository_gets_no_hint_about_its_old_place(box):
    loopctl(box, "install-hooks")
    fire(box, "stop")
    box.repo = box.repo.rename(box.root / "moved")
    starts = count_python_starts(box)
    assert switch(box) == []
    assert starts() <= 1


def test_a_worktree_that_was_only_moved_gets_a_hint_that_works(box):
    worktree = add_loop(box)
    loopctl(box, "install-hooks")
    moved = worktree.rename(worktree.with_name("renamed"))
    (hint,) = switch(box)
    loopctl(box, *hint.split("`")[1].split()[1:])
    assert (worktree.exists(), box.git("status", "--short", cwd=moved)) == (False, "?? draft.txt")


@pytest.mark.parametrize("damage", ["removed", "torn"])
def test_a_broken_shim_fails_no_checkout(box_with_each_git, damage):
    box = box_with_each_git
    loopctl(box, "install-hooks")
    shim = box.repo / ".git/loopctl/post-checkout"
    shim.unlink() if damage == "removed" else shim.write_text("if ( 'torn")
    assert switch(box) == []
