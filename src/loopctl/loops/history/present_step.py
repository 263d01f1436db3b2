"""How things stood when the present step and its turn began, to compare with when they end."""

from typing import NamedTuple

from loopctl.loops.history.files import PRESENT_STEP, history_file
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository
from loopctl.system.versioned_json import read_cache, write_cache


class StepStart(NamedTuple):
    """The loop's own worktree, before the step's first turn."""

    checkpoint: str = ""
    head_mark: str = ""
    """The newest entry of its reflog."""
    stash: str = ""
    head: str = ""


class Surroundings(NamedTuple):
    """What others change too. It is looked at anew in each attempt, so that time between attempts doesn't count."""

    time: float = 0.0
    main_mark: str = ""
    """The newest entry of the main checkout's reflog."""
    base_tip: str = ""
    log_file: str = ""
    """The attempt's log, as `Repository.relative` gives it."""
    log_bytes: int = 0


class PresentStep(NamedTuple):
    step_id: str = ""
    title: str = ""
    turn_began: float = 0.0
    """Zero between turns."""
    agent: str = ""
    tokens_logged: int = 0
    cost_logged: float = 0.0
    """This and the tokens are how much of the loop's totals the logged turns account for."""
    first_head: str = ""
    """The commit at which the loop's first turn began."""
    start: StepStart = StepStart()
    surroundings: Surroundings = Surroundings()


def read_present_step(repo: Repository, record: Record) -> PresentStep:
    """Where nothing can be read, all that the loop has used so far belongs to the past."""
    try:
        keys = read_cache(history_file(repo, record, PRESENT_STEP))
        return PresentStep(
            step_id=str(keys["step"]),
            title=str(keys["title"]),
            turn_began=float(keys["turn_began"]),
            agent=str(keys.get("agent", "")),
            tokens_logged=int(keys["tokens"]),
            cost_logged=float(keys["cost"]),
            first_head=str(keys["first_head"]),
            start=StepStart(str(keys["checkpoint"]), str(keys["head_mark"]), str(keys["stash"]), str(keys["head"])),
            surroundings=Surroundings(
                time=float(keys["looked_at"]),
                main_mark=str(keys["main_mark"]),
                base_tip=str(keys["base_tip"]),
                log_file=str(keys["log"]),
                log_bytes=int(keys["log_bytes"]),
            ),
        )
    except (OSError, ValueError, KeyError, TypeError):
        return PresentStep(tokens_logged=record.progress.tokens, cost_logged=record.progress.cost)


def write_present_step(repo: Repository, record: Record, present: PresentStep) -> None:
    keys = {
        "step": present.step_id,
        "title": present.title,
        "turn_began": present.turn_began,
        "agent": present.agent,
        "tokens": present.tokens_logged,
        "cost": present.cost_logged,
        "first_head": present.first_head,
        "checkpoint": present.start.checkpoint,
        "head_mark": present.start.head_mark,
        "stash": present.start.stash,
        "head": present.start.head,
        "looked_at": present.surroundings.time,
        "main_mark": present.surroundings.main_mark,
        "base_tip": present.surroundings.base_tip,
        "log": present.surroundings.log_file,
        "log_bytes": present.surroundings.log_bytes,
    }
    if path := history_file(repo, record, PRESENT_STEP):
        write_cache(path, keys)
