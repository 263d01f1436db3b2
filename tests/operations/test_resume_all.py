import json

import pytest

from loopctl.driver.options import Options
from loopctl.operations.resume_all import exit_code_of, flags_for_each, outcome_of
from tests.support.loops import (
    ScriptedAgent,
    status_of,
)
from tests.support.sandbox import wait_for, write_files
from tests.support.tools import LOOPCTL


def test_an_interrupted_resume_all_still_answers_in_json(box):
    agent = ScriptedAgent(box, {"*": "hang busy"})
    for name in "ab":
        box.loopctl("start", "Do", "--name", name, "--no-launch", agent.flag)
    fleet = box.spawn(LOOPCTL, "resume", "--all", "--jobs=1", "--json")
    wait_for((agent.folder / "busy").exists)
    fleet.terminate()
    assert fleet.wait() == json.loads(fleet.log.read_text().splitlines()[-1])["error"]["exit_code"] == 143
    assert [status_of(box, name)["state"] for name in "ab"] == ["interrupted", "queued"]


def test_two_resume_alls_at_once_run_each_loop_once(box):
    agent = ScriptedAgent(box)
    for name in "abc":
        box.loopctl("start", "Do", "--name", name, "--no-launch", agent.flag)
    fleets = [box.spawn(LOOPCTL, "resume", "--all") for _ in range(2)]
    assert [fleet.wait() for fleet in fleets] == [0, 0]
    assert sorted(turn["loop"] for turn in agent.turns) == ["a", "b", "c"]


def test_cron_finds_the_programs_that_the_users_shell_found(box):
    for folder, result in (("project", "true"), ("system", "false")):
        write_files(box.root / folder, {"check": f"#!/bin/sh\n{result}\n"})
        (box.root / folder / "check").chmod(0o755)
    shell = {"PATH": f"{box.root}/project:{box.env['PATH']}"}
    box.loopctl("start", "Do", "--no-launch", "--verify", "check", ScriptedAgent(box).flag, env=shell)
    cron = ("env", "-i", f"HOME={box.home}", f"TMPDIR={box.env['TMPDIR']}", f"PATH={box.root}/system:{box.env['PATH']}")
    box.run(*cron, LOOPCTL, "-C", box.repo, "resume", "--all", cwd=box.home)


@pytest.mark.parametrize(
    ("exit_codes", "outcomes", "exit_code"),
    [
        ([], [], 0),
        ([0, 3, 4], ["done", "skipped", "skipped"], 0),
        ([0, 5, 129, 130, 143], ["done", *["unfinished"] * 4], 5),
        ([5, 1, 2, -9], ["unfinished", *["error"] * 3], 1),
    ],
)
def test_what_the_loops_exit_codes_add_up_to(exit_codes, outcomes, exit_code):
    assert [outcome_of(code) for code in exit_codes] == outcomes
    assert exit_code_of(map(outcome_of, exit_codes)) == exit_code


def test_each_loop_gets_the_flags():
    options = Options(verify="", limits={"duration": 5400.0, "cost": 0.5}, may_push=True, arguments=["-x"])
    assert flags_for_each(options) == ["--verify=", "--max-duration=5400s", "--max-cost=0.5", "--pr", "--", "-x"]
    assert flags_for_each(Options()) == []
