"""`loopctl tell`."""

from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.changing_loop import changing_loop
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository
from loopctl.cli.loop_argument import LoopId, choose_loop
from loopctl.cli.render.messages import told_json, told_lines, withdrawal_json, withdrawal_lines
from loopctl.cli.render.situation import next_command
from loopctl.config import Config
from loopctl.errors import UsageError
from loopctl.hooks.throttle import end_throttles
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.messages import checked_text
from loopctl.operations.status import find_with_situation
from loopctl.operations.tell import Arrival, tell, withdraw
from loopctl.repository import Repository

EXAMPLES = (
    "loopctl tell dark-mode 'Use the colours in theme.css'",
    "loopctl tell dark-mode -- '--legacy must keep working'",
    "loopctl tell dark-mode --forget",
)


def command(
    loop_id: LoopId = None,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="The message, in quotes.")] = None,
    forget: Annotated[bool, typer.Option("--forget", help="Withdraw all of the loop's messages.")] = False,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Send a loop's agent a message, or answer its question. It stands in every later prompt."""
    if forget and text is not None:
        raise UsageError("--forget takes no message", "Withdraw the old messages first, and then send the new one.")
    if not forget and text is None:
        raise UsageError("tell needs a loop's ID and a message", "Write it like `loopctl tell ID 'Use SQLite'`.")
    repo, config = open_repository(despite_config=True)
    entry = choose_loop(repo, loop_id)
    if text is None:
        _withdraw(repo, config, entry, dry_run=dry_run, as_json=as_json)
    else:
        _tell(repo, config, entry, checked_text(text), dry_run=dry_run, as_json=as_json)


def _tell(repo: Repository, config: Config, entry: LoopEntry, text: str, *, dry_run: bool, as_json: bool) -> None:
    with changing_loop(repo, config, entry, dry_run=dry_run, survives_return=True):
        told = tell(repo, entry, text, dry_run=dry_run)
    following = ""
    if not dry_run:
        end_throttles(repo.data())
        if told.arrival is Arrival.AT_RESUME and (now := find_with_situation(repo, entry.record.key)):
            following = next_command(*now)
    if as_json:
        output.emit_json({"id": entry.id, **told_json(told), "next": following or None, "dry_run": dry_run})
        return
    output.say(*told_lines(entry.id, told, dry_run=dry_run))
    if following:
        output.note(f"Next: {following}")


def _withdraw(repo: Repository, config: Config, entry: LoopEntry, *, dry_run: bool, as_json: bool) -> None:
    with changing_loop(repo, config, entry, dry_run=dry_run):
        withdrawal = withdraw(repo, entry, dry_run=dry_run)
    if as_json:
        output.emit_json({"id": entry.id, **withdrawal_json(withdrawal), "dry_run": dry_run})
    else:
        output.say(*withdrawal_lines(entry, withdrawal, dry_run=dry_run))
