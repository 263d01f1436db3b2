"""What each released version stored must open, whole, in this one."""

import json

import pytest

from loopctl.system.versioned_json import FORMAT_VERSION
from tests.support.sandbox import read_tree
from tests.support.tools import FIXTURES


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(empty_box, request):
    empty_box.run("tar", "-xzf", FIXTURES / f"stored/version-{request.param}.tar.gz", cwd=empty_box.root)
    return empty_box


def test_records_settings_and_logs_open(stored):
    loops = {loop["id"]: (loop["state"], loop["progress"], loop["verify"]) for loop in stored.json("status")["loops"]}
    assert loops == {
        "auth": ("failed", "1/2 tasks", "test -f README.md"),
        "dark-mode": ("ended", "build, cycle 1/3", None),
        "ralph": ("ended", "iteration 3/10", None),
    }
    assert stored.loopctl("config", "idle_turns").stdout == "2\n"
    assert "Complete: Task 1 of 2: Model" in stored.loopctl("logs", "auth").stdout


def test_checkpoints_restore_and_the_loop_finishes_with_its_remembered_commands(stored):
    [draft] = [found for found in stored.json("checkpoints", "--all")["checkpoints"] if found["message"]]
    assert stored.git("show", f"{draft['id']}:model.py") == "first draft"
    stored.loopctl("recover", "auth")
    worktree = stored.repo / ".claude/worktrees/loop-auth"
    files = {name: content for name, (content, _) in read_tree(worktree).items()}
    assert (files["model.py"], files["notes é.bin"], ".env" in files) == (b"unstaged\n", b"\0\xff", False)
    assert [stored.git("show", f"{tree}:model.py", cwd=worktree) for tree in ("", "HEAD")] == ["staged", "committed"]
    (worktree / "go").touch()
    assert "Verifying: test -f README.md" in stored.loopctl("resume", "auth").stderr


def test_lost_state_and_documents_come_back(stored):
    prompt = stored.loopctl("resume", "dark-mode", "--no-launch").stdout
    assert all(text in prompt for text in ("ui-dev", "The design of dark mode", "?? dark.css", "Leave pushing"))
    assert "Make the tests pass." in stored.loopctl("resume", "ralph", "--no-launch").stdout


def test_the_installed_hooks_still_work_and_uninstall(stored):
    settings = stored.repo / ".claude/settings.local.json"
    command = json.loads(settings.read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
    (stored.repo / "new-work.txt").write_text("new")
    stored.run("sh", "-c", command, input=json.dumps({"session_id": "s", "cwd": str(stored.repo)}))
    assert "new-work.txt" in stored.git("rev-list", "--objects", "--glob=refs/loopctl/*")
    stored.loopctl("uninstall-hooks")
    assert not settings.exists()
    assert not (stored.repo / ".git/hooks/post-checkout").exists()
