import re

import pytest
import typer

from loopctl.cli.app import COMMANDS, COMMANDS_BY_JOB, build_app
from loopctl.cli.main import run
from loopctl.cli.wrong_guesses import _JOBS, unknown_command


@pytest.fixture
def error_of(empty_box, capsys):
    def error_of(line):
        assert run(line.split()) == 2
        printed = capsys.readouterr()
        assert not printed.out
        return printed.err

    return error_of


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("ls", "status`"),
        ("list --all", "status`"),
        ("-C . ps", "status`"),
        ("watch", "status --watch"),
        ("run plan.md --model opus", "start"),
        ("plan.md", "start"),
        ("stop auth", "cancel"),
        ("KILL", "cancel"),
        ("land", "merge"),
        ("say auth hello", "tell"),
        ("push", "pr"),
        ("help", "--help"),
        ("help start", "start --help"),
        ("help nonsense", "--help"),
        ("stauts", "status"),
        ("resum", "resume"),
        ("claen", "clean"),
        ("cancle", "cancel"),
        ("chekpoint", "checkpoint`"),
    ],
)
def test_a_wrong_guess_points_at_one_command(error_of, typed, meant):
    error = error_of(typed)
    assert f"`loopctl {meant}" in error
    assert error.count("`loopctl ") == 1


@pytest.mark.parametrize("word", ["lean", "plan", "learn", "clone", "under", "store", "reboot", "xyz"])
def test_a_far_fetched_match_is_not_offered(word):
    assert unknown_command(word, [], COMMANDS).hint == "`loopctl --help` lists the commands."


def test_no_guess_is_a_command_or_has_two_meanings():
    guesses = [guess for job in _JOBS for guess in job.guesses.split()]
    assert len({*guesses, *COMMANDS}) == len(guesses) + len(COMMANDS)


@pytest.mark.parametrize("job", _JOBS, ids=lambda job: job.command)
def test_each_guess_points_at_a_command_and_flags_that_exist(job):
    command = typer.main.get_command(build_app())
    words = job.command.split()
    if not words[0].startswith("-"):
        command = command.commands[words[0]]
    flags = {flag for parameter in command.params for flag in parameter.opts}
    assert {word for word in words if word.startswith("-")} <= flags


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("start Work --model opus", "start ... -- --model opus`"),
        ("resume --model=opus --headless", "resume ... -- --model=opus`"),
        ("--model opus resume", "resume ... -- --model opus`"),
        ("resume --allowedTools Bash(*)", "resume ... -- --allowedTools 'Bash(*)'`"),
        ("start --yolo Work", "start ... -- --yolo`"),
        ("start Work --verfy x", "--verify"),
        ("logs start --model opus", "`loopctl logs --help`"),
    ],
)
def test_an_agents_flag_points_at_the_dashes(error_of, typed, shown):
    assert shown in error_of(typed)


def test_a_script_gets_the_hint_too_and_the_word_stays_text(box):
    assert "loopctl status" in box.json("ls", expect=2)["error"]["hint"]
    assert "\x1b" not in box.loopctl("\x1b[2J", expect=2).stderr


def test_the_help_lists_each_command_under_its_job(box):
    sections = dict(re.findall(r"(?m)^(\w.*):\n((?:  .*\n)+)", box.loopctl("--help").stdout))
    listed = {job: tuple(re.findall(r"(?m)^  ([\w-]+)", sections[job])) for job in COMMANDS_BY_JOB}
    assert listed == COMMANDS_BY_JOB
    assert "Commands" not in sections
