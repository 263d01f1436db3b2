"""What all commands have in common, and the small ones."""

import json
import re
import shutil

import pexpect
import pytest

from loopctl import __version__
from loopctl.cli.app import COMMANDS
from loopctl.config import DEFAULTS
from tests.support.loops import ScriptedAgent, add_phases, add_ralph, add_session, phases_worktree
from tests.support.reference import reference
from tests.support.sandbox import write_files
from tests.support.tools import LOOPCTL, PROJECT

NASTY = "[bold]x[/] $(touch ran) `touch ran` \"q\" 'r' \x1b[2J\x07\nstatus: done"


def on_terminal(box, *arguments, columns=80, env=None):
    env = box.env | {"TERM": "xterm"} | (env or {})
    options = {"cwd": box.repo, "env": env, "dimensions": (50, columns), "encoding": "utf-8", "timeout": 90}
    return pexpect.spawn(str(LOOPCTL), list(arguments), **options)


def test_version_and_usage_errors(box):
    assert box.loopctl("--version").stdout == f"loopctl {__version__}\n"
    assert all(command in box.loopctl(expect=2).stderr for command in COMMANDS[:2])
    assert box.json("status", "--nope", expect=2)["error"]["kind"] == "usage"
    assert "not a number" in box.loopctl("start", "Do", "--max-cost=nan", expect=2).stderr


def test_the_reference_and_the_settings_page_are_current():
    assert (PROJECT / "docs/commands.md").read_text() == reference(), "run `make reference`"
    assert re.findall(r"(?m)^\| `(\w+)` ", (PROJECT / "docs/configuration.md").read_text()) == list(DEFAULTS)


def test_no_repository_no_loop_and_dash_c(box):
    assert "not in a git repository" in box.loopctl("resume", cwd=box.home, expect=1).stderr
    assert "No loop session found" in box.loopctl("-C", box.repo, "resume", cwd=box.home, expect=1).stderr
    assert "Can't enter" in box.loopctl("-C", "absent", "status", expect=1).stderr


def test_resume_works_from_a_shell_that_stands_in_the_deleted_worktree(box):
    add_phases(box)
    add_ralph(box.repo)
    box.run("sh", "-c", 'rm -rf "$PWD"; loopctl resume --no-launch', cwd=phases_worktree(box))
    assert (phases_worktree(box) / "README.md").exists()


def test_with_several_loops_a_script_gets_the_list_and_a_terminal_a_picker(box):
    add_session(box, "alpha")
    add_session(box, "finished", status="completed")
    add_phases(box)
    listing = box.loopctl("resume", "--dry-run", expect=2).stderr
    assert ("alpha" in listing, "dark-mode" in listing, "finished" in listing) == (True, True, False)
    assert box.json("resume", "--dry-run", cwd=phases_worktree(box))["id"] == "dark-mode"
    picker = on_terminal(box, "resume", "--dry-run")
    picker.expect("Which loop")
    picker.sendline("2")
    assert "Session:      dark-mode" in picker.read()


def test_a_terminal_is_asked_to_reopen_and_to_approve(box):
    path = add_phases(box, status="cancelled", current_phase="specify")
    terminal = on_terminal(box, "resume", ScriptedAgent(box).flag)
    for question in ("Reopen it", "Approve the spec"):
        terminal.expect(question)
        terminal.sendline("y")
    assert "is done" in terminal.read()
    assert path.read_text().startswith("status: done")


def test_arguments_after_the_dashes_go_to_the_agent(box):
    add_ralph(box.repo, iteration=10)
    result = box.loopctl("resume", "--agent-cmd", "printf '[%s]'", "--", "--json", "$(x) y", expect=5)
    assert "[--json][$(x) y]" in result.stderr
    assert "[--json]" in box.loopctl("resume", "--reopen", "--max-turns=1", expect=5).stderr
    assert "[--json]" not in box.loopctl("resume", "--max-turns=1", "--", expect=5).stderr


def test_completion_offers_loop_ids(box):
    add_phases(box)
    env = {"_LOOPCTL_COMPLETE": "complete_bash", "COMP_WORDS": "loopctl resume da", "COMP_CWORD": "2"}
    assert box.loopctl(env=env).stdout == "dark-mode\n"


