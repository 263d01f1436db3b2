"""A line for each of a loop's turns. Lines are only added, so a turn costs the same however many came before."""

import os
from typing import NamedTuple

import ujson

from loopctl.loops.history.files import TURNS, history_file
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository
from loopctl.system.versioned_json import FORMAT_VERSION, to_json


class LoggedTurn(NamedTuple):
    step_id: str
    """It stays the same when a task is renumbered."""
    title: str
    began: float
    """Zero for a step of which only an earlier release's summary is known."""
    seconds: float = 0.0
    tokens: int = 0
    cost: float = 0.0
    completed: bool = False
    summary: str = ""
    agent: str = ""


def append_turns(repo: Repository, record: Record, turns: list[LoggedTurn]) -> None:
    path = history_file(repo, record, TURNS)
    if not path or not turns:
        return
    os.makedirs(os.path.dirname(path), exist_ok=True)
    # Each line begins with the line end, so that one which a crash cut short spoils no other.
    text = "".join(f"\n{to_json(_encode(turn))}" for turn in turns)
    with open(path, "ab") as file:
        file.write(text.encode())


def read_turns(repo: Repository, record: Record) -> list[LoggedTurn]:
    """Return the oldest first. A turn that was logged again, after a kill just behind its line, counts once."""
    try:
        with open(history_file(repo, record, TURNS), "rb") as file:
            lines = file.read().split(b"\n")
    except OSError:
        return []
    turns: dict[tuple[str, float], LoggedTurn] = {}
    for line in lines:
        if turn := _decode(line):
            turns.setdefault((turn.step_id, turn.began), turn)
    return list(turns.values())


def _encode(turn: LoggedTurn) -> dict[str, object]:
    return {
        "version": FORMAT_VERSION,
        "step": turn.step_id,
        "title": turn.title,
        "began": turn.began,
        "seconds": turn.seconds,
        "tokens": turn.tokens,
        "cost": turn.cost,
        "completed": turn.completed,
        "summary": turn.summary,
        "agent": turn.agent,
    }


def _decode(line: bytes) -> LoggedTurn | None:
    try:
        keys = ujson.loads(line)
        return LoggedTurn(
            step_id=str(keys["step"]),
            title=str(keys["title"]),
            began=float(keys["began"]),
            seconds=float(keys["seconds"]),
            tokens=int(keys["tokens"]),
            cost=float(keys["cost"]),
            completed=bool(keys["completed"]),
            summary=str(keys["summary"]),
            agent=str(keys.get("agent", "")),
        )
    except (ValueError, KeyError, TypeError):
        return None
