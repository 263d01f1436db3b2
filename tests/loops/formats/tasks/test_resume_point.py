import json

import pytest

from loopctl.loops.formats.tasks.json_file import JsonFile
from loopctl.loops.formats.tasks.resume_point import choose_task, position_at
from loopctl.loops.formats.tasks.session import Session
from loopctl.loops.model import ResumeChoice
from loopctl.loops.resume_positions import TaskFailure
from loopctl.system.text_files import TextFile


def position(choice, **fields):
    tasks = [{"status": "complete"}, {"status": "failed", "retries": 2}, {"status": "pending"}]
    text = json.dumps({"status": "failed", "tasks": tasks, **fields})
    session = Session(JsonFile(TextFile("a.json", text.encode())))
    return position_at(choose_task(session, "a", choice), session, "a", choice)


@pytest.mark.parametrize(
    ("choice", "number", "is_override"),
    [
        (ResumeChoice(), 2, False),
        (ResumeChoice(task_number=1), 1, True),
        (ResumeChoice(task_index=0), 1, True),
        (ResumeChoice(task_index=2), 3, True),
    ],
)
def test_which_task_is_chosen(choice, number, is_override):
    found = position(choice)
    assert (found.task_number, found.is_override) == (number, is_override)


@pytest.mark.parametrize(
    ("fields", "failure"),
    [
        ({"status": "cancelled", "finalMessage": "No disk"}, None),
        ({}, TaskFailure(2, "")),
        ({"finalMessage": "No disk"}, TaskFailure(2, "No disk")),
        ({"finalMessage": "No disk", "maxRetries": 0}, TaskFailure(2, "No disk")),
        ({"finalMessage": "No disk", "maxRetries": 2}, TaskFailure(2, "")),
        ({"finalMessage": "Retry limit reached"}, TaskFailure(2, "")),
    ],
)
def test_why_the_session_failed(fields, failure):
    assert position(ResumeChoice(), **fields).failure == failure
