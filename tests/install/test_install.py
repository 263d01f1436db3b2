import errno
import itertools
import json
import os
import shutil

import pytest

from loopctl.agents.registry import AGENT_NAMES
from loopctl.cli.main import run
from tests.support.hooks import add_loop, checkpointed, loopctl, write_script
from tests.support.sandbox import Sandbox, read_tree, write_files

ALL_AGENTS = tuple(f"--agent={name}" for name in AGENT_NAMES)
SETTINGS = ".claude/settings.local.json"
COMMAND = ".claude/commands/loopctl-resume.md"
THEIRS = '{\r\n\t"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say \\u00e9"}]}]}\r\n}'


def users_files(box):
    """All but loopctl's own folders; with the other folders' names, to see one that is left behind."""
    folders = {path for path in box.root.rglob("*") if path.is_dir() and not {"loopctl", ".local"} & {*path.parts}}
    files = read_tree(box.root, skip=("loopctl",))
    return {name: file for name, file in files.items() if not name.startswith("repo/.git/info/.")}, folders


def add_foreign_files(box):
    write_files(box.repo, {SETTINGS: THEIRS.encode("utf-16")})
    write_files(box.home, {".gemini/settings.json": '{ // mine\n  "ui": {} /* too */\n}\n', "dotfiles/hooks.json": ""})
    (box.home / ".codex").mkdir()
    (box.home / ".codex/hooks.json").symlink_to("../dotfiles/hooks.json")
    write_script(box.repo / ".git/hooks/post-checkout", "#!/bin/sh\necho theirs\n")


@pytest.mark.parametrize("foreign", [False, True])
def test_install_install_uninstall_is_byte_identical(box, capsys, foreign):
    box.commit({".gitignore": ""})
    if foreign:
        add_foreign_files(box)
    before, status = users_files(box), box.git("status", "--short", "-uall")

    loopctl(box, "install-hooks", *ALL_AGENTS)
    assert "Codex skips hooks that you haven't approved" in capsys.readouterr().out
    assert box.git("--no-optional-locks", "status", "--short", "-uall") == status
    installed = read_tree(box.root)
    assert json.loads((box.home / ".codex/hooks.json").read_text())["hooks"]["Stop"]

    loopctl(box, "install-hooks", *ALL_AGENTS)
    assert "installed already" in capsys.readouterr().out
    assert read_tree(box.root) == installed

    loopctl(box, "uninstall-hooks")
    assert users_files(box) == before


def test_a_dry_run_writes_nothing_and_names_what_the_real_run_does(box):
    add_loop(box)
    for command in (("install-hooks", *ALL_AGENTS), ("uninstall-hooks",)):
        before = read_tree(box.root, skip=())
        planned = box.json(*command, "--dry-run")
        assert read_tree(box.root, skip=()) == before
        assert planned["changes"] == box.json(*command)["changes"] != []


def test_it_takes_the_agents_on_path_or_else_claude(box, capsys):
    loopctl(box, "install-hooks", "--dry-run", "--json")
    assert json.loads(capsys.readouterr().out)["agents"] == ["claude"]
    write_script(box.bin / "gemini", "exit 1\n")
    loopctl(box, "install-hooks", "--dry-run", "--json")
    assert json.loads(capsys.readouterr().out)["agents"] == ["gemini"]
    loopctl(box, "install-hooks", "--agent", "clod", expect=2)


def test_from_a_linked_worktree_it_installs_in_the_main_checkout_and_protects_loops(box):
    worktree = add_loop(box)
    box.loopctl("install-hooks", cwd=worktree / "src")
    assert ((box.repo / SETTINGS).exists(), (worktree / SETTINGS).exists()) == (True, False)
    assert checkpointed(box, "draft.txt") == {"unsaved work\n"}


def test_a_settings_file_that_doesnt_parse_stops_everything(box, capsys):
    write_files(box.home, {".gemini/settings.json": '{\n  "a": 1\n  "b": 2\n}'})
    before = read_tree(box.root, skip=())
    loopctl(box, "install-hooks", *ALL_AGENTS, expect=1)
    assert ".gemini/settings.json:3: is not valid JSON" in capsys.readouterr().err
    assert read_tree(box.root, skip=()) == before


