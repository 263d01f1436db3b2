"""What git's small files say of a worktree. Reading them starts no process, and works where git gives up."""

import os

from loopctl.git.plumbing import Git
from loopctl.git.refs import list_refs
from loopctl.repository import Repository, read_pointer

_HEADS = "refs/heads/"
_REFTABLE_STAND_IN = ".invalid"
_BIRTH_MARK = "loopctl-birth"


def git_dir_of(repo: Repository, path: str) -> str | None:
    """The worktree's own git dir, provided that it and the worktree point at each other."""
    dot_git = os.path.join(path, ".git")
    if path == repo.root and not repo.bare:
        return repo.common_dir if os.path.exists(dot_git) else None
    admin = read_pointer(dot_git, "gitdir: ")
    if admin and os.path.dirname(admin) == admins_folder(repo) and read_pointer(f"{admin}/gitdir") == dot_git:
        return admin
    return None


def admins_folder(repo: Repository) -> str:
    return os.path.join(repo.common_dir, "worktrees")


def admin_stem(git_dir: str) -> str:
    """Its name without the suffix that reattaching gave it."""
    return os.path.basename(git_dir).partition("+")[0]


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
    """Empty for an absent file."""
    try:
        with open(os.path.join(*parts), "rb") as file:
            return os.fsdecode(file.read()).strip("\r\n\0")
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return ""


def is_object_id(text: str) -> bool:
    return len(text) in (40, 64) and not text.strip("0123456789abcdef") and bool(text.strip("0"))


def uses_reftable(repo: Repository) -> bool:
    return os.path.isdir(os.path.join(repo.common_dir, "reftable"))


def local_branches(repo: Repository) -> dict[str, str]:
    """Each branch's tip, or "" where its file is damaged."""
    if uses_reftable(repo):
        tips = list_refs(Git(repo.common_dir), _HEADS)
    else:
        packed = (line.partition(" ") for line in read_small(repo.common_dir, "packed-refs").split("\n"))
        tips = {ref: tip for tip, _, ref in packed if ref.startswith(_HEADS)}
        for parent, _, names in os.walk(os.path.join(repo.common_dir, _HEADS)):
            for file in (os.path.join(parent, name) for name in names if not name.endswith(".lock")):
                tips[os.path.relpath(file, repo.common_dir)] = read_small(file)
    return {ref.removeprefix(_HEADS): tip for ref, tip in tips.items()}


def head_branch(git_dir: str) -> str:
    """Empty when HEAD is detached. Only reftable needs a process."""
    head = read_small(git_dir, "HEAD").removeprefix("ref: ")
    if head == _HEADS + _REFTABLE_STAND_IN:
        head = Git(git_dir).ask("symbolic-ref", "-q", "HEAD") or ""
    return head.removeprefix(_HEADS) if head.startswith(_HEADS) else ""


def suspended_branch(git_dir: str) -> str:
    """The branch that a rebase or bisect will return to."""
    for name in ("rebase-merge/head-name", "rebase-apply/head-name"):
        if (ref := read_small(git_dir, name)).startswith(_HEADS):
            return ref.removeprefix(_HEADS)
    start = read_small(git_dir, "BISECT_START")
    return "" if is_object_id(start) else start


def branch_of(git_dir: str) -> str:
    return head_branch(git_dir) or suspended_branch(git_dir)


def read_reflog(file: str) -> list[tuple[str, str, str]]:
    """Newest first: the old id, the new id and the message."""
    entries = []
    for line in reversed(read_small(file).split("\n")):
        header, _, message = line.partition("\t")
        if len(words := header.split(" ")) > 2:
            entries.append((words[0], words[1], message))
    return entries
