import json

import pytest

from tests.support.hooks import loopctl
from tests.support.sandbox import read_tree, write_files

INSTALL = ("install-hooks", "--agent", "claude", "--agent", "codex")
CLONE_LEDGER = "repo/.git/loopctl/hooks.json"
USER_LEDGER = "home/.local/state/loopctl/hooks.json"
each_ledger = pytest.mark.parametrize("name", [CLONE_LEDGER, USER_LEDGER])


@each_ledger
@pytest.mark.parametrize(
    "content",
    [
        "",
        '{"version": 1, "files": {',
        '{"version": 1, "files": []}',
        '{"version": 1, "files": {"a": 1}}',
        '{"version": 1, "files": {"a": {"kind": "codex", "new_folders": "one"}}}',
    ],
)
def test_a_damaged_ledger_is_an_error_and_nothing_changes(box, capsys, name, content):
    loopctl(box, *INSTALL)
    (box.root / name).write_text(content)
    before = read_tree(box.root, skip=())
    for command in (INSTALL, ("uninstall-hooks",)):
        loopctl(box, *command, expect=1)
        said = capsys.readouterr().err
        assert f"{box.root / name}: is damaged" in said
        assert "delete it and run `loopctl install-hooks`" in said
    assert read_tree(box.root, skip=()) == before


@each_ledger
def test_doctor_reports_the_damage_and_the_way_out_removes_the_hooks(box, name):
    loopctl(box, *INSTALL)
    (box.root / name).write_text("{")
    [check] = [check for check in box.json("doctor", expect=1)["checks"] if check["subject"] == "installation"]
    assert (check["ok"], check["finding"]) == (False, f"{box.root / name}: is damaged: it is not valid JSON")

    (box.root / name).unlink()
    loopctl(box, *INSTALL)
    loopctl(box, "uninstall-hooks")

    for path in (box.repo / ".claude/settings.local.json", box.home / ".codex/hooks.json"):
        assert not path.exists() or json.loads(path.read_text()) == {}
    assert not (box.repo / ".git/hooks/post-checkout").exists()


@each_ledger
def test_what_a_later_version_added_is_kept(box, name):
    loopctl(box, *INSTALL)
    ledger = json.loads((box.root / name).read_text())
    known_file = next(iter(ledger["files"]))
    ledger["later"] = [1]
    ledger["files"][known_file]["later"] = 2
    ledger["files"] |= {"other.json": {"kind": "another-agent"}, "no-kind": {"later": 3}}
    if name == CLONE_LEDGER:
        ledger["agents"].append("another-agent")
    (box.root / name).write_text(json.dumps(ledger))

    loopctl(box, *INSTALL, "--agent", "gemini")

    written = json.loads((box.root / name).read_text())
    assert written != ledger
    assert written["later"] == [1]
    assert ledger["files"].items() <= written["files"].items()
    assert set(ledger.get("agents", [])) <= set(written.get("agents", []))
    loopctl(box, "uninstall-hooks")
    assert not (box.home / ".codex").exists()


def test_a_damaged_user_ledger_holds_up_no_repository_that_has_nothing_in_it(box):
    write_files(box.home, {".local/state/loopctl/hooks.json": ""})
    loopctl(box, "install-hooks", "--agent", "claude")
    loopctl(box, "uninstall-hooks")
    assert not (box.repo / ".claude/settings.local.json").exists()
