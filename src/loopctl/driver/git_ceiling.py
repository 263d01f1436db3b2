"""Keep git from looking above a worktree for a repository.

Once a worktree inside the main checkout has lost its `.git`, git would find the main checkout, and act on that.
"""

import os
import zlib

from loopctl.repository import Repository

CEILING = "GIT_CEILING_DIRECTORIES"


def ceiling_variable(repo: Repository, worktree: str) -> dict[str, str]:
    """Return the variable for programs that run in this worktree, with the user's own ceilings kept."""
    if worktree == repo.root:
        return {}
    ceiling = ceiling_above(worktree)
    if not ceiling:
        return {}
    # Ours comes first, since git resolves no symlink that follows an empty entry.
    if users_own := os.environ.get(CEILING):
        return {CEILING: f"{ceiling}{os.pathsep}{users_own}"}
    return {CEILING: ceiling}


def ceiling_above(worktree: str) -> str:
    """Return the worktree's parent as an entry of git's list, or "" if it can't be spelled as one."""
    parent = os.path.dirname(worktree)
    if os.pathsep not in parent:
        return parent
    # The list has no way to escape its separator, but git resolves symlinks in it.
    return _link_to(parent)


def _link_to(folder: str) -> str:
    import tempfile

    name = f"loopctl-ceiling-{os.geteuid()}-{zlib.crc32(os.fsencode(folder)):08x}"
    link = os.path.join(tempfile.gettempdir(), name)
    if os.pathsep in link:
        return ""
    try:
        if not os.path.lexists(link):
            os.symlink(folder, link)
    except OSError:
        pass  # Another loop may have made it at the same moment.
    return link if os.path.realpath(link) == folder else ""
