"""The report that `resume` prints before it goes on."""

from loopctl.loops.positions import Position
from loopctl.repository import Repository


def report_lines(repo: Repository, position: Position) -> list[str]:
    return list(position.lines)


def report_json(position: Position) -> dict[str, object]:
    return dict(position.facts)
