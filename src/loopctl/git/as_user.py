"""Run the git commands that make a user's own history, with their identity, signing key and hooks."""

import os

from loopctl.git.program import TIMEOUT_SECONDS, GitProcess, clean_environment


class UsersGit:
    """Each command runs to its end even if loopctl is killed, and holds the lock `hold` until then.

    `variables` add to the environment.
    """

    def __init__(
        self, checkout: str, variables: dict[str, str], hold: int | None = None, *, seconds: float = TIMEOUT_SECONDS
    ) -> None:
        self._checkout = checkout
        self._seconds = seconds
        self._hold = hold
        self._environment = {**clean_environment(), **variables, "GIT_EDITOR": ":", "GIT_TERMINAL_PROMPT": "0"}

    def run(self, *args: str, input: bytes = b"") -> str:
        process = GitProcess(self._checkout, args, self._environment, self._hold, sheltered=True)
        return os.fsdecode(process.finish(input, seconds=self._seconds)).strip()
