import pytest

from loopctl.errors import LoopctlError
from loopctl.git.plumbing import Git
from loopctl.git.program import GitError, run_git, try_git


def test_large_input_and_output_do_not_deadlock(box):
    text = b"a line of text\n" * 200_000
    assert run_git(str(box.repo), "stripspace", input=text) == text


def test_failure_carries_what_git_said(box):
    with pytest.raises(GitError, match=r"`git cat-file` failed: .*nothing"):
        run_git(str(box.repo), "cat-file", "-p", "nothing", input=b"x" * 1_000_000)
    assert try_git(str(box.repo / "absent"), "status") is None
    assert try_git(str(box.repo), "show", "a\0b") is None


def test_a_hooks_environment_does_not_redirect_git(box, monkeypatch):
    worktree = box.add_worktree()
    monkeypatch.setenv("GIT_DIR", str(box.repo / ".git"))
    assert try_git(str(worktree), "branch", "--show-current") == "loop/work"


def test_a_git_that_hangs_is_stopped(box):
    with pytest.raises(GitError, match="no answer"):
        Git(str(box.repo / ".git")).start("-c", "alias.hang=!sleep 5", "hang").finish(seconds=0)


def test_missing_git_is_named(box, monkeypatch):
    monkeypatch.setenv("PATH", str(box.bin))
    with pytest.raises(LoopctlError, match="git is not on PATH"):
        run_git(str(box.repo), "status")


@pytest.mark.parametrize(
    ("stderr", "hint"),
    [
        ("fatal: write error: No space left on device", "Free some disk space"),
        ("fatal: index file corrupt", "run `loopctl recover`"),
        ("fatal: something else", "Mend that"),
    ],
)
def test_the_hint_fits_what_git_said(stderr, hint):
    assert hint in GitError("status", stderr).hint
