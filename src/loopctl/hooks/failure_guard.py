"""Let one part of a hook fail and be logged, while the rest still runs."""

import os

from loopctl.agents.registry import AGENT_NAMES
from loopctl.config import Config, load_config
from loopctl.hooks.failure_log import log_failure
from loopctl.repository import Repository

PROBE = "LOOPCTL_PROBE"
"""`doctor` sets this to a file, in which a hook that it fires reports."""


class Guard:
    """`with guard:` logs whatever its block raises, and goes on after it."""

    def __init__(self, data_folder: str, hook: str) -> None:
        self.data_folder = data_folder
        self.probe = os.environ.get(PROBE, "")
        """The file to report in, if `doctor` fired this hook."""
        self._hook = hook

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        if isinstance(error, KeyboardInterrupt):
            os._exit(0)  # The agent or the user called the hook off, which is no failure.
        if error is not None:
            self.log(error)
        return True

    def log(self, cause: BaseException | str) -> None:
        log_failure(self.data_folder, self._hook, cause)

    def load_config(self, repo: Repository) -> Config:
        """Load the settings, and log whatever is broken in them. Defaults stand in for that."""
        config = Config()
        with self:
            config = load_config(repo, AGENT_NAMES, cache=repo.data("config-cache.json"))
        for problem in config.problems:
            self.log(problem)
        return config

    def answer_probe(self, answer: str) -> None:
        with open(self.probe, "a") as file:
            file.write(f"{answer}\n")
