"""What the reviews of all formats share: the request to the agent, and the reading of its verdict."""

import os
import re
from typing import NamedTuple

TEMPLATE = os.path.join(os.path.dirname(__file__), "templates", "review.md")
"""Its own fields are the `subject` of the review, and the `standard` that it is held to."""
PROMISE = "REVIEW COMPLETE"
NO_VERDICT = "The review has no clear verdict. It needs just one line that reads VERDICT: and PASS or FAIL."
LAST_FINDINGS = "Findings of the last review"

_VERDICT = (
    r"(?im)^[ \t#>*_`-]*VERDICT[ \t*_`]*:[\s*_`]*"  # The label begins a line, in any Markdown dress.
    r"(PASS|FAIL)(?:ED)?(?![a-z])"
    r"(?!\W*(?:or|/)\W*FAIL)"  # "PASS or FAIL" only repeats the instruction.
)
_QUOTATION_OR_CODE = r"(?ms)^[ \t]*>[^\n]*|^```.*?(?:^```|\Z)"


class Verdict(NamedTuple):
    """What a loop's last review came to."""

    word: str
    """PASS or FAIL."""
    round: int
    findings: str
    is_outdated: bool = False
    """Tasks have run since."""


def verdict_of(review: str) -> str:
    """Return PASS or FAIL, or nothing if a review has neither or both. A quoted one counts only if it is alone."""
    own_words = re.sub(_QUOTATION_OR_CODE, "", review)
    found: list[str] = re.findall(_VERDICT, own_words) or re.findall(_VERDICT, review)
    verdicts = {verdict.upper() for verdict in found}
    return verdicts.pop() if len(verdicts) == 1 else ""


def as_document(reply: str) -> str:
    """Return a reply as the document that the agent should have written, for one that wrote none."""
    return re.sub(r"<promise>[^<]*</promise>", "", reply).strip()
