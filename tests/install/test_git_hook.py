"""The post-checkout hook beside each real hook manager."""

import shutil
import sys

import pytest

from loopctl.install.hook_commands import manager_line
from tests.support.hooks import add_loop, count_python_starts, loopctl, write_script
from tests.support.sandbox import read_tree, write_files
from tests.support.tools import LOOPCTL, conda_tool, npm_tool

RECORD = 'echo ran >>"$HOME/theirs"'


def shell_script(box):
    write_script(box.repo / ".git/hooks/helper.sh", RECORD)
    write_script(box.repo / ".git/hooks/post-checkout", '#!/bin/sh\n. "$(dirname "$0")/helper.sh"\n')


def linked_python_dispatcher(box):
    script = f"""#!{sys.executable} -IS
import os, sys
if os.path.basename(sys.argv[0]) == "post-checkout" and len(sys.argv) == 4:
    os.system({RECORD!r})
"""
    write_script(box.repo / "tools/dispatch", script)
    (box.repo / ".git/hooks/post-checkout").symlink_to("../../tools/dispatch")


def husky(box):
    box.commit({".husky/post-checkout": f"{RECORD}\nexit 0"})
    box.run(npm_tool("husky"))
    return lambda: box.run(npm_tool("husky"))


def lefthook(box):
    box.install(next(npm_tool("lefthook").resolve().parents[2].glob("lefthook-*/bin/lefthook")))
    box.commit({"lefthook.yml": f"post-checkout:\n  commands:\n    theirs:\n      run: {RECORD}\n"})
    box.run("lefthook", "install")
    return lambda: box.run("lefthook", "install", "--force")


def pre_commit(box):
    hook = f"{{id: a, name: a, language: system, always_run: true, stages: [post-checkout], entry: sh -c '{RECORD}'}}"
    box.commit({".pre-commit-config.yaml": f"repos:\n- repo: local\n  hooks:\n  - {hook}\n"})

    def install():
        box.run(LOOPCTL.with_name("pre-commit"), "install", "-t", "post-checkout")

    install()
    return install


def git_lfs(box):
    note = f'[ "$1" != post-checkout ] || {RECORD}'
    write_script(box.bin / "git-lfs", f'#!/bin/sh\n{note}\nexec "{conda_tool("git-lfs")}" "$@"\n')
    box.run("git-lfs", "install", "--local")
    return lambda: box.run("git-lfs", "install", "--local")


def snapshot(box):
    return read_tree(box.repo, skip=("loopctl", "objects", "logs", "index", "refs", "worktrees", "lfs", "info", "HEAD"))


@pytest.mark.parametrize("owner", [shell_script, linked_python_dispatcher, husky, lefthook, pre_commit, git_lfs])
def test_both_hooks_run_once_and_uninstalling_leaves_no_trace(box_with_each_git, owner):
    box = box_with_each_git
    install_theirs_again = owner(box) or (lambda: None)
    worktree = add_loop(box)
    before = snapshot(box)

    loopctl(box, "install-hooks")
    install_theirs_again()
    loopctl(box, "install-hooks")
    shutil.rmtree(worktree)
    # With recovery off the worktree stays missing, so every run of our hook starts Python.
    write_files(box.repo, {".git/loopctl/config.toml": "auto_recover = false\n"})
    write_files(box.home, {"theirs": ""})
    starts = count_python_starts(box)
    box.git("switch", "--detach")
    assert (starts(), (box.home / "theirs").read_text()) == (1, "ran\n")

    write_files(box.repo, {".git/loopctl/config.toml": ""})
    box.git("switch", "main")
    assert (worktree / "draft.txt").read_text() == "unsaved work\n"

    loopctl(box, "uninstall-hooks")
    assert snapshot(box) == before


def test_only_a_tracked_file_shows_in_git_status_and_that_is_said(box, capsys):
    box.run(npm_tool("husky"))
    loopctl(box, "install-hooks")
    assert (box.git("status", "--short"), "git tracks" in capsys.readouterr().out) == ("", False)
    loopctl(box, "uninstall-hooks")

    box.commit({".husky/post-checkout": "echo theirs\n"})
    loopctl(box, "install-hooks")
    assert box.git("status", "--short") == " M .husky/post-checkout"
    assert "git tracks .husky/post-checkout" in capsys.readouterr().out


def test_with_only_a_current_git_no_other_tools_file_is_touched(box, monkeypatch):
    husky(box)
    box.use_current_git()
    monkeypatch.setenv("PATH", str(box.bin))
    worktree = add_loop(box)
    loopctl(box, "install-hooks")
    shutil.rmtree(worktree)

    box.git("worktree", "add", "../other")

    assert ((worktree / "draft.txt").exists(), box.git("status", "--short")) == (True, "")


def test_a_shared_hooks_folder_is_left_alone_and_the_printed_line_works(box, capsys):
    shared = box.home / "hooks"
    box.git("config", "--global", "core.hooksPath", shared)
    worktree = add_loop(box)
    loopctl(box, "install-hooks")
    assert (manager_line() in capsys.readouterr().out, shared.exists()) == (True, False)

    write_script(shared / "post-checkout", f"#!/bin/sh -e\n{manager_line()}\n")
    shutil.rmtree(worktree)
    box.git("switch", "--detach")
    assert (worktree / "draft.txt").exists()


def test_a_lefthook_file_that_cant_take_our_line_is_left_alone(box, capsys):
    lefthook(box)
    theirs = "post-checkout:\n  commands:\n    mine:\n      run: echo\n"
    write_files(box.repo, {"lefthook-local.yml": theirs})
    loopctl(box, "install-hooks")
    assert "Add a post-checkout command to lefthook-local.yml" in capsys.readouterr().out
    assert (box.repo / "lefthook-local.yml").read_text() == theirs


def test_the_earlier_hooks_failure_still_fails_the_checkout(box):
    write_script(box.repo / ".git/hooks/post-checkout", "exit 7\n")
    loopctl(box, "install-hooks")
    assert box.run("git", "switch", "--detach", expect=None).returncode != 0


def test_a_second_foreign_hook_does_not_overwrite_the_first(box):
    hook = box.repo / ".git/hooks/post-checkout"
    for text in ("echo first\n", "echo second\n"):
        write_script(hook, text)
        loopctl(box, "install-hooks")
    loopctl(box, "uninstall-hooks")
    assert hook.read_text() == "echo second\n"
    assert read_tree(box.repo / ".git/hooks.before-loopctl") == {"post-checkout.replaced-1": (b"echo first\n", True)}


def test_uninstalling_finds_our_hook_after_pre_commit_has_renamed_it(box):
    write_script(box.repo / ".git/hooks/post-checkout", "#!/bin/sh\necho first\n")
    loopctl(box, "install-hooks")
    pre_commit(box)
    assert "first" in box.run("git", "switch", "--detach").stderr
    loopctl(box, "uninstall-hooks")
    assert (box.repo / ".git/hooks/post-checkout.legacy").read_text() == "#!/bin/sh\necho first\n"


@pytest.mark.parametrize("command", ["install-hooks", "uninstall-hooks"])
def test_lines_added_to_our_hook_are_not_lost(box, command):
    loopctl(box, "install-hooks")
    hook = box.repo / ".git/hooks/post-checkout"
    hook.write_text(edited := hook.read_text() + "make tags\n")
    loopctl(box, command)
    assert [copy.read_text() for copy in (box.repo / ".git/hooks.before-loopctl").iterdir()] == [edited]
