"""Submodules and nested repositories are saved and come back, commits and edits alike."""

import random

import pytest

from loopctl.checkpoints.retention import drop_old
from loopctl.checkpoints.save import pack_nested
from tests.support.loops import ScriptedAgent, configure, worktree_of
from tests.support.sandbox import read_tree, write_files
from tests.support.uncommitted_work import (
    agent_runs,
    checkpoint,
    cli,
    cli_json,
    config_with,
    delete,
    destroy,
    recover,
    repo_of,
    state_of,
)


def make_library(box, name="library"):
    box.git("init", "-q", box.root / name)
    box.commit({"l.py": "library\n", "kept.py": "kept\n"}, cwd=box.root / name)
    return box.root / name


@pytest.fixture
def with_submodule(box_with_each_git):
    box = box_with_each_git
    box.git("submodule", "-q", "add", make_library(box), "vendor/lib")
    box.git("commit", "-qm", "library")
    return box


@pytest.fixture
def worktree(with_submodule):
    worktree = with_submodule.add_worktree()
    with_submodule.git("submodule", "-q", "update", "--init", cwd=worktree)
    return worktree


def work_in(box, nested):
    box.git("switch", "-qc", "fix", cwd=nested)
    box.commit({"unpushed.py": "committed\n"}, cwd=nested)
    write_files(nested, {"l.py": "stashed\n"})
    box.git("stash", "-q", cwd=nested)
    write_files(nested, {"l.py": "edited\n", "staged.py": "staged\n", "new.py": "new\n"})
    box.git("add", "staged.py", cwd=nested)


def everything(box, worktree, path):
    nested = worktree / path
    refs = box.git("for-each-ref", "refs/heads", "refs/stash", cwd=nested)
    return state_of(box, worktree), state_of(box, nested), refs, box.git("remote", "-v", cwd=nested)


@pytest.mark.parametrize("lose", [lambda box, worktree: delete(worktree), destroy], ids=["deleted", "pruned too"])
def test_a_submodule_with_an_unpushed_commit_and_edits_survives(with_submodule, worktree, lose):
    box = with_submodule
    checkpoint(box, worktree)
    work_in(box, worktree / "vendor/lib")
    assert checkpoint(box, worktree).left_out == []
    before = everything(box, worktree, "vendor/lib")
    for _ in range(2):
        lose(box, worktree)
        assert "the repository in vendor/lib/" in cli(box, "recover").stdout
        assert everything(box, worktree, "vendor/lib") == before
        box.git("fsck", cwd=worktree / "vendor/lib")


@pytest.mark.parametrize("published_part_from", ["the main checkout", "the remote", "nowhere"])
def test_of_a_large_submodule_only_what_no_remote_has_is_copied(box, monkeypatch, published_part_from):
    monkeypatch.setattr(pack_nested, "_SMALL_REPOSITORY_BYTES", 0)
    box.git("submodule", "-q", "add", make_library(box), "lib")
    box.git("commit", "-qm", "library")
    worktree = box.add_worktree()
    box.git("submodule", "-q", "update", "--init", cwd=worktree)
    work_in(box, worktree / "lib")
    write_files(worktree, {"outer": "work\n"})
    saved, before = checkpoint(box, worktree), everything(box, worktree, "lib")
    destroy(box, worktree)
    if published_part_from != "the main checkout":
        box.git("submodule", "-q", "deinit", "lib")
    if published_part_from != "the remote":
        delete(box.root / "library")

    [receipt] = cli_json(box, "recover")["worktrees"]

    if published_part_from == "nowhere":
        assert "lib" in [loss["what"] for loss in receipt["not_restored"]]
        assert (worktree / "outer").exists()
        assert saved.id in box.git("for-each-ref", "refs/loopctl/pins")
    else:
        assert everything(box, worktree, "lib")[1:] == before[1:]


@pytest.mark.parametrize("has_commits", [True, False])
def test_a_nested_repository_survives_with_one_inside_it(box, has_commits):
    worktree = box.add_worktree()
    for path in ("app", "app/inner"):
        box.git("init", "-q", worktree / path)
        if has_commits:
            box.commit({"committed": path}, cwd=worktree / path)
        write_files(worktree / path, {"new": "first"})
        checkpoint(box, worktree)
        write_files(worktree / path, {"new": path, ".env": "SECRET=1"})
    assert [path for path, _ in checkpoint(box, worktree).left_out] == ["app/.env", "app/inner/.env"]
    for path in ("app", "app/inner"):
        (worktree / path / ".env").unlink()
    before = everything(box, worktree, "app/inner"), everything(box, worktree, "app")
    destroy(box, worktree)
    recover(box, worktree, damage=["branch_deleted", "gone"])
    assert (everything(box, worktree, "app/inner"), everything(box, worktree, "app")) == before


