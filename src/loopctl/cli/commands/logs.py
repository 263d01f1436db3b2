"""`loopctl logs`."""

from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.common import JsonFlag, open_repository
from loopctl.cli.loop_argument import LoopId, choose_loop
from loopctl.driver.log import log_files
from loopctl.errors import UsageError
from loopctl.operations.logs import log_lines, read_attempts

EXAMPLES = ("loopctl logs", "loopctl logs dark-mode -f")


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
        attempts = [{"file": path, "lines": lines} for path, lines in read_attempts(repo, key).items()]
        output.emit_json({"id": entry.id, "attempts": attempts})
        return
    for line in log_lines(repo, key, follow=follow):
        output.say(line)
    if not log_files(repo, key):
        output.note(f"loopctl has not driven {entry.id} yet, so there is no log")
