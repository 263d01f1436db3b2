import json
import shutil

import pytest

from loopctl.agents.conversation_registry import all_conversations
from loopctl.cli.main import run
from loopctl.repository import find_repository
from tests.support.hooks import checkpointed, fire, loopctl, write_script
from tests.support.sandbox import write_files

SETTINGS = ".claude/settings.local.json"


def findings(box, capsys):
    capsys.readouterr()
    exit_code = run(["-C", str(box.repo), "doctor", "--json"])
    failed = [check for check in json.loads(capsys.readouterr().out)["checks"] if not check["ok"]]
    assert exit_code == bool(failed)
    return [f"{check['subject']}: {check['finding']} => {check['remedy']}" for check in failed]


def test_a_sound_set_up_is_proved_by_use(box_with_each_git):
    box = box_with_each_git
    loopctl(box, "install-hooks")
    fire(box, "tool", payload="{}")  # The throttle must not hide the tool hook from doctor.
    write_files(box.repo, {"new.txt": "work\n"})

    report = box.loopctl("doctor").stdout

    for line in ("post-checkout: fires", "all 9 hook commands save a checkpoint", "(files: 4)", "checkpoints use"):
        assert line in report
    assert "work\n" in checkpointed(box, "new.txt")
    assert all_conversations(find_repository(str(box.repo))) == []


def test_without_hooks_it_says_to_install_them(box, capsys):
    git_hook, agent_hooks = findings(box, capsys)
    assert git_hook == "post-checkout: is not installed => Run `loopctl install-hooks`."
    assert agent_hooks.endswith(f"not installed in {SETTINGS} => Run `loopctl install-hooks --agent claude`.")


@pytest.mark.parametrize(
    ("harm", "finding"),
    [
        (lambda box: write_script(box.repo / ".git/hooks/post-checkout", "#!/bin/sh\n"), "displaced"),
        (lambda box: (box.repo / ".git/hooks/post-checkout").chmod(0o644), "doesn't fire"),
        (lambda box: box.git("clean", "-ffdx"), "hooks are not installed"),
        (lambda box: (box.repo / ".git/loopctl/agent-hook").write_text(""), "hooks saved no checkpoint: start, prompt"),
        (lambda box: fire(box, "stop", payload="{"), "claude stop: its input was not a JSON object"),
    ],
)
def test_the_named_command_mends_the_finding(box, capsys, harm, finding):
    loopctl(box, "install-hooks")
    harm(box)
    (found,) = findings(box, capsys)
    assert finding in found
    loopctl(box, *found.partition("=>")[2].split("`")[1].split()[1:])
    assert findings(box, capsys) == []


def test_it_reports_disabled_hooks_a_bad_config_and_damaged_worktrees(box, capsys):
    loopctl(box, "install-hooks")
    shutil.rmtree(box.add_worktree())
    write_files(box.home, {".claude/settings.json": '{"disableAllHooks": true}'})
    write_files(box.repo, {".git/loopctl/config.toml": "keep_days = 'many'\n"})
    report = "\n".join(findings(box, capsys))
    for expected in ("sets disableAllHooks", "config.toml:1", "`loopctl recover .claude/worktrees/loop-work`"):
        assert expected in report


def test_a_settings_file_that_its_agent_cant_read_is_reported(box, capsys):
    write_files(box.home, {".gemini/settings.json": "{}".encode("utf-8-sig")})
    loopctl(box, "install-hooks", "--agent", "gemini")
    assert "Gemini CLI can't read the encoding" in capsys.readouterr().out
    (found,) = findings(box, capsys)
    assert found.endswith("Save it as UTF-8 without a byte order mark.")


@pytest.mark.parametrize("file", ["HEAD", "index"])
def test_a_damaged_main_checkout_points_only_at_recover(box, capsys, file):
    loopctl(box, "checkpoint")
    (box.repo / ".git" / file).write_bytes(b"")
    assert {"loopctl recover" in finding for finding in findings(box, capsys)} == {True}
    assert "loopctl recover" in box.loopctl("diff", expect=1).stderr
