"""What is read from Gemini CLI's events and exit codes."""

import json

import pytest

from loopctl.agents.failure import Failure
from loopctl.agents.gemini.events import GeminiReader

INIT = {"type": "init"}
SPEECH = {"type": "message", "role": "assistant", "content": "Done."}
SUCCESS = {"type": "result", "status": "success"}
ERROR = {"type": "result", "status": "error", "error": {"message": "fetch failed"}}


@pytest.mark.parametrize(
    ("events", "exit_code", "stderr", "failure"),
    [
        ([INIT, SPEECH, SUCCESS], 0, "", None),
        ([INIT, SUCCESS], 0, "", Failure.CONTEXT),
        ([INIT, {"type": "error", "message": "Loop detected"}, SUCCESS], 0, "", Failure.FAILED_TURN),
        ([INIT, ERROR], 1, "", Failure.SERVER),
        ([INIT, ERROR], 429 % 256, "", Failure.USAGE_LIMIT),
        ([INIT], 1, "", Failure.CRASH),
        ([], 42, "Error resuming session", Failure.LOST_CONVERSATION),
        ([], 41, "", Failure.ACCOUNT),
        ([], 55, "", Failure.REFUSED),
        ([], 1, "", Failure.REFUSED),
        ([], 137, "", Failure.CRASH),
    ],
)
def test_how_a_turn_ended(events, exit_code, stderr, failure):
    reader = GeminiReader()
    for event in events:
        reader.feed(json.dumps(event).encode())
    assert reader.finish(exit_code, stderr).failure is failure
