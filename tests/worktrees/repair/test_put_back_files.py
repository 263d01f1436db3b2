"""A half-deleted worktree is damage, however it came about."""

import pytest

from loopctl.checkpoints.save.occasion import Occasion
from loopctl.checkpoints.save.save import save
from loopctl.config import Config
from tests.support.loops import ScriptedAgent, configure, once
from tests.support.sandbox import write_files
from tests.support.uncommitted_work import checkpoint, cli, cli_json, delete, destroy, recover, repo_of, state_of

COMMIT_ALL = "git add -A; git commit -qm work --allow-empty; promise"


@pytest.fixture
def project(box):
    box.commit({f"{folder}/{folder}{number}": f"{number}\n" for folder in "abc" for number in range(30)})
    configure(box, backoff_seconds=0)
    return box


@pytest.fixture
def worktree(project):
    """It has work in each folder, and one deletion that was meant."""
    worktree = project.add_worktree()
    (worktree / "README.md").unlink()
    write_files(worktree, {"new/file": "new\n", "a/a0": "edited\n", "b/staged": "staged\n"})
    project.git("add", "b/staged", cwd=worktree)
    checkpoint(project, worktree)
    write_files(worktree, {"a/new": "new\n"})
    checkpoint(project, worktree)
    return worktree


@pytest.mark.parametrize(
    ("ending", "damage"),
    [
        ("it stops", ["half_deleted"]),
        ("the link goes too", ["unlinked"]),
        ("all goes", ["deleted", "half_deleted"]),
        ("all goes, and is pruned", ["gone", "half_deleted"]),
    ],
)
@pytest.mark.parametrize("saves_meanwhile", [True, False])
def test_a_slow_deletion(project, worktree, ending, damage, saves_meanwhile):
    before = state_of(project, worktree)
    for folder in ("new", "a"):
        delete(worktree / folder)
        if saves_meanwhile:
            checkpoint(project, worktree)
    if ending == "the link goes too":
        (worktree / ".git").unlink()
        (worktree / "c/c0").unlink()
    elif ending == "all goes":
        delete(worktree)
    elif ending == "all goes, and is pruned":
        destroy(project, worktree, branch="")

    [receipt] = cli_json(project, "recover", worktree)["worktrees"]

    assert receipt["damage"] == (damage if saves_meanwhile else damage[:1])
    assert state_of(project, worktree) == before
    assert project.git("for-each-ref", "refs/loopctl/pins") == ""


def test_what_is_left_and_what_was_written_since_are_not_touched(project, worktree):
    delete(worktree / "a")
    write_files(worktree, {"a/a1": "written since\n"})
    checkpoint(project, worktree)
    assert "tracked files are gone" in cli(project, "status").stdout
    recover(project, damage=["half_deleted"])
    assert [(worktree / name).read_text() for name in ("a/a0", "a/a1", "a/a2")] == [
        "edited\n",
        "written since\n",
        "2\n",
    ]


def test_without_a_checkpoint_the_index_has_the_files(project):
    worktree = project.add_worktree()
    before = state_of(project, worktree)
    delete(worktree / "a")
    recover(project, worktree, damage=["half_deleted"])
    assert state_of(project, worktree) == before


def test_the_timers_save_in_the_first_moment_of_a_deletion_is_not_trusted(project, worktree):
    write_files(worktree, {"c/c0": "edited just now\n"})
    before = state_of(project, worktree)
    for name in ("a/new", "a/a0", "a/a1"):
        (worktree / name).unlink()
    save(repo_of(project), Config(), str(worktree), Occasion("during turn"))
    delete(worktree)
    recover(project, worktree, damage=["deleted"])
    assert state_of(project, worktree) == before


@pytest.mark.parametrize(
    "command",
    [
        "git rm -rqf a",
        "mv a moved",
        "rm a/a1 a/a2 a/a3",
        "for f in b/*; do mv $f $f-renamed; done",
        "for f in b/*; do echo converted > $f.ts; rm $f; done",
    ],
)
def test_a_deletion_that_is_staged_a_move_and_a_few_files_are_no_damage(project, worktree, command):
    project.run("sh", "-c", command, cwd=worktree)
    checkpoint(project, worktree)
    assert "is healthy" in cli(project, "recover", worktree).stdout


def test_one_new_file_does_not_excuse_all_of_its_name(project):
    project.commit({f"app/{number}/page.tsx": str(number) for number in range(30)})
    worktree = project.add_worktree()
    delete(worktree / "app")
    write_files(worktree, {"app/new/page.tsx": "new"})
    recover(project, worktree, damage=["half_deleted"])
    assert len(list(worktree.glob("app/*/page.tsx"))) >= 30


def test_the_main_checkout_is_the_users_own_affair(project):
    checkpoint(project, project.repo)
    delete(project.repo / "a")
    checkpoint(project, project.repo)
    cli(project, "recover")
    assert not (project.repo / "a").exists()


@pytest.mark.parametrize("ending", ["promise", 'rm -rf "$PWD"'])
def test_a_loop_never_goes_on_from_one(project, ending):
    deletion = f"echo work > a/new; loopctl checkpoint; rm -rf a b; loopctl checkpoint; {ending}; exit"
    agent = ScriptedAgent(project, {"*": f"{once(project, deletion)}; {COMMIT_ALL}"})
    project.loopctl("start", "Work", "--name", "work", agent.flag)
    assert len(agent.turns) == 2
    assert project.git("diff", "--name-status", "main", "loop/work") == "A\ta/new"


def test_an_agent_that_is_told_and_deletes_the_same_files_again_has_its_way(project):
    agent = ScriptedAgent(project, {"*": "rm -rf a; promise"})
    project.loopctl("start", "Remove a", "--name", "work", agent.flag)
    assert ["`git rm`" in turn["prompt"] for turn in agent.turns] == [False, True]
    assert not (project.repo / ".claude/worktrees/loop-work/a").exists()
    assert cli_json(project, "status")["worktrees"] == []


def test_but_not_with_most_of_the_project(project):
    agent = ScriptedAgent(project, {"*": "rm -rf a b; promise"})
    configure(project, backoff_seconds=0, error_retries=2)
    project.loopctl("start", "Work", "--name", "work", agent.flag, expect=5)
    assert (project.repo / ".claude/worktrees/loop-work/a/a0").exists()
