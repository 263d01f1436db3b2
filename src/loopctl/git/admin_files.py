"""Read what git's small files say of a worktree. That starts no process, and works where git gives up.

A linked worktree's git dir, `.git/worktrees/<name>`, is its "admin folder".
"""

import os

from loopctl.git.plumbing import Git
from loopctl.git.refs import list_refs
from loopctl.repository import Repository, read_pointer

REFTABLE_HEAD = "ref: refs/heads/.invalid"
"""What every HEAD file holds where refs are in a reftable."""

_HEADS = "refs/heads/"
_BIRTH_MARK = "loopctl-birth"
_OBJECT_ID_LENGTHS = (40, 64)


def git_dir_of(repo: Repository, path: str) -> str | None:
    """Return the worktree's own git dir, provided that it and the worktree point at each other."""
    dot_git = os.path.join(path, ".git")
    if path == repo.root and not repo.bare:
        return repo.common_dir if os.path.exists(dot_git) else None
    admin = read_pointer(dot_git, "gitdir: ")
    if not admin or os.path.dirname(admin) != admins_folder(repo):
        return None
    if read_pointer(f"{admin}/gitdir") != dot_git:
        return None
    return admin


def admins_folder(repo: Repository) -> str:
    return os.path.join(repo.common_dir, "worktrees")


def admin_stem(git_dir: str) -> str:
    """Return an admin folder's name without the suffix that reattaching gave it."""
    stem, _, _ = os.path.basename(git_dir).partition("+")
    return stem


def birth_of(git_dir: str) -> str:
    """Return a text that tells this registration from a later one at the same path. The main checkout's is empty.

    It holds the time at which git wrote `commondir`, as `mark_birth` first saw it.
    """
    return _birth(git_dir, _marked_time(git_dir) or _commondir_time(git_dir))


def mark_birth(git_dir: str) -> str:
    """Return `birth_of`, and write it down so that touching git's files can't change it. Use it to store a birth."""
    born = _marked_time(git_dir)
    if not born:
        born = _commondir_time(git_dir)
        if born:
            _write_birth_mark(git_dir, born)
    return _birth(git_dir, born)


def _birth(git_dir: str, born: str) -> str:
    return f"{admin_stem(git_dir)}@{born}" if born else ""


def _marked_time(git_dir: str) -> str:
    return read_small(git_dir, _BIRTH_MARK)


def _commondir_time(git_dir: str) -> str:
    try:
        return str(os.stat(os.path.join(git_dir, "commondir")).st_mtime_ns)
    except FileNotFoundError:
        return ""


def _write_birth_mark(git_dir: str, born: str) -> None:
    # `write_atomic` would make a pruned admin folder again, and isn't needed: an empty mark counts as none.
    try:
        with open(os.path.join(git_dir, _BIRTH_MARK), "wb") as file:
            file.write(f"{born}\n".encode())
    except OSError:
        pass  # The file's own time still serves, and a save must not fail over this.


def read_small(*parts: str) -> str:
    """Return a file's text without its line ending, or "" if there is no such file."""
    try:
        with open(os.path.join(*parts), "rb") as file:
            return os.fsdecode(file.read()).strip("\r\n\0")
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return ""


def is_object_id(text: str) -> bool:
    """Say whether the text is a full object id. All zeros is git's way to say "none"."""
    if len(text) not in _OBJECT_ID_LENGTHS:
        return False
    is_hexadecimal = not text.strip("0123456789abcdef")
    return is_hexadecimal and text != "0" * len(text)


def uses_reftable(repo: Repository) -> bool:
    return os.path.isdir(os.path.join(repo.common_dir, "reftable"))


def local_branches(repo: Repository) -> dict[str, str]:
    """Return each branch's tip, which is "" where its file is damaged."""
    if uses_reftable(repo):
        tips = list_refs(Git(repo.common_dir), _HEADS)
    else:
        # A gc packs a branch and then removes its file, so this order misses none.
        loose = _loose_branches(repo)
        tips = _packed_branches(repo) | loose
    return {ref.removeprefix(_HEADS): tip for ref, tip in tips.items()}


def _packed_branches(repo: Repository) -> dict[str, str]:
    tips = {}
    for line in read_small(repo.common_dir, "packed-refs").split("\n"):
        tip, _, ref = line.partition(" ")
        if ref.startswith(_HEADS):
            tips[ref] = tip
    return tips


def _loose_branches(repo: Repository) -> dict[str, str]:
    tips = {}
    for parent, _, names in os.walk(os.path.join(repo.common_dir, _HEADS)):
        for name in names:
            if name.endswith(".lock"):
                continue
            file = os.path.join(parent, name)
            tip = read_small(file)
            was_just_packed = not tip and not os.path.lexists(file)
            if not was_just_packed:
                tips[os.path.relpath(file, repo.common_dir)] = tip
    return tips


def branch_of(git_dir: str) -> str:
    """Return the branch that the worktree has checked out, or is rebasing or bisecting."""
    return head_branch(git_dir) or suspended_branch(git_dir)


def head_branch(git_dir: str) -> str:
    """Return the branch that HEAD names, or "" if it is detached. Only a reftable needs a process."""
    head = read_small(git_dir, "HEAD")
    if head == REFTABLE_HEAD:
        head = Git(git_dir).ask("symbolic-ref", "-q", "HEAD") or ""
    ref = head.removeprefix("ref: ")
    return ref.removeprefix(_HEADS) if ref.startswith(_HEADS) else ""


def suspended_branch(git_dir: str) -> str:
    """Return the branch that a rebase or bisect will go back to."""
    for name in ("rebase-merge/head-name", "rebase-apply/head-name"):
        ref = read_small(git_dir, name)
        if ref.startswith(_HEADS):
            return ref.removeprefix(_HEADS)
    bisect_start = read_small(git_dir, "BISECT_START")
    return "" if is_object_id(bisect_start) else bisect_start
