"""`loopctl logs`."""

import time
from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.common import JsonFlag, open_repository
from loopctl.cli.loop_argument import LoopId, choose_loop
from loopctl.driver.log import log_files
from loopctl.errors import UsageError
from loopctl.loops.record import load_record
from loopctl.repository import Repository
from loopctl.system.process_identity import is_alive

EXAMPLES = ("loopctl logs", "loopctl logs dark-mode -f")
_POLL_SECONDS = 0.2


def command(
    loop_id: LoopId = None,
    follow: Annotated[bool, typer.Option("-f", "--follow", help="Keep printing until the driver stops.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Print the log of every attempt at a loop, oldest first."""
    if follow and as_json:
        raise UsageError("--follow and --json can't be used together", "Leave one out.")
    repo, _ = open_repository(despite_config=True)
    entry = choose_loop(repo, loop_id)
    key = entry.record.key
    if as_json:
        attempts = [{"file": path, "lines": _read(path, 0)[0]} for path in log_files(repo, key)]
        output.emit_json({"id": entry.id, "attempts": attempts})
        return
    offsets: dict[str, int] = {}
    while follow and is_alive(load_record(repo, key).driver):
        _print_new(repo, key, offsets)
        time.sleep(_POLL_SECONDS)
    _print_new(repo, key, offsets)
    if not offsets:
        output.note(f"loopctl has not driven {entry.id} yet, so there is no log")


def _print_new(repo: Repository, key: str, offsets: dict[str, int]) -> None:
    for path in log_files(repo, key):
        lines, offsets[path] = _read(path, offsets.get(path, 0))
        output.say(*lines)


def _read(path: str, offset: int) -> tuple[list[str], int]:
    """Whole lines only."""
    with open(path, "rb") as file:
        file.seek(offset)
        whole, newline, _ = file.read().rpartition(b"\n")
    return whole.decode(errors="replace").split("\n") if newline else [], offset + len(whole + newline)
