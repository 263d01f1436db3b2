"""Hooks that were installed before the saves ahead of prompts and commands."""

import json

import pytest

from tests.support.hooks import checkpointed, fire, loopctl
from tests.support.released_interface import RELEASED, SHIMS
from tests.support.sandbox import read_tree, write_files

RELEASE = RELEASED / "0.1.0"
SETTINGS = {"claude": "repo/.claude/settings.local.json", "gemini": "home/.gemini/settings.json"}


@pytest.fixture(params=SETTINGS)
def agent(box, request):
    """Install this agent's hooks, and leave of them what the release installed."""
    name = request.param
    box.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    loopctl(box, "install-hooks", "--agent", name)
    released = json.loads((RELEASE / "interface.json").read_text())["hook_commands"][name]
    path = box.root / SETTINGS[name]
    hooks = json.loads(path.read_text())["hooks"]
    path.write_text(json.dumps({"hooks": {event: hooks[event] for event in released}}))
    write_files(box.repo / ".git/loopctl", {shim: (RELEASE / "shims" / shim).read_bytes() for shim in SHIMS})
    return name


def test_doctor_passes_and_both_commands_say_what_installing_would_add(box, agent):
    report = box.loopctl("doctor").stdout
    assert "all 5 hook commands save a checkpoint" in report
    assert "`loopctl install-hooks` would add the saves before prompts and commands" in report
    assert "don't save before prompts and commands" in box.loopctl("status").stdout
    assert box.json("status")["older_hooks"] == [agent]


def test_installing_adds_the_new_hooks_and_changes_no_old_one(box, agent):
    path = box.root / SETTINGS[agent]
    before = json.loads(path.read_text())["hooks"]

    loopctl(box, "install-hooks")

    after = json.loads(path.read_text())["hooks"]
    assert {event: after[event] for event in before} == before
    assert box.json("status")["older_hooks"] == []
    assert [check for check in box.json("doctor")["checks"] if check["advice"]] == []
    write_files(box.repo, {"new.txt": "work\n"})
    fire(box, "command", agent=agent)
    assert checkpointed(box, "new.txt") == {"work\n"}


@pytest.mark.parametrize("upgraded", [False, True])
def test_uninstalling_removes_old_and_new(box, agent, upgraded):
    if upgraded:
        loopctl(box, "install-hooks")
    loopctl(box, "uninstall-hooks")
    assert SETTINGS[agent] not in read_tree(box.root)


def test_one_missing_hook_is_a_fault_and_no_older_install(box):
    loopctl(box, "install-hooks")
    path = box.root / SETTINGS["claude"]
    settings = json.loads(path.read_text())
    del settings["hooks"]["PreToolUse"]
    path.write_text(json.dumps(settings))
    assert "missing or altered (PreToolUse)" in box.loopctl("doctor", expect=1).stdout


@pytest.mark.parametrize("broken", [".claude/settings.local.json", ".git/loopctl/hooks.json"])
def test_status_leaves_a_broken_file_to_doctor(box, broken):
    loopctl(box, "install-hooks")
    write_files(box.repo, {broken: "{"})
    assert box.json("status")["older_hooks"] == []
