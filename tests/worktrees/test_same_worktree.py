"""A worktree is told from a later one at its path, whatever happens to the times of its files."""

import os

import pytest

from loopctl.git.admin_files import birth_of, git_dir_of, mark_birth
from loopctl.worktrees.same_worktree import ensure_identity, is_same_worktree
from tests.support.hooks import add_loop
from tests.support.loops import ScriptedAgent, add_ralph
from tests.support.sandbox import write_files
from tests.support.uncommitted_work import checkpoint, cli, cli_json, delete, destroy, every_file, recover, repo_of

TOUCH_EVERYTHING = 'find "$(git rev-parse --git-common-dir)/.." -type f -exec touch {} +'
EDIT_EVERYTHING = "find . -type f -exec sed -i.old s/old_name/new_name/ {} + && find . -name '*.old' -delete"


def shell(box, command, cwd):
    box.run("sh", "-c", command, cwd=cwd)


def pinned(box, worktree):
    return [found["id"] for found in cli_json(box, "checkpoints", cwd=worktree)["checkpoints"] if found["pinned"]]


@pytest.mark.parametrize(
    "command",
    [
        TOUCH_EVERYTHING,
        EDIT_EVERYTHING,
        "find . -type f -exec chmod 644 {} +",
        'chmod -R g+w . "$(git rev-parse --git-dir)"',
        "git worktree repair",
        "cp .git copy && cat copy >.git",
    ],
)
def test_the_identity_outlasts(box, command):
    repo, worktree = repo_of(box), box.add_worktree()
    identity = ensure_identity(str(worktree))
    shell(box, command, worktree)
    untouched = every_file(box)
    assert is_same_worktree(repo, str(worktree), identity)
    assert ensure_identity(str(worktree)) == identity
    assert every_file(box) == untouched


@pytest.mark.parametrize("command", [": >.git", 'rm -r "$(git rev-parse --git-dir)"'])
def test_a_folder_whose_link_is_being_rewritten_or_was_pruned_is_still_the_same(box, command):
    repo, worktree = repo_of(box), box.add_worktree()
    identity = ensure_identity(str(worktree))
    shell(box, command, worktree)
    assert is_same_worktree(repo, str(worktree), identity)


@pytest.mark.parametrize(
    "command",
    [
        "loopctl recover",
        "mkdir {path} && loopctl recover",
        "git worktree prune && loopctl recover",
        "loopctl install-hooks && git switch -qc other",
        "git worktree add -f {path} loop/work",
        "mkdir {path} && git worktree repair && git -C {path} checkout -- .",
        "git worktree prune && git worktree add {path} loop/work",
    ],
)
def test_a_folder_that_was_made_anew_is_another_worktree(box, command):
    repo, worktree = repo_of(box), add_loop(box)
    identity = ensure_identity(str(worktree))
    delete(worktree)
    assert ensure_identity(str(worktree)) == ""
    assert not is_same_worktree(repo, str(worktree), identity)
    shell(box, command.format(path=worktree), box.repo)
    assert not is_same_worktree(repo, str(worktree), identity)
    assert ensure_identity(str(worktree)) not in ("", identity)


def test_identities_that_earlier_versions_stored(box):
    repo, worktree = repo_of(box), box.add_worktree()
    stored = str((worktree / ".git").stat().st_mtime_ns)
    ensure_identity(str(worktree))
    for path, matching in ((worktree, [stored]), (box.repo, ["main"])):
        candidates = (stored, "1", "main", "new", "")
        assert [identity for identity in candidates if is_same_worktree(repo, str(path), identity)] == matching


@pytest.mark.parametrize("command", [TOUCH_EVERYTHING, EDIT_EVERYTHING])
def test_an_agent_that_touches_every_file_keeps_its_turn_and_its_set_up(box, command):
    (box.root / "plan.yaml").write_text(f"setup: echo >> {box.root}/set-up\ntasks: [One, Two]")
    agent = ScriptedAgent(box, {"*": f"echo more >> work; {command}; sleep 0.5; promise"})
    box.loopctl("start", box.root / "plan.yaml", agent.flag)
    assert agent.steps == ["task:1", "task:2"]
    assert (box.root / "set-up").read_text() == "\n"
    assert pinned(box, box.repo / ".claude/worktrees/loop-plan") == []


def test_a_birth_that_an_earlier_version_stored_stays_valid(box):
    admin = git_dir_of(repo_of(box), str(box.add_worktree()))
    stored = f"loop-work@{os.stat(f'{admin}/commondir').st_mtime_ns}"
    assert birth_of(admin) == mark_birth(admin) == stored
    os.utime(f"{admin}/commondir", (1, 1))
    assert birth_of(admin) == mark_birth(admin) == stored


def test_touching_every_file_of_a_worktree_that_the_user_made_for_a_loop_pins_nothing(box):
    worktree = box.add_worktree()
    add_ralph(worktree)
    box.loopctl("resume", "--no-launch")
    write_files(worktree, {"work": "x"})
    cli(box, "checkpoint", cwd=worktree)
    shell(box, TOUCH_EVERYTHING, worktree)
    assert pinned(box, worktree) == []
    write_files(worktree, {"work": "y"})
    cli(box, "checkpoint", cwd=worktree)
    assert pinned(box, worktree) == []


def test_touching_every_file_loses_no_work_but_a_new_worktree_does(box):
    worktree = box.add_worktree()
    write_files(worktree, {"work": "x"})
    saved = checkpoint(box, worktree)
    destroy(box, worktree, branch=None)
    recover(box, damage=["gone"])

    shell(box, TOUCH_EVERYTHING, worktree)
    assert pinned(box, worktree) == []
    assert "No worktree is damaged" in cli(box, "recover", cwd=worktree).stdout

    delete(worktree)
    box.git("worktree", "add", "-qf", worktree, "loop/work")
    assert pinned(box, worktree) == [saved.id]
