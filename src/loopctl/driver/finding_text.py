"""The words for what checking a step against git has found. The run, its ending and `status ID` share them."""

from collections.abc import Sequence
from typing import assert_never

from loopctl.driver.lending_text import some_of
from loopctl.loops.history.findings import Finding, Kind

_TITLES_NAMED = 3
_MAY_BE_YOURS = "If that wasn't you, the agent worked in the wrong place"


def finding_lines(findings: Sequence[Finding]) -> list[str]:
    """The steps that changed nothing share one line, since there may be thousands."""
    empty = [finding for finding in findings if finding.kind is Kind.NO_CHANGE]
    lines = [finding_line(finding) for finding in findings if len(empty) == 1 or finding.kind is not Kind.NO_CHANGE]
    if len(empty) > 1:
        titles = ", ".join(f'"{finding.title}"' for finding in empty[:_TITLES_NAMED])
        more = f" and {len(empty) - _TITLES_NAMED} more" if len(empty) > _TITLES_NAMED else ""
        lines.insert(0, f"{len(empty)} steps changed nothing: {titles}{more}")
    return lines


def finding_line(finding: Finding, step: str = "") -> str:
    """`step` stands for the step's title, where that was just said."""
    step = step or f'"{finding.title}"'
    subject = step[0].upper() + step[1:]
    commit = finding.commit[:10]
    match finding.kind:
        case Kind.NO_CHANGE:
            return f"{subject} changed nothing"
        case Kind.UNCOMMITTED:
            return f"There is uncommitted work in the worktree: {some_of(finding.paths)}"
        case Kind.OFF_BRANCH:
            place = finding.branch or f"a detached HEAD at {commit}"
            return f"The worktree is on {place}, and what was committed there is not on the loop's branch"
        case Kind.OTHER_BRANCH:
            place = finding.branch or "a detached HEAD"
            return f"{subject} left commits on {place} ({commit}) that the loop's branch lacks"
        case Kind.DROPPED:
            return f"{subject} dropped earlier commits ({commit}), and with them the work on {some_of(finding.paths)}"
        case Kind.STASH:
            return f"{subject} left work in a stash ({commit}), which the loop's branch lacks"
        case Kind.ALSO_ON_BASE:
            return f"Commits of {step} are on {finding.branch} already ({commit}), without a merge by loopctl"
        case Kind.MAIN_CHECKOUT_COMMITS:
            place = f"{finding.branch or 'a detached HEAD'} in the main checkout"
            return f"While {step} ran, {commit} was committed on {place}. {_MAY_BE_YOURS}"
        case Kind.MAIN_CHECKOUT_FILES:
            return f"While {step} ran, the main checkout's {some_of(finding.paths)} changed. {_MAY_BE_YOURS}"
        case _:
            assert_never(finding.kind)
