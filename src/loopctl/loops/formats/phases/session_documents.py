"""The names of a session's documents, and what they show. Models write them only roughly to their templates."""

import re

from loopctl.loops.document_folder import Documents

IDEA = "idea.md"
CHALLENGE = "challenge.md"
SPEC = ("spec/requirements.md", "spec/design.md", "spec/tasks.md")
CONTEXT = "context.md"
NOTES = "checkpoint.md"

_VERDICT = (
    r"(?im)^[ \t#>*_`-]*VERDICT[ \t*_`]*:[\s*_`]*"  # The label begins a line, in any Markdown dress.
    r"(PASS|FAIL)(?:ED)?(?![a-z])"
    r"(?!\W*(?:or|/)\W*FAIL)"  # "PASS or FAIL" only repeats the instruction.
)
_QUOTATION_OR_CODE = r"(?ms)^[ \t]*>[^\n]*|^```.*?(?:^```|\Z)"


def missing_spec(documents: Documents) -> tuple[str, ...]:
    return tuple(name for name in SPEC if not documents.read(name))


def has_begun_spec(documents: Documents) -> bool:
    return missing_spec(documents) != SPEC


def challenge_is_complete(documents: Documents) -> bool:
    is_ticked = re.search(r"\[x\][ \t*_]*challenge", documents.read(NOTES), re.IGNORECASE)
    if not documents.read(CHALLENGE):
        return False
    return bool(is_ticked) or has_begun_spec(documents)


def verdict_of(review: str) -> str:
    """Return PASS or FAIL, or nothing if a review has neither or both. A quoted one counts only if it is alone."""
    own_words = re.sub(_QUOTATION_OR_CODE, "", review)
    found: list[str] = re.findall(_VERDICT, own_words) or re.findall(_VERDICT, review)
    verdicts = {verdict.upper() for verdict in found}
    return verdicts.pop() if len(verdicts) == 1 else ""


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
