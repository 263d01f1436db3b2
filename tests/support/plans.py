"""Plans that are given as text, and the sample of each family."""

import json

import pytest

from loopctl.errors import BadFileError
from loopctl.loops.plans.reader import plan_in, with_ticks
from loopctl.system.text_files import TextFile
from tests.support.tools import FIXTURES

EXPECTED_READINGS = FIXTURES / "plans/families/expected.json"
SAMPLES = sorted(path for path in (FIXTURES / "plans").rglob("*.*") if path != EXPECTED_READINGS)


def file_of(content, name=None):
    """Make a file in memory: a text is Markdown, and a list or a table is JSON."""
    if isinstance(content, str):
        return TextFile(name or "p.md", content.encode())
    return TextFile(name or "p.json", json.dumps(content).encode())


def read(content, name=None):
    return plan_in(file_of(content, name))


def names(plan):
    return [task.name for task in plan.tasks]


def open_names(plan):
    return [task.name for task in plan.tasks if not task.is_complete]


def passed_over(plan):
    return [(item.text, item.why) for item in plan.passed_over]


def ticked(content, indices, name=None):
    return with_ticks(file_of(content, name), indices).decode()


def refusal(content, name=None):
    with pytest.raises(BadFileError) as raised:
        read(content, name)
    return raised.value.message
