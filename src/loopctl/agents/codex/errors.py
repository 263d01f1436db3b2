"""Tell what Codex's errors mean. Its events and its transcript give them in the same prose."""

import re
import time

from loopctl.agents.failure import Failure, Outcome
from loopctl.agents.shared.error_text import failure_in, reset_time_in

_HTTP_STATUS = re.compile(r"\bstatus:? (?P<status>\d{3})\b")


def failed_turn(message: str) -> Outcome:
    found = _HTTP_STATUS.search(message)
    status = int(found["status"]) if found else 0
    failure = failure_in(message, status)
    if failure is Failure.USAGE_LIMIT:
        return Outcome(failure, message, reset_time_in(message, time.time()))
    return Outcome(failure, message)
