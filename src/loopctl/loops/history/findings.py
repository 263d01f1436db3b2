"""What checking a loop's steps against git has found, and how that is stored."""

from collections.abc import Mapping
from enum import StrEnum
from types import MappingProxyType
from typing import Any, NamedTuple

from loopctl.loops.history.files import FINDINGS, history_file
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository
from loopctl.system.versioned_json import read_cache, write_cache


class Kind(StrEnum):
    """The values are stored, and printed in JSON."""

    NO_CHANGE = "no_change"
    UNCOMMITTED = "uncommitted"
    OFF_BRANCH = "off_branch"
    """The worktree itself is not on the loop's branch."""
    OTHER_BRANCH = "other_branch"
    """Commits were left on another branch, or with no `branch` on a detached HEAD."""
    STASH = "stash"
    DROPPED = "dropped"
    """The branch was reset or rewritten, and has lost what earlier steps committed."""
    ALSO_ON_BASE = "also_on_base"
    MAIN_CHECKOUT_COMMITS = "main_checkout_commits"
    MAIN_CHECKOUT_FILES = "main_checkout_files"
    """Of this and the one before it, nobody can tell whether the agent did it or the user."""


class Finding(NamedTuple):
    kind: Kind
    step_id: str = ""
    title: str = ""
    """The step's. Both are empty for what is true of the loop as a whole."""
    branch: str = ""
    commit: str = ""
    paths: tuple[str, ...] = ()
    tips: Mapping[str, str] = MappingProxyType({})
    """Where the branches that matter stood when it was last confirmed."""
    stamps: Mapping[str, str] = MappingProxyType({})
    """The times and sizes that some of its files had then."""

    @property
    def is_work_elsewhere(self) -> bool:
        """Whether `commit` holds work of the loop's that a merge of its branch would not land."""
        return self.kind in (Kind.OTHER_BRANCH, Kind.STASH, Kind.DROPPED)


def read_findings(repo: Repository, record: Record) -> list[Finding]:
    """Return them as they were when the last step ended."""
    path = history_file(repo, record, FINDINGS)
    if not path:
        return []
    try:
        return [_decode(keys) for keys in read_cache(path).get("findings", []) if keys["kind"] in tuple(Kind)]
    except (OSError, ValueError, KeyError, TypeError):
        return []


def write_findings(repo: Repository, record: Record, findings: list[Finding]) -> None:
    if path := history_file(repo, record, FINDINGS):
        write_cache(path, {"findings": [_encode(finding) for finding in findings]})


def _encode(finding: Finding) -> dict[str, object]:
    return {
        "kind": finding.kind.value,
        "step": finding.step_id,
        "title": finding.title,
        "branch": finding.branch,
        "commit": finding.commit,
        "paths": list(finding.paths),
        "tips": dict(finding.tips),
        "stamps": dict(finding.stamps),
    }


def _decode(keys: dict[str, Any]) -> Finding:
    return Finding(
        kind=Kind(keys["kind"]),
        step_id=str(keys["step"]),
        title=str(keys["title"]),
        branch=str(keys["branch"]),
        commit=str(keys["commit"]),
        paths=tuple(map(str, keys["paths"])),
        tips=dict(keys["tips"]),
        stamps=dict(keys["stamps"]),
    )
