"""Whatever refuses a commit in the user's checkout refuses it in the loop's worktree, also after a recovery."""

import pytest

from tests.support.hooks import write_script
from tests.support.loops import ScriptedAgent, worktree_of
from tests.support.sandbox import write_files
from tests.support.tools import LOOPCTL, npm_tool
from tests.support.uncommitted_work import destroy

CHECK = "test ! -e forbidden"
HOOK = f"#!/bin/sh\n{CHECK}\n"


def husky(box, mine):
    box.commit({".husky/pre-commit": CHECK}, cwd=mine)
    box.run(npm_tool("husky"), cwd=mine)


def uncommitted_husky(box, mine):
    write_files(mine, {".husky/pre-commit": CHECK})
    box.run(npm_tool("husky"), cwd=mine)


def local_lefthook(box, mine):
    box.install(next(npm_tool("lefthook").resolve().parents[2].glob("lefthook-*/bin/lefthook")))
    box.commit({"lefthook.yml": "colors: false\n", ".gitignore": ".claude/\nlefthook-local.yml\n"}, cwd=mine)
    write_files(mine, {"lefthook-local.yml": f"pre-commit:\n  commands:\n    check:\n      run: {CHECK}\n"})
    box.run("lefthook", "install", cwd=mine)


def untracked_pre_commit(box, mine):
    hook = f"{{id: a, name: a, language: system, always_run: true, pass_filenames: false, entry: {CHECK}}}"
    write_files(mine, {".pre-commit-config.yaml": f"repos:\n- repo: local\n  hooks:\n  - {hook}\n"})
    box.run(LOOPCTL.with_name("pre-commit"), "install", cwd=mine)


def ignored_folder(box, mine):
    write_script(mine / "tools/hooks/pre-commit", HOOK)
    write_files(box.repo, {".git/info/exclude": "tools/\n"})
    box.git("config", "core.hooksPath", "tools/hooks")


def folder_outside(box, mine):
    write_script(box.root / "hooks/pre-commit", HOOK)
    box.git("config", "core.hooksPath", "../hooks")


def hook_that_calls_an_untracked_script(box, mine):
    write_script(mine / "check.sh", HOOK)
    write_script(box.repo / ".git/hooks/pre-commit", "#!/bin/sh\nexec ./check.sh\n")


def setting_of_the_worktree(box, mine):
    write_script(box.root / "hooks/pre-commit", HOOK)
    box.git("config", "extensions.worktreeConfig", "true")
    box.git("config", "--worktree", "core.hooksPath", "/dev/null")
    box.git("config", "--worktree", "core.hooksPath", box.root / "hooks", cwd=mine)


def conditional_include(box, mine):
    write_script(box.root / "hooks/pre-commit", HOOK)
    write_files(box.home, {"guarded": f"[core]\nhooksPath = {box.root}/hooks\n"})
    git_dir = box.git("rev-parse", "--absolute-git-dir", cwd=mine)
    box.git("config", "--global", f"includeIf.gitdir:{git_dir}.path", box.home / "guarded")


def is_guarded(box, checkout):
    def commit():
        write_files(checkout, {"work": box.git("rev-parse", "HEAD", cwd=checkout)})
        box.git("add", "work", cwd=checkout)
        return box.run("git", "commit", "-m", "Work", cwd=checkout, expect=None).returncode

    (checkout / "forbidden").touch()
    refused = commit()
    (checkout / "forbidden").unlink()
    return refused != 0 and commit() == 0


@pytest.mark.parametrize("is_linked", [False, True])
@pytest.mark.parametrize(
    "guard",
    [
        husky,
        uncommitted_husky,
        local_lefthook,
        untracked_pre_commit,
        ignored_folder,
        folder_outside,
        hook_that_calls_an_untracked_script,
        setting_of_the_worktree,
        conditional_include,
    ],
)
def test_each_kind_of_guard(box, guard, is_linked):
    mine = box.root / "mine" if is_linked else box.repo
    if is_linked:
        box.git("worktree", "add", "-q", mine)
    guard(box, mine)
    assert is_guarded(box, mine)
    box.loopctl("start", "Do", "--name=x", "--no-launch", cwd=mine)
    worktree = worktree_of(box, "x")
    assert is_guarded(box, worktree)
    box.loopctl("checkpoint", cwd=worktree)
    destroy(box, worktree, branch="")
    box.loopctl("recover", "x")
    assert is_guarded(box, worktree)


def test_a_setting_for_loops_branches_is_not_overruled(box):
    write_files(box.home, {"loops": "[user]\nname = Agent\n"})
    box.git("config", "--global", "includeIf.onbranch:loop/**.path", box.home / "loops")
    config = (box.repo / ".git/config").read_text()
    box.loopctl("start", "Do", "--name=x", "--no-launch")
    assert box.git("config", "user.name", cwd=worktree_of(box, "x")) == "Agent"
    assert (box.repo / ".git/config").read_text() == config


def test_a_path_into_the_git_folder(box):
    write_script(box.repo / ".git/hooks/pre-commit", HOOK)
    box.git("config", "core.hooksPath", ".git/hooks")
    box.loopctl("start", "Do", "--name=x", "--no-launch")
    assert is_guarded(box, worktree_of(box, "x"))
    assert box.git("config", "core.hooksPath") == ".git/hooks"


def test_hooks_that_the_agent_cleaned_away_are_back_for_the_next_turn(box):
    husky(box, box.repo)
    agent = ScriptedAgent(box, {"*": ["git clean -qfdx", "promise"]})
    box.loopctl("start", "Do", "--name=x", agent.flag)
    assert is_guarded(box, worktree_of(box, "x"))


def test_edits_to_pre_commits_settings_stay_behind_since_they_would_refuse_every_commit(box):
    untracked_pre_commit(box, box.repo)
    box.git("add", "-A")
    box.git("commit", "-qm", "Guard")
    with (box.repo / ".pre-commit-config.yaml").open("a") as file:
        file.write("# edited\n")
    box.loopctl("start", "Do", "--name=x", "--no-launch")
    assert is_guarded(box, worktree_of(box, "x"))


@pytest.mark.parametrize("is_tracked", [False, True])
def test_loopctls_own_hook_under_husky_is_not_committed_and_stays_quiet(box_with_each_git, is_tracked):
    box = box_with_each_git
    if is_tracked:
        box.commit({".husky/post-checkout": "true\n"})
    husky(box, box.repo)
    box.loopctl("install-hooks")
    box.loopctl("start", "Do", "--name=x", "--no-launch")
    worktree = worktree_of(box, "x")
    assert box.git("status", "--porcelain", cwd=worktree) == ""
    assert box.run("git", "checkout", "-q", "--detach", cwd=worktree).stderr == ""


def test_settings_that_a_bare_repository_cannot_take_are_named(box):
    box.git("clone", "-q", "--bare", box.repo, bare := box.root / "bare.git")
    box.git("worktree", "add", "-q", mine := box.root / "mine", "main", cwd=bare)
    conditional_include(box, mine)
    assert "your checkout only: core.hookspath" in box.loopctl("start", "Do", "--no-launch", cwd=mine).stderr
    assert box.git("rev-parse", "--is-bare-repository", cwd=mine) == "false"
