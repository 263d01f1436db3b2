"""Notice an API error in the user's own conversation. No loopctl stays beside that one, so only they can go on."""

import time

from loopctl.driver.conversation_error import error_that_halted
from loopctl.driver.ending import Ending
from loopctl.driver.notify import notify
from loopctl.driver.run import Run
from loopctl.loops.model import Stop
from loopctl.loops.record.holder import UsersConversation

_TRANSCRIPT_SECONDS = 2.0
_POLL_SECONDS = 0.1


def notify_of_error(run: Run) -> None:
    """The hook also fires for the agent's side requests, so the transcript decides. That is written a moment late."""
    if not isinstance(run.record.holder, UsersConversation):
        return
    deadline = time.monotonic() + _TRANSCRIPT_SECONDS
    while time.monotonic() < deadline:
        if error := error_that_halted(run.repo, run.record):
            notify(run, Ending(Stop.INTERRUPTED, error))
            return
        time.sleep(_POLL_SECONDS)
