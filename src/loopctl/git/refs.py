"""List refs, and change loopctl's own."""

import os
import time

from loopctl.git.plumbing import Git
from loopctl.git.program import GitError
from loopctl.repository import Repository

# git holds a ref's lock for milliseconds.
_STALE_SECONDS = 1.0
_LONGEST_PACKING_SECONDS = 600


def list_refs(git: Git, *prefixes: str) -> dict[str, str]:
    """Map each ref below these prefixes to its target, in order of name."""
    refs = {}
    for line in git.text("for-each-ref", "--format=%(refname) %(objectname)", *prefixes).splitlines():
        name, _, target = line.partition(" ")
        refs[name] = target
    return refs


def stash_commits(git: Git) -> list[str]:
    """Return the commit of each stash, the newest first."""
    if not git.commit_of("refs/stash"):
        return []
    return git.text("rev-list", "--walk-reflogs", "refs/stash").split()


def ref_exists(repo: Repository, git: Git, ref: str) -> bool:
    """Tell whether the ref exists. A loose one is found without starting git."""
    return os.path.isfile(os.path.join(repo.common_dir, ref)) or bool(git.commit_of(ref))


def change_refs(repo: Repository, git: Git, targets: dict[str, str]) -> None:
    """Move refs in one transaction. An empty target deletes its ref."""
    if not targets:
        return
    script = _transaction(targets)
    try:
        git.start("update-ref", "--stdin", sheltered=True).finish(script)
    except GitError:
        if not remove_stale_locks(repo, list(targets)):
            raise
        git.start("update-ref", "--stdin", sheltered=True).finish(script)


def _transaction(targets: dict[str, str]) -> bytes:
    lines = ["start"]
    for ref, target in targets.items():
        if target:
            lines.append(f"update {ref} {target}")
        else:
            lines.append(f"delete {ref}")
    # Without this line the transaction is dropped, so input cut short by a kill changes nothing.
    lines.append("commit")
    return os.fsencode("\n".join(lines) + "\n")


def remove_stale_locks(repo: Repository, refs: list[str]) -> bool:
    """Remove the locks that a killed git left, and return whether any ref was locked.

    Use this only for refs that nobody but loopctl writes.
    """
    any_was_locked = False
    for ref in refs:
        lock = os.path.join(repo.common_dir, f"{ref}.lock")
        try:
            before = os.stat(lock)
            any_was_locked = True
            _wait_until_stale(before.st_mtime)
            if os.stat(lock).st_mtime_ns == before.st_mtime_ns:
                os.unlink(lock)
        except (FileNotFoundError, NotADirectoryError):
            continue
    return any_was_locked


def stale_lock_on_all_refs(repo: Repository) -> str:
    """Return the path of a lock that a killed git left and that keeps every ref from being deleted, or ""."""
    for name in ("packed-refs.lock", "reftable/tables.list.lock"):
        lock = os.path.join(repo.common_dir, name)
        try:
            if time.time() - os.path.getmtime(lock) > _LONGEST_PACKING_SECONDS:
                return lock
        except FileNotFoundError:
            continue
    return ""


def _wait_until_stale(locked_at: float) -> None:
    age = max(time.time() - locked_at, 0)  # The clock may have been set back.
    if age < _STALE_SECONDS:
        time.sleep(_STALE_SECONDS - age)
