"""What all commands have in common."""

import re

from loopctl import __version__
from loopctl.cli.app import COMMANDS
from loopctl.config import DEFAULTS
from tests.support.loops import (
    add_phases,
    add_ralph,
    phases_worktree,
)
from tests.support.reference import reference
from tests.support.tools import PROJECT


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


def test_arguments_after_the_dashes_go_to_the_agent(box):
    add_ralph(box.repo, iteration=10)
    result = box.loopctl("resume", "--agent-cmd", "printf '[%s]'", "--", "--json", "$(x) y", expect=5)
    assert "[--json][$(x) y]" in result.stderr
    assert "[--json]" in box.loopctl("resume", "--reopen", "--max-turns=1", expect=5).stderr
    assert "[--json]" not in box.loopctl("resume", "--max-turns=1", "--", expect=5).stderr
