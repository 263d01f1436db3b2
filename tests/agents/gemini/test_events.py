"""What is read from Gemini CLI's events and exit codes."""

import json

import pytest

from loopctl.agents.failure import Failure
from loopctl.agents.gemini.events import GeminiReader

INIT = {"type": "init"}
SPEECH = {"type": "message", "role": "assistant", "content": "Done."}
SUCCESS = {"type": "result", "status": "success"}
ERROR = {"type": "result", "status": "error", "error": {"message": "fetch failed"}}
REPORT = """\
Attempt 1 failed: No capacity available for this model. Please retry in 2s.
Error when talking to Gemini API Full report available at: a.json TerminalQuotaError: You are over your spending cap.
    at classifyGoogleError (chunk.js:1:1) {
  status: 429
}
"""


@pytest.mark.parametrize(
    ("events", "exit_code", "stderr", "failure"),
    [
        ([INIT, SPEECH, SUCCESS], 0, "", None),
        ([INIT, SUCCESS], 0, "", Failure.CONTEXT),
        ([INIT, {"type": "error", "message": "Loop detected"}, SUCCESS], 0, "", Failure.FAILED_TURN),
        ([INIT, ERROR], 1, "", Failure.SERVER),
        ([INIT, ERROR], 429 % 256, "", Failure.BUSY),
        ([INIT, SPEECH, SUCCESS], -9, "", None),
        ([INIT, {**ERROR, "error": {"type": "FatalCancellationError"}}], 130, "", Failure.CRASH),
        ([INIT, {**ERROR, "error": {"type": "FatalAuthenticationError"}}], -9, "", Failure.ACCOUNT),
        ([INIT, {**ERROR, "error": {"type": "FatalTurnLimitedError"}}], -9, "", Failure.FAILED_TURN),
        ([INIT], 53, "", Failure.FAILED_TURN),
        ([INIT], 41, "", Failure.ACCOUNT),
        ([INIT], 503 % 256, "", Failure.SERVER),
        ([INIT], 429 % 256, REPORT, Failure.ACCOUNT),
        ([], 41, "Manual authorization is required but the current session is non-interactive.", Failure.NO_LOGIN),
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
