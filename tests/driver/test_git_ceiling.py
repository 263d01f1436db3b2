"""What runs in a loop's worktree can't reach the main checkout through git, once the worktree's `.git` is gone."""

import pytest

from tests.support.loops import add_ralph

PROMISE = "sh -c 'echo \"<promise>$LOOPCTL_PROMISE</promise>\"'"


@pytest.mark.parametrize("folder", ["plain", "with: a colon"])
def test_the_verify_command_finds_no_repository_above_its_worktree(box, folder):
    box.repo = box.repo.rename(box.root / folder)
    verify = """
        git -C src rev-parse --show-toplevel >"$HOME/before"
        mv .git "$HOME/link"; git -C src rev-parse --show-toplevel >"$HOME/after" 2>&1; mv "$HOME/link" .git
    """

    box.loopctl("start", "Work", "--name", "x", "--agent-cmd", PROMISE, "--verify", verify)

    assert (box.home / "before").read_text() == f"{box.repo}/.claude/worktrees/loop-x\n"
    assert "not a git repository" in (box.home / "after").read_text()


def test_a_loop_in_the_main_checkout_has_only_the_users_ceiling(box):
    add_ralph(box.repo)
    verify = 'printenv GIT_CEILING_DIRECTORIES >"$HOME/ceiling"'
    box.loopctl("resume", "--agent-cmd", PROMISE, "--verify", verify, env={"GIT_CEILING_DIRECTORIES": "/own"})
    assert (box.home / "ceiling").read_text() == "/own\n"
