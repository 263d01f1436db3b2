"""Loading the settings."""

import json
import re

import pytest

from loopctl.agents.registry import AGENT_NAMES
from loopctl.config import DEFAULTS, Config, convert, defaults_with_agents, load_config
from loopctl.repository import find_repository
from tests.support.sandbox import write_files
from tests.support.tools import PROJECT


def write_settings(box, text):
    write_files(box.home, {".config/loopctl/config.toml": text})


@pytest.mark.parametrize(
    ("key", "value", "converted"),
    [
        ("auto_recover", False, False),
        ("auto_recover", " On ", True),
        ("idle_turns", "9", 9),
        ("idle_turns", 0, 0),
        ("backoff_seconds", 2, 2.0),
        ("setup", "", ""),
        ("always_save", ["a"], ("a",)),
    ],
)
def test_a_value_takes_the_type_of_its_default(key, value, converted):
    assert repr(convert(key, value, DEFAULTS)) == repr(converted)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("auto_recover", 1, "must be true or false, not 1"),
        ("idle_turns", 1.5, "must be a whole number, 0 or more"),
        ("idle_turns", True, "must be a whole number, 0 or more"),
        ("backoff_seconds", -1, "must be a number, 0 or more"),
        ("backoff_seconds", "nan", "must be a number, 0 or more"),
        ("setup", 3, "must be a string"),
        ("always_save", ["a", 1], "must be a list of strings"),
        ("problems", [], "is not a setting"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(key, value, message):
    with pytest.raises(ValueError, match=message):
        convert(key, value, DEFAULTS)


def test_each_agent_has_arguments_and_no_other_name_does(empty_box):
    write_settings(empty_box, 'one_args = ["-1"]\ntwo_args = ["-2"]\n')
    config = load_config(None, ("one",))
    assert (config.agent_arguments("one"), config.agent_arguments("two")) == (("-1",), ())
    assert [(problem.line, problem.problem) for problem in config.problems] == [(2, "`two_args` is not a setting")]


def test_loading_changes_no_default(empty_box):
    write_settings(empty_box, "idle_turns = 9\n")
    assert (load_config(None, ()).idle_turns, Config().idle_turns) == (9, 5)


@pytest.mark.parametrize(
    "entry", ["7", "[]", json.dumps([b"idle_turns = 9\n".hex(), 7]), '["older text", {"idle_turns": 1}]']
)
def test_an_odd_or_stale_cache_is_passed_over(empty_box, entry):
    write_settings(empty_box, "idle_turns = 9\n")
    cache = empty_box.root / "cache.json"
    cache.write_text(f'{{"version": 1, "{empty_box.home}/.config/loopctl/config.toml": {entry}}}')
    for _ in ("parsed", "from the cache"):
        assert load_config(None, (), cache=str(cache)).idle_turns == 9


def test_the_settings_page_lists_every_key_in_order():
    first_cells = re.findall(r"(?m)^\| (`[^|]+)", (PROJECT / "docs/configuration.md").read_text())
    assert re.findall(r"`(\w+)`", " ".join(first_cells)) == list(defaults_with_agents(AGENT_NAMES))


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('agent = "cluade"', "`agent` must be one of claude, codex, gemini"),
        ('"agent" = 3', "`agent` must be one of"),
        ('fallback = ["codex", "cursor"]', "`fallback` must be one of"),
        ("fallback = true", "`fallback` must be a list of agents"),
    ],
)
def test_a_bad_agent_is_refused_with_its_file_and_line(box, line, problem):
    write_files(box.home, {".config/loopctl/config.toml": f"# Mine\n{line}\n"})
    error = box.json("start", "Work", expect=1)["error"]
    assert (error["file"], error["line"]) == (str(box.home / ".config/loopctl/config.toml"), 2)
    assert problem in error["message"]


@pytest.mark.parametrize("typed", ["codex,gemini", "codex, gemini", "codex gemini codex", '["codex", "gemini"]'])
def test_fallbacks_are_read_however_they_are_separated(box, typed):
    box.loopctl("config", "fallback", typed)
    assert load_config(find_repository(str(box.repo)), AGENT_NAMES).fallback == ("codex", "gemini")
