"""Find the work that a loop began from and that its base lacks, since that lands together with the loop's own."""

from loopctl.git.landed import landed_at
from loopctl.git.program import try_git
from loopctl.loops.base import is_ancestor
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository


def inherited_commits(repo: Repository, record: Record, tip: str, base_tip: str) -> int:
    first = record.grants.first_commit
    if not first or not base_tip or not is_ancestor(repo, first, tip) or landed_at(repo, first, base_tip):
        return 0
    return int(try_git(repo.root, "rev-list", "--count", f"{base_tip}..{first}", "--") or 0)