def test_later_edits_and_a_move_dont_trouble_uninstalling(box):
    loopctl(box, "install-hooks")
    settings = json.loads((box.repo / SETTINGS).read_text()) | {"permissions": {"allow": ["Bash(ls)"]}}
    write_files(box.repo, {SETTINGS: json.dumps(settings, indent=2), COMMAND: "my own words"})
    box.repo = box.repo.rename(box.root / "moved")

    loopctl(box, "install-hooks")
    loopctl(box, "uninstall-hooks")

    assert (box.repo / SETTINGS).read_text() == json.dumps({"permissions": {"allow": ["Bash(ls)"]}}, indent=2)
    assert (box.repo / COMMAND).read_text() == "my own words"


def test_hooks_in_the_home_folder_go_with_the_last_repository(box, system_programs, capsys):
    other = Sandbox(box.root / "other", system_programs).init()
    shared = box.home / ".codex/hooks.json"
    for each in (box, other):
        loopctl(each, "install-hooks", "--agent", "codex")
    other.repo = other.repo.rename(other.root / "moved")

    loopctl(box, "uninstall-hooks")
    assert (shared.exists(), "uninstall-hooks --shared" in capsys.readouterr().out) == (True, True)
    loopctl(other, "uninstall-hooks")
    assert not shared.parent.exists()

    loopctl(other, "install-hooks", "--agent", "codex")
    loopctl(box, "uninstall-hooks", "--shared")
    assert not shared.parent.exists()


def test_uninstalling_in_a_copy_leaves_the_original_its_hooks(box):
    loopctl(box, "install-hooks", "--agent", "codex")
    box.repo = shutil.copytree(box.repo, box.root / "copy")
    loopctl(box, "install-hooks")
    loopctl(box, "uninstall-hooks")
    assert (box.home / ".codex/hooks.json").exists()


class Killed(BaseException):
    pass


def fail_from(monkeypatch, first, error):
    """Make every change to the disk fail, from the given one on. Returns the list of those attempted."""
    attempts = []

    def failing(real):
        def call(*arguments, **options):
            attempts.append(arguments)
            if len(attempts) > first:
                raise error
            return real(*arguments, **options)

        return call

    for name in ("replace", "rename", "symlink", "rmdir", *(["unlink"] if isinstance(error, Killed) else [])):
        monkeypatch.setattr(os, name, failing(getattr(os, name)))
    return attempts


@pytest.mark.parametrize("command", ["install-hooks", "uninstall-hooks"])
@pytest.mark.parametrize("error", [Killed(), OSError(errno.ENOSPC, "No space left on device")], ids=["kill", "full"])
def test_a_run_cut_short_at_any_write_converges(box, monkeypatch, command, error):
    for sample in (box.repo / ".git/hooks").glob("*.sample"):
        sample.unlink()
    write_script(box.repo / ".git/hooks/post-checkout", "#!/bin/sh\necho theirs\n")
    write_files(box.home, {".gemini/settings.json": '{"hooks": { }}'})
    install = ("install-hooks", "--agent", "claude", "--agent", "gemini")
    before = users_files(box)
    loopctl(box, *install)
    installed = users_files(box)

    for first in itertools.count():
        loopctl(box, *(["uninstall-hooks"] if command == "install-hooks" else install))
        with monkeypatch.context() as patch:
            attempts = fail_from(patch, first, error)
            try:
                run(["-C", str(box.repo), *(install if command == "install-hooks" else [command])])
            except Killed:
                pass
        if len(attempts) <= first:
            break
        assert box.run(box.repo / ".git/hooks/post-checkout").stdout == "theirs\n"
        if command == "install-hooks":
            loopctl(box, *install)
            assert users_files(box) == installed, attempts[first]
        loopctl(box, "uninstall-hooks")
        assert users_files(box) == before, attempts[first]
    assert first > 5
