"""Tell whether a branch's work is in another branch."""

from loopctl.git.program import try_git
from loopctl.repository import Repository


def landed_at(repo: Repository, tip: str, base_tip: str) -> str:
    """Return a commit in the history of `base_tip` that holds all the work of `tip`, or nothing if none does."""
    if try_git(repo.root, "merge-base", "--is-ancestor", tip, base_tip) is not None:
        return tip
    return ""
