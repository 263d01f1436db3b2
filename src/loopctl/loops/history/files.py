"""Where a loop's history lies. All of it is only for reading by people, so damage to it never stops a loop."""

from loopctl.loops.record.store import loop_folder
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository

TURNS = "turns.jsonl"
PRESENT_STEP = "step.json"
FINDINGS = "findings.json"


def history_file(repo: Repository, record: Record, name: str) -> str:
    """Return nothing for a loop that has no history: one that never ran, or ran only under an earlier release."""
    if not record.progress.history.isalnum():
        return ""
    return loop_folder(repo, record.key, "history", f"{record.progress.history}-{name}")
