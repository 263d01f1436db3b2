"""What a loop's own file cannot hold: who drives it, why it stopped, and what the user allowed."""

import os

from loopctl.loops.model import Loop, Step
from loopctl.loops.places import list_folder
from loopctl.repository import Repository
from loopctl.system.locks import Lock
from loopctl.system.versioned_json import read_cache, write_record

WRITE_WAIT_SECONDS = 30.0


class Record:
    """Each annotated attribute is stored, and its value here is the default."""

    # The loop as last seen, so that it can be listed and restored when its file is lost. Paths are relative.
    id: str = ""
    format: str = ""
    state: str = ""
    home: str = ""
    worktree: str = ""
    branch: str = ""
    progress: str = ""
    standing: str = ""
    finished: bool = False
    began: str = ""
    """`Loop.began` when loopctl last wrote the state."""
    written: int = 0
    """The state file's mtime when loopctl last wrote it; any other shows that something else did."""

    driver: str = ""
    """A process identity, set for as long as that process drives."""
    child: str = ""
    mode: str = ""
    run: str = ""
    """Marks every process that the driver started."""
    stop: str = ""
    reason: str = ""
    waiting_until: float = 0.0

    # Given by the user, never read from a state file.
    agent: str = ""
    agent_command: str = ""
    agent_arguments: list[str]
    verify: str = ""
    step_verify: dict[str, str]
    setup: str = ""
    may_push: bool = False
    budget: dict[str, float]
    """The limits: turns, duration, tokens, cost."""
    search_path: str = ""
    """The user's PATH, which cron does not have."""

    step: str = ""
    verified_step: str = ""
    """The name of the step under way, if a verify command must pass for it."""
    step_turns: int = 0
    idle_turns: int = 0
    errors: int = 0
    cut_offs: int = 0
    reported_pr: str = ""
    """A pull request that an agent reported without leave to push, and that so gives none."""
    spent: dict[str, float]
    approved: str = ""
    asked: str = ""
    """The step whose gate a conversation has put to the person."""
    feedback: str = ""
    summaries: list[str]
    outbox: str = ""
    last_checkpoint: str = ""
    set_up_for: str = ""
    conversation: str = ""
    conversation_cost: float = 0.0
    transcript_offset: int = 0
    tokens: int = 0
    cost: float = 0.0

    def __init__(self, key: str, **values: object) -> None:
        self.key = key
        self.agent_arguments, self.summaries, self.step_verify, self.budget, self.spent = [], [], {}, {}, {}
        for name in Record.__annotations__:
            setattr(self, name, values[name] if name in values else getattr(self, name))

    def verify_commands(self, step: Step) -> list[str]:
        return list(filter(None, (self.step_verify.get(step.name), self.verify if step.is_verified else "")))

    def allows_push(self, loop: Loop) -> bool:
        url = loop.pull_request
        return self.may_push or (url != self.reported_pr and url.startswith(("https://", "http://")))

    def observe(self, repo: Repository, loop: Loop) -> None:
        self.id, self.format, self.branch = loop.id, loop.format, loop.branch
        self.state, self.home, self.worktree = map(repo.relative, (loop.path, loop.home, loop.worktree))
        self.progress, self.standing, self.finished = loop.progress, str(loop.standing), loop.finished


def loop_folder(repo: Repository, key: str, *parts: str) -> str:
    return repo.data("loops", key, *parts)


def load_record(repo: Repository, key: str) -> Record:
    return Record(**read_cache(loop_folder(repo, key, "record.json")) | {"key": key})


def store_record(repo: Repository, record: Record) -> None:
    write_record(loop_folder(repo, record.key, "record.json"), vars(record))


def all_records(repo: Repository) -> dict[str, Record]:
    records = (load_record(repo, key) for key in list_folder(repo.data("loops")))
    return {record.key: record for record in records if record.id}


def last_changed(repo: Repository, record: Record) -> float:
    return os.path.getmtime(loop_folder(repo, record.key, "record.json"))


def write_lock(repo: Repository, key: str, *, wait: float = WRITE_WAIT_SECONDS) -> Lock:
    """Guards each change to a loop's state file, documents and record."""
    return Lock(repo.data("locks", f"{key}.write"), "the loop's state", wait=wait)
