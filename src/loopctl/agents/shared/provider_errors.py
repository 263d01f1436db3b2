"""Tell what an error means that an agent passes on from whichever model provider the user has chosen."""

import re
import time

from loopctl.agents.failure import Failure, Outcome
from loopctl.agents.shared.error_text import failure_in, reset_time_in

# These say more than the HTTP status that they come with. The first match counts.
_WORDING = (
    (Failure.ACCOUNT, r"insufficient.(quota|balance|credits)|credit balance is too low|spending cap"),
    (Failure.CONTEXT, r"request too large for|prompt is too long|prompt budget|prompt token count"),
    (Failure.BAD_CONVERSATION, r"ids were found without|followed by tool messages|no tool output found"),
    (Failure.BAD_CONVERSATION, r"encrypted.content|invalid .signature. in .thinking"),
    (Failure.BUSY, r"overloaded|at capacity|high demand|capacity.exhausted"),
    (Failure.REFUSED, r"model.(is )?not.supported|model.not.found"),
)
_MAX_SEARCHED = 4000


def provider_error(message: str, *, status: int = 0, code: str = "", resets_at: float | None = None) -> Outcome:
    """`code` is any text with the provider's name for the error. `resets_at` is what was said outside the message."""
    failure = _failure_of(f"{message[:_MAX_SEARCHED]}\n{code[:_MAX_SEARCHED]}") or failure_in(message, status)
    if failure is Failure.USAGE_LIMIT:
        return Outcome(failure, message, resets_at or reset_time_in(message, time.time()))
    return Outcome(failure, message)


def _failure_of(said: str) -> Failure | None:
    for failure, wording in _WORDING:
        if re.search(wording, said, re.IGNORECASE):
            return failure
    return None
