"""What checking a loop against git has found: in a few words for the table, and in JSON."""

from collections.abc import Sequence
from typing import Any

from loopctl.loops.history.findings import Finding, Kind
from loopctl.system.printable import counted

_IN_BRIEF = {
    Kind.UNCOMMITTED: "work is left uncommitted",
    Kind.OFF_BRANCH: "its worktree is off its branch",
    Kind.OTHER_BRANCH: "commits were left off its branch",
    Kind.DROPPED: "earlier commits were dropped",
    Kind.STASH: "work was left in a stash",
    Kind.ALSO_ON_BASE: "commits went straight to its base",
    Kind.MAIN_CHECKOUT_COMMITS: "work may be in the main checkout",
    Kind.MAIN_CHECKOUT_FILES: "work may be in the main checkout",
}


def findings_in_brief(findings: Sequence[Finding]) -> list[str]:
    kinds = [finding.kind for finding in findings]
    phrases = list(dict.fromkeys(phrase for kind, phrase in _IN_BRIEF.items() if kind in kinds))
    if empty_steps := kinds.count(Kind.NO_CHANGE):
        phrases.insert(0, f"{counted(empty_steps, 'step')} changed nothing")
    return phrases


def findings_json(findings: Sequence[Finding]) -> list[dict[str, Any]]:
    return [
        {
            "kind": finding.kind.value,
            "step": finding.title or None,
            "branch": finding.branch or None,
            "commit": finding.commit or None,
            "paths": list(finding.paths),
        }
        for finding in findings
    ]
