"""Tell what Codex's errors mean. Its events and its transcript give them in the same prose."""

import re

from loopctl.agents.failure import Outcome
from loopctl.agents.shared.error_text import outcome_of

_HTTP_STATUS = re.compile(r"\b(?:unexpected status|last status:|\(status) (?P<status>\d{3})\b")


def failed_turn(message: str) -> Outcome:
    """Codex begins any error that came inside a stream with "stream disconnected", so those words decide nothing."""
    found = _HTTP_STATUS.search(message)
    return outcome_of(message, int(found["status"]) if found else 0)
