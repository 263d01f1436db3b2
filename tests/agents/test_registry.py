"""Agents are loaded on demand, and hooks load little."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

from loopctl.agents.registry import AGENT_NAMES, agent_named, conversation_ids_in_environment, hooks_of
from tests.support.tools import PROJECT

HEAVY = {"dataclasses", "typing", "enum", "re", "json", "pathlib", "subprocess", "psutil", "loopctl.agents.base"}


def modules_loaded_by(code):
    """Leave out os and ujson, which every hook has loaded already."""
    script = f"import os, sys, ujson; before = set(sys.modules); {code}; print(*set(sys.modules) - before)"
    env = {"PYTHONPATH": ":".join([str(PROJECT / "src"), *sys.path])}
    return set(subprocess.check_output([sys.executable, "-S", "-c", script], env=env, text=True).split())


def test_the_heavy_modules_exist():
    assert all(find_spec(name) for name in HEAVY)


def test_the_names_load_no_agent():
    loaded = modules_loaded_by("from loopctl.agents.registry import AGENT_NAMES")
    assert loaded - {"__future__", "loopctl"} == {"loopctl.agents", "loopctl.agents.registry"}


@pytest.mark.parametrize("name", AGENT_NAMES)
def test_reading_a_payload_is_lean(name):
    code = f"from loopctl.agents.registry import hooks_of; hooks_of('{name}').read_payload('stop', {{}})"
    loaded = modules_loaded_by(code)
    assert {"loopctl.agents.hook_protocol", f"loopctl.agents.{name}.hooks"} <= loaded
    assert not HEAVY & loaded


def test_finding_conversations_loads_no_whole_agent():
    loaded = modules_loaded_by("import loopctl.agents.running_processes as module; module.conversations_at_work()")
    assert "loopctl.agents.base" not in loaded


@pytest.mark.parametrize("name", AGENT_NAMES)
def test_each_package_is_named_for_its_agent_and_has_both_parts(name):
    assert agent_named(name).name == name
    assert agent_named(name).hooks is hooks_of(name)


@pytest.mark.parametrize("name", ["later", "shared", "../claude", ""])
def test_a_name_that_is_not_listed_is_no_agent_but_its_hooks_are_read(name):
    with pytest.raises(KeyError):
        agent_named(name)
    assert hooks_of(name).read_payload("stop", {"session_id": "talk"}).conversation == "talk"
    assert hooks_of(name).tokens_used(__file__, 5) == (0, 5)


def test_conversation_ids_come_from_each_agents_variable(empty_box, monkeypatch):
    assert conversation_ids_in_environment() == []
    monkeypatch.setenv("CODEX_THREAD_ID", "second")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "first")
    assert conversation_ids_in_environment() == ["first", "second"]
