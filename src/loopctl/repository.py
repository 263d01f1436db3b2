"""Find the repository from its files alone, so that it works when git can't: in a broken or deleted worktree."""

import os

from loopctl.errors import LoopctlError

STAGING_PREFIX = "loopctl-tmp-"
"""Starts the names of a worktree, and of its admin folder, while it is being built or removed."""


class Repository:
    """All paths are absolute, with symlinks resolved."""

    def __init__(self, common_dir: str, root: str, *, bare: bool, checkout: str | None) -> None:
        self.common_dir = common_dir
        self.root = root
        """The main checkout. In a bare repository, the folder that relative paths start from."""
        self.bare = bare
        self.checkout = checkout
        """The top of the worktree that the search began in, if it began in one."""

    def data(self, *parts: str) -> str:
        """A path in loopctl's own folder, which `git clean` and worktree removal can't reach."""
        return os.path.join(self.common_dir, "loopctl", *parts)

    def relative(self, path: str) -> str:
        """How a path is stored, so that records survive a move of the repository."""
        below = path.removeprefix(self.root + os.sep)
        return os.path.normpath(below) if below and below != path else os.path.relpath(path, self.root)

    def absolute(self, stored: str) -> str:
        return real_path(os.path.join(self.root, stored))

    def shown(self, path: str) -> str:
        """How a path is printed: relative inside the main checkout, absolute elsewhere."""
        return self.relative(path) if is_inside(path, self.root) else path

    def linked_worktrees(self) -> dict[str, str]:
        """Each registered worktree's path, present or not, with its admin folder."""
        parent = os.path.join(self.common_dir, "worktrees")
        found = {}
        for name in sorted(os.listdir(parent)) if os.path.isdir(parent) else ():
            admin = os.path.join(parent, name)
            if not name.startswith(STAGING_PREFIX) and (link := read_pointer(os.path.join(admin, "gitdir"))):
                found[os.path.dirname(link)] = admin
        return found

    def checkouts(self) -> list[str]:
        """The main checkout and the linked worktrees that are on disk."""
        return [self.root, *(path for path in self.linked_worktrees() if os.path.isdir(path))]


def find_repository(start: str) -> Repository:
    """`start` need not exist any more. In a broken worktree, `checkout` is that worktree, never the one around it."""
    folders = _with_parents(os.path.realpath(start))
    for depth, folder in enumerate(folders):
        if repository := _repository_of(folder):
            repository.checkout = _broken_worktree(repository, folders[:depth]) or repository.checkout
            return repository
    # A checkout further up wins, because a clone can bring a bare repository, and so commands, among its files.
    if bare_folder := next(filter(_is_git_dir, folders), None):
        repository = _open(bare_folder, checkout=None, is_main=False)
        repository.checkout = _broken_worktree(repository, folders[: folders.index(bare_folder)])
        return repository
    raise LoopctlError(f"{start} is not in a git repository", "Change into one, or run `loopctl -C DIR ...`.")


def real_path(path: str) -> str:
    """As os.path.realpath. Where the kernel can say, it takes three calls, not one for each folder."""
    try:
        descriptor = os.open(path, os.O_PATH)
    except (AttributeError, OSError):
        return os.path.realpath(path)
    try:
        found = os.readlink(f"/proc/self/fd/{descriptor}")
        return os.path.realpath(path) if found.endswith(" (deleted)") else found
    except OSError:
        return os.path.realpath(path)
    finally:
        os.close(descriptor)


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def read_pointer(file: str, prefix: str = "") -> str | None:
    """The path in one of git's one-line link files: `.git`, `gitdir` or `commondir`."""
    try:
        with open(file, "rb") as stream:
            text = os.fsdecode(stream.read(8192)).rstrip("\r\n")
    except OSError:
        return None
    if not text.startswith(prefix) or text == prefix or "\0" in text:
        return None
    return real_path(os.path.join(os.path.dirname(file), text[len(prefix) :]))


def _repository_of(folder: str) -> Repository | None:
    dot_git = os.path.join(folder, ".git")
    git_dir = os.path.realpath(dot_git) if os.path.isdir(dot_git) else read_pointer(dot_git, "gitdir: ")
    if git_dir is None:
        return None
    if _is_git_dir(git_dir):
        return _open(git_dir, checkout=folder, is_main=True)
    # An admin folder may have been pruned, so its place says more than its `commondir` file.
    common_dir = os.path.dirname(os.path.dirname(git_dir))
    if not _is_git_dir(common_dir) or _belongs_to_a_copy(folder, git_dir):
        return None
    return _open(common_dir, checkout=folder, is_main=False)


def _belongs_to_a_copy(folder: str, admin: str) -> bool:
    """When a repository is copied, the worktrees inside the copy still point at the original."""
    if read_pointer(os.path.join(admin, "gitdir")) == os.path.join(folder, ".git"):
        return False
    twins = (os.path.join(parent, ".git", "worktrees", os.path.basename(admin)) for parent in _with_parents(folder))
    return any(twin != admin and os.path.isdir(twin) for twin in twins)


def _broken_worktree(repository: Repository, folders: list[str]) -> str | None:
    if not folders:
        return None
    known = {*repository.linked_worktrees()}
    if os.path.isdir(places := repository.data("worktrees")):
        known.update(read_pointer(os.path.join(places, key, "path")) or "" for key in os.listdir(places))
    return next((path for path in folders if path in known or read_pointer(f"{path}/.git", "gitdir: ")), None)


def _with_parents(folder: str) -> list[str]:
    folders = [folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def _is_git_dir(folder: str) -> bool:
    return all(os.path.exists(os.path.join(folder, part)) for part in ("objects", "refs", "config"))


def _open(common_dir: str, *, checkout: str | None, is_main: bool) -> Repository:
    _check_owner(common_dir)
    core = _core_settings(common_dir)
    bare = core.get("bare") == "true"
    parent = os.path.dirname(common_dir)
    if is_main and checkout:
        root = checkout
    elif "worktree" in core:
        root = os.path.realpath(os.path.join(common_dir, core["worktree"]))
    elif os.path.basename(common_dir) == ".git" or read_pointer(f"{parent}/.git", "gitdir: ") == common_dir:
        root = parent
    else:
        root, bare = common_dir, True
    return Repository(common_dir, root, bare=bare, checkout=None if bare and is_main else checkout)


def _check_owner(common_dir: str) -> None:
    """Another user's repository could name commands in loopctl's config; git's `safe.directory` decides."""
    if os.stat(common_dir).st_uid == os.geteuid():
        return
    import subprocess

    folder = os.path.dirname(common_dir) if os.path.basename(common_dir) == ".git" else common_dir
    if subprocess.run(["git", "-C", folder, "rev-parse"], capture_output=True, check=False).returncode:
        raise LoopctlError(
            f"{folder} belongs to another user", "If you trust it: `git config --global --add safe.directory DIR`."
        )


def _core_settings(common_dir: str) -> dict[str, str]:
    """The `[core]` lines that git itself wrote; asking git would cost every hook a process."""
    settings, in_core = {}, False
    for name in ("config", "config.worktree"):
        if not os.path.exists(path := os.path.join(common_dir, name)):
            continue
        with open(path, "rb") as file:
            for line in map(str.strip, os.fsdecode(file.read()).split("\n")):
                if line.startswith("["):
                    in_core = line.lower().startswith("[core]")
                elif in_core:
                    key, _, value = line.partition("=")
                    settings[key.strip().lower()] = value.strip().strip('"')
    return settings
