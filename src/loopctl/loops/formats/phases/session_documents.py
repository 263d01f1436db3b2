"""The names of a session's documents, and what they show. Models write them only roughly to their templates."""

import re

from loopctl.loops.document_folder import Documents

IDEA = "idea.md"
CHALLENGE = "challenge.md"
SPEC = ("spec/requirements.md", "spec/design.md", "spec/tasks.md")
CONTEXT = "context.md"
NOTES = "checkpoint.md"


def missing_spec(documents: Documents) -> tuple[str, ...]:
    return tuple(name for name in SPEC if not documents.read(name))


def has_begun_spec(documents: Documents) -> bool:
    return missing_spec(documents) != SPEC


def challenge_is_complete(documents: Documents) -> bool:
    is_ticked = re.search(r"\[x\][ \t*_]*challenge", documents.read(NOTES), re.IGNORECASE)
    if not documents.read(CHALLENGE):
        return False
    return bool(is_ticked) or has_begun_spec(documents)


def review_name(cycle: int) -> str:
    return f"reviews/cycle-{cycle}.md"


def latest_review_before(documents: Documents, cycle: int) -> str:
    """Return the text of the last review before this cycle. One with a higher number is an earlier run's."""
    names_by_cycle = {}
    for name in documents.names_in("reviews"):
        numbered = re.fullmatch(r"cycle-(?P<cycle>\d{1,9})\.md", name)
        if numbered and int(numbered["cycle"]) < cycle:
            names_by_cycle[int(numbered["cycle"])] = name
    if not names_by_cycle:
        return ""
    return documents.read(f"reviews/{names_by_cycle[max(names_by_cycle)]}")
