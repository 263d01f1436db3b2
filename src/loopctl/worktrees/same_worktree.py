"""Tell a worktree's folder from a later one at the same path.

File times can't, since an agent may touch every file, and nor can inodes, which file systems reuse. So an identity
is a random token in git's admin folder. git discards it with that folder, and loopctl whenever it links a folder.
A folder that someone else links with the old admin folder shows by its `.git` file, which lacks our marks.

A birth, in git/admin_files.py, is of the registration instead, and outlasts a repair that recreates the folder.
"""

import os
import stat
from contextlib import suppress

from loopctl.git.admin_files import admins_folder, mark_birth, read_small
from loopctl.repository import Repository, read_pointer
from loopctl.system.atomic_files import write_atomic

_MAIN_CHECKOUT = "main"
_TOKEN_FILE = "loopctl-identity"
_KEPT_LINK = "loopctl-link"


def ensure_identity(path: str) -> str:
    """Mark the folder if it has no mark, and return its identity, which is empty while it is gone."""
    link = os.path.join(path, ".git")
    if os.path.isdir(link):
        return _MAIN_CHECKOUT
    admin = read_pointer(link, "gitdir: ")
    if not admin or not os.path.isdir(admin):
        return _modification_time(link)
    try:
        token = _token_for(link, admin) or _write_token(link, admin)
    except OSError:
        return _modification_time(link)
    return f"{os.path.basename(admin)}/{token}"


def is_same_worktree(repo: Repository, path: str, identity: str) -> bool:
    """Say whether the worktree that had `identity` is still there. A driver polls this, so it only reads files."""
    link = os.path.join(path, ".git")
    if not os.path.exists(link):
        return False
    if os.path.isdir(link):
        return identity == _MAIN_CHECKOUT
    if identity.isdecimal():
        return identity == _modification_time(link)
    admin_name, _, token = identity.partition("/")
    return bool(token) and _still_has_token(repo, link, admin_name, token)


def forget_identity(admin: str) -> None:
    """Make the folder that is linked with `admin` next count as a new worktree."""
    for name in (_TOKEN_FILE, _KEPT_LINK):
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(admin, name))


def _still_has_token(repo: Repository, link: str, admin_name: str, token: str) -> bool:
    # The link is empty for a moment while it is being rewritten.
    admin = read_pointer(link, "gitdir: ") or os.path.join(admins_folder(repo), admin_name)
    if os.path.basename(admin) != admin_name:
        return False
    try:
        # An admin folder that was pruned, or can't be read, is no sign that the worktree's files are new.
        return _token_for(link, admin) == token or not os.path.isdir(admin)
    except PermissionError:
        return True


def _token_for(link: str, admin: str) -> str:
    """Return the admin folder's token, or "" if it has none or that was made for another `.git` file."""
    return read_small(admin, _TOKEN_FILE) if _is_marked(link, admin) else ""


def _is_marked(link: str, admin: str) -> bool:
    """Either mark will do. `sed -i` replaces the file but keeps its mode, and `chmod` does the opposite."""
    try:
        is_executable = bool(os.stat(link).st_mode & stat.S_IXUSR)
        return is_executable or os.path.samefile(link, os.path.join(admin, _KEPT_LINK))
    except FileNotFoundError:
        return True  # No hard link could be kept, so the token alone decides.


def _mark(link: str, admin: str) -> None:
    with suppress(OSError):  # The file may be another user's.
        os.chmod(link, os.stat(link).st_mode | stat.S_IXUSR)
    with suppress(OSError):  # The worktree may lie on another file system.
        os.link(link, os.path.join(admin, _KEPT_LINK))


def _write_token(link: str, admin: str) -> str:
    mark_birth(admin)  # A save leaves git's folder as it is, so a worktree that the user made gets this mark here.
    forget_identity(admin)
    _mark(link, admin)
    token = os.urandom(8).hex()
    write_atomic(os.path.join(admin, _TOKEN_FILE), f"{token}\n".encode())
    return token


def _modification_time(link: str) -> str:
    """Return the identity that earlier versions stored. It also serves where no token can be kept."""
    try:
        return str(os.stat(link).st_mtime_ns)
    except OSError:
        return ""
