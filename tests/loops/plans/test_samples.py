import json
import subprocess
import sys

import pytest

from loopctl.loops.plans.reader import plan_in, read_plan
from loopctl.system.text_files import TextFile
from tests.support.plans import EXPECTED_READINGS

EXPECTED = json.loads(EXPECTED_READINGS.read_text())
FAMILIES = {
    "speckit-tasks.md": "spec-kit",
    "kiro-tasks.md": "Kiro",
    "openspec-tasks.md": "OpenSpec",
    "ralphex-plan.md": "ralphex",
    "superpowers-plan.md": "superpowers",
    "plan-mode.md": "plan mode",
    "fix_plan.md": "Ralph plan",
    "prd.json": "prd.json",
    "tasks.json": "Task Master",
    "feature_list.json": "feature list",
    "issues.jsonl": "beads",
    "PROMPT.md": "prompt",
}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_sample_reads_as_expected(name):
    tasks = read_plan(str(EXPECTED_READINGS.with_name(name))).tasks
    first, *later = [task for task in tasks if not task.is_complete]
    expected = EXPECTED[name]
    assert (len(tasks), sum(task.is_complete for task in tasks)) == (expected["tasks"], expected["done"])
    assert expected["first_open"] in first.name
    assert expected["detail"] in first.objective
    assert not any(expected["detail"] in task.objective for task in later)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_family_is_told_by_content_and_not_by_name(name):
    sample = EXPECTED_READINGS.with_name(name)
    plan = plan_in(TextFile(f"other{sample.suffix}", sample.read_bytes()))
    assert plan.family == FAMILIES[name]
    assert plan.can_tick == (plan.family not in ("plan mode", "beads", "prompt"))
    assert all(bool(task.id) == (plan.family in ("prd.json", "Task Master", "beads", "prompt")) for task in plan.tasks)


def test_no_parser_is_imported_before_a_plan_needs_it():
    code = "import sys, loopctl.loops.plans.reader, loopctl.loops.plans.argument; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "loopctl.loops.plans.markdown.blocks" in modules
    assert not {"markdown_it", "yaml"} & set(modules)