def test_each_change_inside_is_a_new_checkpoint_and_nothing_else_is(with_submodule, worktree):
    box = with_submodule
    checkpoint(box, worktree)
    for command in ("echo 1 > l.py", "echo 2 > l.py", "git commit -qam fix", "git branch other", "git tag v2"):
        assert not checkpoint(box, worktree).created
        box.run("sh", "-c", command, cwd=worktree / "vendor/lib")
        assert checkpoint(box, worktree).created


def test_a_copy_adds_only_what_changed(box):
    box.git("init", "-q", "app")
    write_files(box.repo, {"app/large": random.Random(0).randbytes(200_000)})
    for number in range(5):
        write_files(box.repo, {"app/small": str(number)})
        checkpoint(box, box.repo)
    assert int(box.git("rev-list", "--objects", "--disk-usage", "--glob=refs/loopctl/*")) < 250_000


def test_a_broken_submodule_is_named_and_costs_nothing_else(with_submodule, worktree):
    box = with_submodule
    write_files(worktree, {"vendor/lib/.git": "gitdir: nowhere\n", "outer": "work\n"})
    saved = checkpoint(box, worktree)
    assert [path for path, _ in saved.left_out] == ["vendor/lib/"]
    assert box.git("show", f"{saved.id}^4:outer") == "work"


@pytest.mark.parametrize(
    "command",
    [
        "git submodule -q foreach 'git reset -q --hard; git clean -qfd'",
        "git submodule -q deinit -f vendor/lib",
        "rm -rf vendor",
    ],
)
@pytest.mark.parametrize("way_back", ["undo", "restore"])
def test_work_that_was_thrown_away_in_a_submodule_comes_back(with_submodule, worktree, command, way_back):
    box = with_submodule
    work_in(box, worktree / "vendor/lib")
    before = read_tree(worktree), state_of(box, worktree / "vendor/lib")
    saved = agent_runs(box, worktree, command)
    cli(box, *(["undo", "--yes"] if way_back == "undo" else ["restore", saved.id]), cwd=worktree)
    assert (read_tree(worktree), state_of(box, worktree / "vendor/lib")) == before


def test_a_nested_repository_that_was_deleted_comes_back(box):
    box.git("clone", "-q", make_library(box), "app")
    work_in(box, box.repo / "app")
    before = everything(box, box.repo, "app")
    agent_runs(box, box.repo, "git clean -qffd")
    assert cli_json(box, "undo", "--yes")["losses"][0]["repositories"] == ["app"]
    assert everything(box, box.repo, "app") == before


def test_a_token_in_a_remotes_url_is_not_copied(box):
    box.git("init", "-q", "app")
    box.git("remote", "add", "origin", "https://me:hunter2@example.invalid/app", cwd=box.repo / "app")
    checkpoint(box, box.repo)
    stored = box.git("cat-file", "--batch-all-objects", "--batch")
    assert "example.invalid/app" in stored
    assert "hunter2" not in stored


def test_a_new_loop_gets_the_submodules_that_the_user_has_filled(with_submodule):
    box = with_submodule
    box.git("submodule", "-q", "add", make_library(box, "unused"), "unused")
    box.git("commit", "-qm", "unused")
    box.git("submodule", "-q", "deinit", "unused")
    delete(box.root / "library")
    cli(box, "start", "Work", "--name", "work", "--no-launch")
    worktree = worktree_of(box, "work")
    assert read_tree(worktree) == read_tree(box.repo, skip=(".git", ".claude"))
    assert box.git("status", "--short", cwd=worktree) == ""
    assert box.git("remote", "get-url", "origin", cwd=worktree / "vendor/lib") == str(box.root / "library")


def test_work_in_a_submodule_is_progress(with_submodule):
    box = with_submodule
    configure(box, idle_turns=2)
    agent = ScriptedAgent(box, {"*": ["echo more >> vendor/lib/l.py"] * 3 + ["promise"]})
    box.loopctl("start", "Work", agent.flag)
    assert len(agent.turns) == 4


