"""Reading and updating a session's documents, which models write only roughly to their templates."""

import re

from loopctl.errors import BadFileError
from loopctl.loops.documents import Documents
from loopctl.loops.values import timestamp
from loopctl.system.text_files import TextFile

PHASES = ("challenge", "specify", "explore", "build", "review")
SPEC = ("spec/requirements.md", "spec/design.md", "spec/tasks.md")
NOTES = "checkpoint.md"
_OUR_SECTION = re.compile(r"<!-- loopctl -->\n.*?<!-- /loopctl -->", re.DOTALL)
_VERDICT = re.compile(
    r"^[ \t#>*_`-]*VERDICT[ \t*_`]*:[\s*_`]*(PASS|FAIL)(?:ED)?(?![a-z])(?!\W*(?:or|/)\W*FAIL)", re.I | re.M
)


def missing_spec(documents: Documents) -> tuple[str, ...]:
    return tuple(name for name in SPEC if not documents.read(name))


def challenge_is_complete(documents: Documents) -> bool:
    ticked = re.search(r"\[x\][ \t*_]*challenge", documents.read(NOTES), re.IGNORECASE)
    return bool(documents.read("challenge.md")) and (bool(ticked) or missing_spec(documents) != SPEC)


def verdict_of(review: str) -> str:
    """PASS or FAIL; empty if there is none, or both. A quoted one counts only where there is no other."""
    own_words = re.sub(r"(?ms)^[ \t]*>[^\n]*|^```.*?(?:^```|\Z)", "", review)
    verdicts = {str(found).upper() for found in _VERDICT.findall(own_words) or _VERDICT.findall(review)}
    return verdicts.pop() if len(verdicts) == 1 else ""


def review_name(cycle: int) -> str:
    return f"reviews/cycle-{cycle}.md"


def latest_review_before(documents: Documents, cycle: int) -> str:
    numbers = (re.fullmatch(r"cycle-(\d{1,9})\.md", name) for name in documents.names_in("reviews"))
    earlier = [(int(match[1]), match[0]) for match in numbers if match and int(match[1]) < cycle]
    return documents.read(f"reviews/{max(earlier)[1]}") if earlier else ""


def update_notes(
    documents: Documents, session: str, phase: str, *, cycle: str, last: str, following: str, addition: str = ""
) -> None:
    """Ticks the phases and rewrites loopctl's own section; every other line stays."""
    data = documents.read_bytes(NOTES)
    try:
        file = TextFile(NOTES, data)
    except BadFileError:
        documents.write_keeping_old(NOTES, documents.read(NOTES).encode())
        file = TextFile(NOTES, documents.read_bytes(NOTES))
    boxes = "".join(f"- [ ] {name}\n" for name in PHASES)
    text = (file.text.strip() and file.text) or f"# Checkpoint: {session}\n\n## Phases Completed\n{boxes}"
    for name in PHASES[: PHASES.index(phase)] if phase in PHASES else PHASES:
        text = re.sub(rf"(?im)^([-*] )\[ \]( {name}\b)", r"\1[x]\2", text)
    section = (
        f"<!-- loopctl -->\n## Position at {timestamp()} (newer than the rest of this file)\n"
        f"- Phase: {phase}\n- Cycle: {cycle}\n- Last finished: {last}\n- Next action: {following}\n<!-- /loopctl -->"
    )
    parts = (_OUR_SECTION.sub("", text).rstrip(), addition.strip(), section)
    documents.write(NOTES, file.encode("\n\n".join(part for part in parts if part) + "\n"))