def test_set_types_values_and_refuses_what_would_break_the_file(box):
    path = add_session(box)
    box.loopctl("set", "tasks.2.maxRetries=7", "harnessName=12", "a.b=x=y")
    session = json.loads(before := path.read_text())
    assert (session["tasks"][2]["maxRetries"], session["harnessName"], session["a"]) == (7, "12", {"b": "x=y"})
    for assignment, exit_code in (("tasks=3", 1), ("tasks.9.status=x", 2), ("status", 2), ("currentTaskIndex=x", 1)):
        box.loopctl("set", "note=1", assignment, expect=exit_code)
    box.loopctl("set", "note=1", "--dry-run")
    assert path.read_text() == before


def test_config_keeps_comments_and_line_ends_and_the_clone_wins(box):
    path = box.home / ".config/loopctl/config.toml"
    write_files(path.parent, {path.name: b'\xef\xbb\xbf# Mine\r\nagent = "codex"  # best\r\nidle_turns = "9"\r\n'})
    box.loopctl("config", "--global", "agent", "gemini")
    assert path.read_bytes() == b'\xef\xbb\xbf# Mine\r\nagent = "gemini"  # best\r\nidle_turns = "9"\r\n'
    box.loopctl("config", "agent", "claude")
    box.loopctl("config", "claude_args", '["--model", "a b"]')
    settings = box.json("config")["settings"]
    assert (settings["agent"], settings["idle_turns"], settings["claude_args"]) == ("claude", 9, ["--model", "a b"])
    box.loopctl("config", "--unset", "agent")
    assert box.loopctl("config", "agent").stdout == "gemini\n"
    box.loopctl("config", "idle_turns", "many", expect=2)
    path.write_text("\nidle_turn = 1\n")
    assert "config.toml:2: `idle_turn` is not a setting" in box.loopctl("status", expect=1).stderr


def test_a_newer_record_is_refused(box):
    add_session(box)
    box.loopctl("cancel")
    next((box.repo / ".git/loopctl/loops").glob("*/record.json")).write_text('{"version": 99}')
    assert "Upgrade loopctl" in box.loopctl("resume", "--no-launch", expect=1).stderr


def test_text_stays_text(box):
    (box.root / "reply").write_text(f"{NASTY} <blocked>{NASTY}</blocked>")
    state = add_phases(box)
    agent = ScriptedAgent(box, {"*": f"cat {box.root}/reply"})
    results = [agent.resume(expect=5), box.loopctl("start", NASTY, "--name", "a$(b);'c", agent.flag, expect=5)]
    results += [box.loopctl(*words) for words in (["status"], ["status", "a$"], ["logs", "a$"])]
    results += [box.loopctl("set", "--loop", "dark", f"pr_url={NASTY}", expect=2)]
    assert not [result for result in results if re.search("[\x1b\x07]", result.stdout + result.stderr)]
    assert len(results[2].stdout.splitlines()) == 3
    assert "[bold]x[/] $(touch ran)" in results[2].stdout
    assert NASTY in agent.turns[1]["prompt"]
    assert "status: done" not in state.read_text()
    agent.script({})
    box.run("sh", "-c", box.json("status", "a$")["loops"][0]["next"])
    assert not list(box.root.rglob("ran"))


@pytest.mark.parametrize(("columns", "colour"), [(80, True), (160, False)])
def test_the_table_fits_the_terminal(box, columns, colour):
    add_session(box, status="blocked", finalMessage="The staging database refuses the password in the secrets file")
    add_phases(box)
    add_ralph(box.repo)
    shutil.rmtree(phases_worktree(box))
    screen = on_terminal(box, "status", columns=columns, env={} if colour else {"NO_COLOR": "1"}).read()
    lines = re.sub("\x1b\\[\\d+m", "", screen).splitlines()
    assert ("\x1b" in screen) == colour
    assert max(map(len, lines)) <= columns
    assert ("NEXT" in lines[0]) == (columns == 160)
    assert all(text in screen for text in ("needs you", "loopctl resume ralph", "is damaged", "loopctl recover"))


def test_a_yes_typed_during_a_turn_approves_nothing(box):
    add_phases(box, "fresh.yaml", documents={})
    agent = ScriptedAgent(box, {"challenge": "await go; echo Answers; promise"})
    terminal = on_terminal(box, "resume", agent.flag)
    terminal.expect("Challenge the idea\r\n.*Challenge the idea")
    terminal.sendline("y")
    agent.signal("go")
    terminal.expect("Approve the spec")
    terminal.sendline("n")
    assert "--approve" in terminal.read()
    assert agent.steps == ["challenge", "specify"]


def test_output_that_the_locale_cannot_spell_is_escaped(box):
    add_phases(box)
    assert "\\u2500" in box.loopctl("resume", "--dry-run", env={"PYTHONIOENCODING": "latin-1"}).stdout
