"""List and change loopctl's own refs."""

import os
import time

from loopctl.git.plumbing import Git
from loopctl.git.program import GitError
from loopctl.repository import Repository

# git holds a ref's lock for milliseconds.
_STALE_SECONDS = 1.0


def list_refs(git: Git, *prefixes: str) -> dict[str, str]:
    """Sorted by name."""
    lines = git.text("for-each-ref", "--format=%(refname) %(objectname)", *prefixes).splitlines()
    return {name: target for name, _, target in (line.partition(" ") for line in lines)}


def ref_exists(repo: Repository, git: Git, ref: str) -> bool:
    return os.path.isfile(os.path.join(repo.common_dir, ref)) or bool(git.commit_of(ref))


def change_refs(repo: Repository, git: Git, targets: dict[str, str]) -> None:
    """An empty target deletes the ref."""
    if not targets:
        return
    lines = [f"update {ref} {target}" if target else f"delete {ref}" for ref, target in targets.items()]
    # Without its last line the transaction is dropped, so input cut short by a kill changes nothing.
    script = os.fsencode("\n".join(["start", *lines, "commit", ""]))
    try:
        git.start("update-ref", "--stdin", sheltered=True).finish(script)
    except GitError:
        if not remove_stale_locks(repo, list(targets)):
            raise
        git.start("update-ref", "--stdin", sheltered=True).finish(script)


def remove_stale_locks(repo: Repository, refs: list[str]) -> bool:
    """Only for refs that nobody but loopctl writes. True if any was locked."""
    found = False
    for ref in refs:
        lock = os.path.join(repo.common_dir, f"{ref}.lock")
        try:
            before = os.stat(lock)
            found = True
            time.sleep(min(max(before.st_mtime + _STALE_SECONDS - time.time(), 0), _STALE_SECONDS))
            if os.stat(lock).st_mtime_ns == before.st_mtime_ns:
                os.unlink(lock)
        except (FileNotFoundError, NotADirectoryError):
            continue
    return found
