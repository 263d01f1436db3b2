import pytest

from loopctl.loops.task_titles import without_own_number


@pytest.mark.parametrize("name", ["Parse", "Task 1: Parse", "TASK #01 - Parse", "Task 1. Parse", "Task 1 — Parse"])
def test_a_tasks_own_number_is_dropped(name):
    assert without_own_number(name, 1) == "Parse"


@pytest.mark.parametrize("name", ["Task 2: Parse", "Task 11: Parse", "Task 1.2: Parse", "Task 1:", "Task 1 is slow"])
def test_any_other_beginning_stays(name):
    assert without_own_number(name, 1) == name
