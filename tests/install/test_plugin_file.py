"""Hooks that an agent takes as a plugin: a file that is loopctl's as a whole, until the user edits it."""

import pytest

from loopctl.agents.opencode import plugins
from tests.install.test_doctor import findings
from tests.support.hooks import loopctl
from tests.support.sandbox import Sandbox, write_files

PLUGIN = ".config/opencode/plugins/loopctl.js"


def install(box):
    loopctl(box, "install-hooks", "--agent", "opencode")
    return box.home / PLUGIN


def test_doctor_fires_its_commands_and_misses_it_when_it_is_gone(box, capsys, monkeypatch):
    plugin = install(box)
    assert "OpenCode: all 7 hook commands save a checkpoint" in box.loopctl("doctor").stdout
    monkeypatch.setenv("OPENCODE_PURE", "1")
    assert "OPENCODE_PURE is set" in findings(box, capsys)[0]
    plugin.unlink()
    assert "hooks are not installed" in findings(box, capsys)[0]


@pytest.mark.parametrize("was_installed", [False, True], ids=["the user's own", "edited"])
def test_a_file_that_is_not_as_we_wrote_it_stays(box, capsys, was_installed):
    mine = (install(box).read_text() if was_installed else "") + "// Mine.\n"
    write_files(box.home, {PLUGIN: mine})

    plugin = install(box)
    assert "is your own" in capsys.readouterr().out
    assert "move it away" in findings(box, capsys)[0]
    loopctl(box, "uninstall-hooks")

    assert plugin.read_text() == mine


def test_an_older_version_is_replaced(box, capsys, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(plugins, "hooks_plugin", lambda commands: b"// An older version.\n")
        install(box)
    assert "another version" in findings(box, capsys)[0]
    install(box)
    assert findings(box, capsys) == []


def test_it_is_known_again_after_the_ledger_was_lost(box):
    install(box)
    (box.home / ".local/state/loopctl/hooks.json").unlink()
    plugin = install(box)
    loopctl(box, "uninstall-hooks")
    assert not plugin.exists()


def test_it_goes_with_the_last_repository_that_uses_it(box, system_programs):
    other = Sandbox(box.root / "other", system_programs).init()
    install(other)
    plugin = install(box)
    loopctl(box, "uninstall-hooks")
    assert plugin.exists()
    loopctl(other, "uninstall-hooks")
    assert not plugin.exists()
