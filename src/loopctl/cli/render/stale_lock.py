"""Warn of a lock of git's that stops retention, which otherwise fails in silence."""

from loopctl.cli import output
from loopctl.git.refs import stale_lock_on_all_refs
from loopctl.repository import Repository


def warn_of_stale_lock(repo: Repository) -> None:
    if lock := stale_lock_on_all_refs(repo):
        output.warn(f"{repo.shown(lock)} keeps old checkpoints from being dropped. Delete it, if no git is running.")
