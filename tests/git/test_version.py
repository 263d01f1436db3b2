"""The lowest git that loopctl supports does the main jobs, and an older one is refused."""

import pytest

from loopctl.git.version import LOWEST_GIT, OldGitError, require_supported_git, supported_version
from tests.support.hooks import add_loop, checkpointed, failures, fire
from tests.support.loops import COMMIT, ScriptedAgent, status_of, worktree_of
from tests.support.sandbox import read_tree, write_files
from tests.support.tools import old_git
from tests.support.uncommitted_work import cli, cli_json, delete, destroy, make_work, state_of

LOWEST = ".".join(map(str, LOWEST_GIT))
TOO_OLD = "2.30"


@pytest.fixture
def lowest(empty_box):
    empty_box.install(old_git(LOWEST))
    assert require_supported_git().startswith(LOWEST)
    return empty_box.init()


@pytest.mark.parametrize(
    ("answer", "version"),
    [
        ("git version 2.34.0\n", "2.34.0"),
        ("git version 2.39.5 (Apple Git-154)\n", "2.39.5"),
        ("git version 2.100.0.rc1", "2.100.0.rc1"),
        ("git version 3.0.0", "3.0.0"),
        ("git version unknown\n", "git version unknown"),
    ],
)
def test_versions_that_pass(answer, version):
    assert supported_version(answer) == version


@pytest.mark.parametrize("version", ["2.33.8", "2.9.5", "1.99.0"])
def test_versions_that_are_too_old(version):
    with pytest.raises(OldGitError, match=version):
        supported_version(f"git version {version}")


@pytest.mark.parametrize(
    "command", ["start Do", "resume", "checkpoint", "restore", "recover", "clean", "install-hooks"]
)
def test_an_older_git_gets_one_error_and_nothing_is_made(box, command):
    add_loop(box)
    box.install(old_git(TOO_OLD))
    before = read_tree(box.repo, skip=())
    error = cli_json(box, *command.split(), expect=1)["error"]
    assert error["kind"] == "old_git"
    assert TOO_OLD in error["message"] and LOWEST in error["message"]
    assert read_tree(box.repo, skip=()) == before


@pytest.mark.parametrize("command", ["status", "config", "uninstall-hooks", "start --help"])
def test_an_older_git_still_lets_one_look_and_leave(box, command):
    box.install(old_git(TOO_OLD))
    assert "too old" not in cli(box, *command.split()).stderr


def test_an_unattended_resume_goes_by_the_loops_own_path(box):
    agent = ScriptedAgent(box)
    box.loopctl("start", "Do", "--no-launch", agent.flag)
    box.loopctl("resume", "--all", env={"PATH": f"{old_git(TOO_OLD).parent}:{box.env['PATH']}"})
    assert status_of(box)["state"] == "done"


@pytest.mark.parametrize("lose", [lambda box, worktree: delete(worktree), destroy], ids=["deleted", "destroyed"])
def test_lowest_git_saves_and_recovers(lowest, lose):
    make_work(lowest, worktree := lowest.add_worktree())
    before = state_of(lowest, worktree)
    cli(lowest, "checkpoint", cwd=worktree)
    lose(lowest, worktree)
    cli(lowest, "recover", worktree)
    assert state_of(lowest, worktree) == before


@pytest.mark.parametrize("options", [["--cone"], ["--cone", "--sparse-index"], []])
def test_lowest_git_recovers_a_sparse_checkout_as_sparse(lowest, options):
    lowest.commit({"far/away": "x"})
    worktree = lowest.add_worktree()
    lowest.git("sparse-checkout", "init", *options, cwd=worktree)
    lowest.git("sparse-checkout", "add", "src", cwd=worktree)
    make_work(lowest, worktree)
    before = state_of(lowest, worktree)
    cli(lowest, "checkpoint", cwd=worktree)
    delete(worktree)
    cli(lowest, "recover", worktree)
    assert state_of(lowest, worktree) == before
    assert not (worktree / "far").exists()


def test_lowest_git_restores(lowest):
    make_work(lowest, lowest.repo)
    before = state_of(lowest, lowest.repo)
    saved = cli_json(lowest, "checkpoint")
    lowest.run("sh", "-c", "git reset --hard; git clean -fd")
    assert "unstaged" in cli(lowest, "diff", saved["id"]).stdout
    cli(lowest, "restore", saved["id"])
    assert state_of(lowest, lowest.repo) == before


def test_lowest_git_takes_a_loop_from_start_to_clean(lowest):
    lowest.loopctl("start", "Do", "--name", "x", "--no-launch")
    result = ScriptedAgent(lowest, {"*": f"{COMMIT}; echo left > over"}).resume()
    warnings = {line for line in result.stderr.splitlines() if line.startswith("Warning")}
    assert warnings == {"Warning: There is uncommitted work in the worktree: over"}
    cli(lowest, "clean", "--yes")
    assert not worktree_of(lowest, "x").exists()
    cli(lowest, "recover", "loop/x")
    assert (worktree_of(lowest, "x") / "over").read_text() == "left\n"


def test_lowest_git_runs_the_hooks(lowest):
    cli(lowest, "install-hooks")
    worktree = add_loop(lowest)
    write_files(worktree, {"draft.txt": "draft"})
    fire(lowest, "stop", cwd=worktree)
    assert checkpointed(lowest, "draft.txt") == {"draft"}
    delete(worktree)
    lowest.git("switch", "--detach", "HEAD")
    assert (worktree / "draft.txt").read_text() == "draft"
    assert failures(lowest) == ""
