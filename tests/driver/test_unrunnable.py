"""A verify command that can't be run stops the loop at once. One that runs and fails gets turns."""

import shutil
from pathlib import Path

import pytest

from loopctl.driver.unrunnable import obstacle_in_output
from tests.support.loops import COMMIT, ScriptedAgent, configure
from tests.support.sandbox import write_files

PROJECT = {
    "plain.sh": "true\n",
    "fails.sh": "echo 'sh: 1: thing: not found'; echo 'make: *** No rule to make target '\\''x'\\''.  Stop.'; exit 1\n",
    "calls-missing.sh": "./not-built-yet\n",
    "calls-tool.sh": "no-such-tool --all\n",
    "broken.sh": "if then\n",
    "Makefile": "check: absent.c\nlint:\n\tno-such-linter\n",
    "package.json": '{"scripts": {"unit": "no-such-runner", "red": "echo not found; exit 1"}}',
}


@pytest.fixture
def project(box):
    if npm := shutil.which("npm", path=str(Path(shutil.which("node")).resolve().parent)):
        (box.bin / "npm").symlink_to(npm)
    write_files(box.home, {".npmrc": "update-notifier=false\n"})
    box.commit(PROJECT)
    configure(box, idle_turns=2)
    return box


@pytest.mark.parametrize(
    ("verify", "cause", "is_foreseen"),
    [
        ("no-such-program --all", "no-such-program is not on PATH", True),
        ("./plain.sh", "./plain.sh is not executable", True),
        ("./missing.sh", "./missing.sh does not exist", True),
        ("sh missing.sh", "missing.sh does not exist", True),
        ("CI=1 bash missing.sh", "missing.sh does not exist", True),
        ("cd nowhere && true", "nowhere does not exist", True),
        ("npm run absent", "absent is no script", True),
        ("npm run unit", "no-such-runner is not installed", False),
        ("make other", "other is no target", False),
        ("make lint", "no-such-linter is not on PATH", False),
        ("sh plain.sh && no-such-program", "no-such-program is not on PATH", False),
        ("sh calls-tool.sh", "no-such-tool, which calls-tool.sh calls, is not on PATH", False),
        ("bash ./calls-tool.sh", "no-such-tool, which ./calls-tool.sh calls, is not on PATH", False),
        ("cd src && ./missing.sh", "./missing.sh does not exist", False),
        (". ./missing.sh && true", "./missing.sh does not exist", True),
        ("python3 missing.py", "missing.py does not exist", True),
        ("python3 -m no_such_module", "no_such_module is not installed", False),
        ("node missing.js", "missing.js does not exist", False),
        ("timeout 60 no-such-program", "no-such-program is not on PATH", False),
    ],
)
def test_the_loop_stops_after_one_turn_with_a_hint(project, verify, cause, is_foreseen):
    agent = ScriptedAgent(project)
    result = project.loopctl("start", "Do", "--name=x", agent.flag, "--verify", verify, expect=5)
    assert len(agent.turns) == 1
    assert f"can't be run: {cause}" in result.stderr
    assert "loopctl resume x --verify CMD" in result.stderr
    assert (f"can't be run yet: {cause}" in result.stderr) == is_foreseen


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (b"#!/no/such/python -u\npass\n", "/no/such/python, which ./check calls, does not exist"),
        (b"#!/bin/sh\r\ntrue\r\n", "./check has Windows line ends"),
        (b"#!/usr/bin/env sh\r\ntrue\r\n", "./check has Windows line ends"),
    ],
)
def test_a_script_whose_first_line_is_at_fault_is_not_called_missing(box, script, cause):
    (box.repo / "check").write_bytes(script)
    (box.repo / "check").chmod(0o755)
    box.git("add", "check")
    box.git("commit", "-m", "Add a check")
    agent = ScriptedAgent(box)
    result = box.loopctl("start", "Do", agent.flag, "--verify", "./check", expect=5)
    assert len(agent.turns) == 1
    assert f"can't be run yet: {cause}" in result.stderr
    assert f"can't be run: {cause}" in result.stderr


@pytest.mark.parametrize(
    "verify",
    [
        "sh fails.sh",
        "sh calls-missing.sh",
        "sh broken.sh",
        "make check",
        "npm run red",
        "no-such-program || false",
        "false; ./built-by-that",
        "sh plain.sh && ./built-by-that",
        "sh plain.sh && python3 generated.py",
        "exit 127",
        "python3 -c 'import no_such_module' 2>&1 | grep -v Traceback && false",
    ],
)
def test_a_command_that_runs_and_fails_keeps_getting_turns(project, verify):
    result = project.loopctl("start", "Do", ScriptedAgent(project).flag, "--verify", verify, expect=5)
    assert "stalled" in result.stderr
    assert "can't be run" not in result.stderr