@pytest.mark.parametrize("before_cleaning", ["nothing", "deleted", "recovered", "tagged", "deinit", "squashed"])
def test_clean_keeps_a_submodules_commits_where_the_merged_branch_finds_them(with_submodule, before_cleaning):
    box = with_submodule
    cli(box, "start", "Work", "--name", "work", "--no-launch")
    worktree = worktree_of(box, "work")
    box.commit({"fix.py": "fix\n"}, cwd=worktree / "vendor/lib")
    box.git("commit", "-qam", "bump", cwd=worktree)
    if before_cleaning in ("deleted", "recovered"):
        delete(worktree)
    if before_cleaning == "recovered":
        cli(box, "recover", "work")
    if before_cleaning == "tagged":
        box.git("tag", "v2", cwd=worktree / "vendor/lib")
    if before_cleaning == "deinit":
        box.git("submodule", "-q", "deinit", "-f", "vendor/lib", cwd=worktree)
        box.git("submodule", "-q", "init")
    if before_cleaning == "squashed":
        box.git("merge", "-q", "--squash", "loop/work")
        box.git("commit", "-qm", "squashed")
    else:
        box.git("merge", "-q", "loop/work")

    assert "commits of vendor/lib" in cli(box, "clean", "work", "--yes").stdout

    box.git("gc", "-q", "--prune=now", cwd=box.repo / "vendor/lib")
    box.git("submodule", "-q", "update", "--no-fetch")
    assert (box.repo / "vendor/lib/fix.py").read_text() == "fix\n"


def test_clean_archives_a_repository_in_an_ignored_folder(box):
    cli(box, "start", "Work", "--name", "work", "--no-launch")
    nested = worktree_of(box, "work") / ".claude/tool"
    box.git("init", "-q", nested)
    box.commit({"only": "copy\n"}, cwd=nested)
    [kept] = cli_json(box, "clean", "work", "--yes")["worktrees"][0]["repositories"]
    box.git("clone", "-q", kept["kept_in"], box.root / "again")
    assert (box.root / "again/only").read_text() == "copy\n"


def keep_saving(box, worktree):
    for number in range(4):
        write_files(worktree, {"counter": f"{number}\n"})
        checkpoint(box, worktree)
    assert drop_old(repo_of(box), config_with(keep_recent=1))


def test_work_that_was_thrown_away_inside_outlives_retention_and_the_worktree(with_submodule, worktree):
    box = with_submodule
    write_files(worktree, {"vendor/lib/l.py": "thrown away\n"})
    agent_runs(box, worktree, "git -C vendor/lib checkout -q .")
    keep_saving(box, worktree)
    destroy(box, worktree)
    cli(box, "recover", worktree)
    cli(box, "undo", "--yes", cwd=worktree)
    assert (worktree / "vendor/lib/l.py").read_text() == "thrown away\n"


def test_one_undo_brings_back_what_one_command_took_inside_and_outside(with_submodule, worktree):
    box = with_submodule
    write_files(worktree, {"vendor/lib/l.py": "inside\n", "README.md": "outside\n"})
    before = read_tree(worktree)
    agent_runs(box, worktree, "git reset -q --hard --recurse-submodules")
    wiped = read_tree(worktree)
    way_back = cli(box, "undo", "--yes", cwd=worktree).stdout.partition("To undo: loopctl ")[2].split()
    assert read_tree(worktree) == before
    cli(box, *way_back, cwd=worktree)
    assert read_tree(worktree) == wiped


def test_a_repository_that_is_cloned_anew_gets_the_old_ones_work_and_commits(box):
    box.git("clone", "-q", make_library(box), "app")
    box.commit({"unpushed.py": "committed\n"}, cwd=box.repo / "app")
    commit = box.git("rev-parse", "HEAD", cwd=box.repo / "app")
    write_files(box.repo, {"app/l.py": "edited\n"})
    agent_runs(box, box.repo, f"rm -rf app; git clone -q {box.root}/library app")
    keep_saving(box, box.repo)
    box.git("gc", "-q", "--prune=now", cwd=box.repo / "app")
    assert f"branch rescued {commit[:10]}" in cli(box, "undo", "--yes").stderr
    assert (box.repo / "app/l.py").read_text() == "edited\n"
    assert box.git("show", f"{commit}:unpushed.py", cwd=box.repo / "app") == "committed"


def test_a_commit_that_only_a_tag_holds_survives(with_submodule, worktree):
    box, nested = with_submodule, worktree / "vendor/lib"
    box.commit({"tagged": "only here\n"}, cwd=nested)
    box.run("sh", "-c", "git tag keep; git checkout -q HEAD~", cwd=nested)
    checkpoint(box, worktree)
    destroy(box, worktree)
    cli(box, "recover", worktree)
    assert box.git("show", "keep:tagged", cwd=nested) == "only here"