@pytest.mark.parametrize(
    ("command", "exit_code", "line", "name"),
    [
        ("pytest", 127, "sh: line 1: pytest: command not found", "pytest"),
        ("sh a.sh", 127, "sh: a.sh: No such file or directory", "a.sh"),
        ("sh a.sh", 2, "sh: can't open 'a.sh': No such file or directory", "a.sh"),
        ("make x", 2, "make: *** No rule to make target `x'.  Stop.", "x"),
        ("source a && b", 127, "sh: 2: source: not found", "source"),
        ("yarn lint", 1, 'error Command "lint" not found.', "lint"),
        ("pnpm run lint", 1, " ERR_PNPM_NO_SCRIPT  Missing script: lint", "lint"),
        ("cargo nextest run", 101, "error: no such command: `nextest`", "nextest"),
    ],
)
def test_the_words_of_other_shells_and_tools(command, exit_code, line, name):
    assert obstacle_in_output(command, exit_code, line).name == name


def test_a_syntax_error_costs_no_turn(box):
    agent = ScriptedAgent(box)
    assert "can't be run" in box.loopctl("start", "Do", agent.flag, "--verify", "echo 'open", expect=2).stderr
    assert box.git("branch") == "* main"
    box.loopctl("start", "Do", "--no-launch")
    assert "--verify CMD" in agent.resume("--verify", "if true", expect=5).stderr
    assert agent.turns == []


@pytest.mark.parametrize(
    "turns",
    [
        ["echo true > check.sh; chmod +x check.sh; promise"],
        ["promise", "echo true > check.sh; promise", "chmod +x check.sh; promise"],
    ],
)
def test_a_task_may_create_the_script(box, turns):
    box.loopctl("start", "Write check.sh", ScriptedAgent(box, {"*": turns}).flag, "--verify", "./check.sh")


def test_a_task_that_names_the_script_gets_one_more_turn(box):
    agent = ScriptedAgent(box)
    box.loopctl("start", "Make check.sh pass", agent.flag, "--verify", "sh check.sh", expect=5)
    assert len(agent.turns) == 2


@pytest.mark.parametrize(
    ("verify", "damage"),
    [
        ("sh plain.sh", "rm plain.sh"),
        ("sh plain.sh", "echo no-such-tool > plain.sh"),
        ("make ok", "git show HEAD~:Makefile > Makefile"),
    ],
)
def test_what_the_agent_broke_it_may_mend(project, verify, damage):
    project.commit({"Makefile": "ok:\n"})
    agent = ScriptedAgent(project, {"*": [f"{damage}; promise", "git checkout .; promise"]})
    project.loopctl("start", "Do", agent.flag, "--verify", verify)


def test_the_agent_may_mend_the_line_ends_of_its_own_script(box):
    turns = [r"printf '#!/bin/sh\r\n' > check; chmod +x check; promise", "echo '#!/bin/sh' > check; promise"]
    agent = ScriptedAgent(box, {"*": turns})
    box.loopctl("start", "Do", agent.flag, "--verify", "./check")
    assert "./check has Windows line ends" in agent.turns[1]["prompt"]


def test_resume_with_another_command_goes_on_without_loss(box):
    (box.root / "plan.yaml").write_text("- {name: One, max_retries: 0}\n- Two\n")
    agent = ScriptedAgent(box, {"*": [f"echo draft > draft; {COMMIT}; echo more >> draft", "promise"]})
    box.loopctl("start", box.root / "plan.yaml", "--name=plan", agent.flag, "--verify", "sh typo.sh", expect=5)
    assert "--verify CMD" in box.loopctl("status", "plan").stdout
    write_files(box.repo, {"check.sh": "grep -q draft draft"})
    assert "Lent: check.sh" in box.loopctl("resume", "--verify", "sh check.sh").stderr
    assert agent.steps == ["task:1", "task:1", "task:2"]
    assert "typo.sh" not in agent.turns[1]["prompt"]


def test_source_is_explained():
    obstacle = obstacle_in_output("source venv/bin/activate && pytest", 127, "sh: 2: source: not found")
    assert "runs with `sh`, which needs `.`" in str(obstacle)


def test_a_lent_script_that_the_agent_only_committed_is_not_its_doing(box):
    write_files(box.repo, {"t.sh": "no-such-tool\n"})
    agent = ScriptedAgent(box, {"*": "git add -A; git commit -qm all; promise"})
    assert "which t.sh calls" in box.loopctl("start", "Do", agent.flag, "--verify", "sh t.sh", expect=5).stderr
    assert len(agent.turns) == 1


def test_an_ignored_file_gets_a_hint_that_works(box):
    box.commit({".gitignore": ".claude/\n.env\n"})
    write_files(box.repo, {".env": "KEY=1\n"})
    result = box.loopctl("start", "Do", ScriptedAgent(box).flag, "--verify", '. ./.env && test "$KEY"', expect=5)
    assert "ignores it. Name it in .worktreeinclude and resume" in result.stderr
    write_files(box.repo, {".worktreeinclude": ".env\n"})
    box.loopctl("resume")


def test_a_script_that_a_later_task_writes_gets_its_own_hint(box):
    write_files(box.repo, {"plan.md": "- [ ] Build it\n- [ ] Write check.sh\n"})
    result = box.loopctl("start", "plan.md", ScriptedAgent(box).flag, "--verify", "sh check.sh", expect=5)
    assert 'The later task "Write check.sh"' in result.stderr
    assert "its own `verify`" in result.stderr
