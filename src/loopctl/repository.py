"""Find the repository from its files alone, so that it works when git can't: in a broken or deleted worktree."""

import os

from loopctl.errors import LoopctlError

STAGING_PREFIX = "loopctl-tmp-"
"""Starts the names of a worktree, and of its admin folder, while it is being built or removed."""


class Repository:
    """Where a repository's parts are. All paths are as `real_path` gives them."""

    def __init__(self, common_dir: str, root: str, *, bare: bool, checkout: str | None) -> None:
        self.common_dir = common_dir
        self.root = root
        """The main checkout. In a bare repository, the folder that relative paths start from."""
        self.bare = bare
        self.checkout = checkout
        """The top of the worktree that the search began in, if it began in one."""

    def data(self, *parts: str) -> str:
        """Return a path in loopctl's own folder, which `git clean` and worktree removal can't reach."""
        return os.path.join(self.common_dir, "loopctl", *parts)

    def insist_on_presence(self) -> None:
        """For a process that may outlive it. Writing there would leave a folder that `git clone` refuses to fill."""
        if not os.path.isdir(os.path.join(self.common_dir, "objects")):
            raise LoopctlError(
                f"The repository at {self.root} is gone",
                "If it was moved, resume there. If it had a remote: clone it, `loopctl remote set`, `loopctl resume`.",
            )

    def relative(self, path: str) -> str:
        """Spell a path as it is stored: from the root, so that records survive a move of the repository."""
        below = path.removeprefix(self.root + os.sep)
        if below and below != path:
            return os.path.normpath(below)  # This gives what relpath would, in less time.
        return os.path.relpath(path, self.root)

    def absolute(self, stored: str) -> str:
        return self.resolve(os.path.join(self.root, stored))

    def resolve(self, path: str) -> str:
        """Return `real_path`. No folder lists a deleted worktree, so it is spelled as git or its store has it."""
        found = real_path(path)
        if os.path.lexists(found) or not ignores_case(found):
            return found
        from loopctl.spelling import spelled_as_in

        known = spelled_as_in(_checkpointed_worktrees(self), found)
        return spelled_as_in(self.linked_worktrees(), known)

    def shown(self, path: str) -> str:
        """Spell a path as it is printed: relative inside the main checkout, absolute elsewhere."""
        if is_inside(path, self.root):
            return self.relative(path)
        return path

    def linked_worktrees(self) -> dict[str, str]:
        """Map the path of each registered worktree, present or not, to its admin folder."""
        admins = os.path.join(self.common_dir, "worktrees")
        if not os.path.isdir(admins):
            return {}
        found = {}
        for name in sorted(os.listdir(admins)):
            if name.startswith(STAGING_PREFIX):
                continue
            admin = os.path.join(admins, name)
            dot_git = read_pointer(os.path.join(admin, "gitdir"))
            if dot_git:
                found[os.path.dirname(dot_git)] = admin
        return found

    def checkouts(self) -> list[str]:
        """List the main checkout, and then the linked worktrees that are on disk."""
        linked = [path for path in self.linked_worktrees() if os.path.isdir(path)]
        return [self.root, *linked]


def find_repository(start: str) -> Repository:
    """Find the repository around `start`, which need not exist any more.

    In a broken worktree, `checkout` is that worktree, never the one around it.
    """
    folders = _with_parents(real_path(start))
    for depth, folder in enumerate(folders):
        repository = _repository_of_checkout(folder)
        if repository:
            repository.checkout = _broken_worktree(repository, folders[:depth]) or repository.checkout
            return repository
    # A checkout further up wins, because a clone can bring a bare repository, and so commands, among its files.
    for depth, folder in enumerate(folders):
        if _is_git_dir(folder):
            repository = _open(folder, checkout=None, is_main=False)
            repository.checkout = _broken_worktree(repository, folders[:depth])
            return repository
    raise LoopctlError(f"{start} is not in a git repository", "Change into one, or run `loopctl -C DIR ...`.")


def real_path(path: str) -> str:
    """Return the one absolute path of a file: with symlinks resolved, and spelled as on disk."""
    found = _without_symlinks(path)
    if not ignores_case(found):
        return found
    from loopctl.spelling import spelled_as_on_disk  # Where case matters, hooks are spared this import.

    return spelled_as_on_disk(found)


def ignores_case(path: str) -> bool:
    """Tell whether the file system ignores case at this absolute path, by trying the nearest name that can show it."""
    folder, name = os.path.split(path)
    while name:
        if name != name.swapcase() and os.access(path, os.F_OK):
            respelled = os.path.join(folder, name.swapcase())
            return os.access(respelled, os.F_OK) and _is_same_entry(path, respelled)
        path = folder
        folder, name = os.path.split(path)
    return False


def _is_same_entry(path: str, other: str) -> bool:
    try:
        return os.path.samestat(os.lstat(path), os.lstat(other))
    except OSError:
        return False


def _without_symlinks(path: str) -> str:
    """Do what os.path.realpath does. Where the kernel can say, that takes three calls, not one for each folder."""
    try:
        descriptor = os.open(path, os.O_PATH)
    except (AttributeError, OSError):
        return os.path.realpath(path)
    try:
        found = os.readlink(f"/proc/self/fd/{descriptor}")
    except OSError:
        return os.path.realpath(path)
    finally:
        os.close(descriptor)
    if found.endswith(" (deleted)"):
        return os.path.realpath(path)
    return found


def is_inside(path: str, folder: str) -> bool:
    """Tell whether `path` is `folder` or lies below it."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def read_pointer(file: str, prefix: str = "") -> str | None:
    """Return the path in one of git's one-line link files: `.git`, `gitdir` or `commondir`."""
    try:
        with open(file, "rb") as stream:
            text = os.fsdecode(stream.read(8192)).rstrip("\r\n")
    except OSError:
        return None
    if not text.startswith(prefix):
        return None
    target = text.removeprefix(prefix)
    if not target or "\0" in target:
        return None
    return real_path(os.path.join(os.path.dirname(file), target))


def _linked_git_dir(folder: str) -> str | None:
    """Return where the folder's `.git` points, if that is a link file."""
    return read_pointer(os.path.join(folder, ".git"), "gitdir: ")


def _repository_of_checkout(folder: str) -> Repository | None:
    """Open the repository that the folder's `.git` leads to, if there is one."""
    dot_git = os.path.join(folder, ".git")
    git_dir = real_path(dot_git) if os.path.isdir(dot_git) else _linked_git_dir(folder)
    if git_dir is None:
        return None
    if _is_git_dir(git_dir):
        return _open(git_dir, checkout=folder, is_main=True)
    # An admin folder may have been pruned, so its place says more than its `commondir` file.
    common_dir = os.path.dirname(os.path.dirname(git_dir))
    if not _is_git_dir(common_dir) or _belongs_to_a_copy(folder, git_dir):
        return None
    return _open(common_dir, checkout=folder, is_main=False)


def _belongs_to_a_copy(worktree: str, admin: str) -> bool:
    """Tell whether the worktree lies in a copy of its repository. Such worktrees still point at the original."""
    if read_pointer(os.path.join(admin, "gitdir")) == os.path.join(worktree, ".git"):
        return False
    for parent in _with_parents(worktree):
        copied_admin = os.path.join(parent, ".git", "worktrees", os.path.basename(admin))
        if copied_admin != admin and os.path.isdir(copied_admin):
            return True
    return False


def _broken_worktree(repository: Repository, passed_folders: list[str]) -> str | None:
    """Return the first worktree among the folders that the search passed because their `.git` led nowhere."""
    if not passed_folders:
        return None
    known = set(repository.linked_worktrees()) | _checkpointed_worktrees(repository)
    for folder in passed_folders:
        if folder in known or _linked_git_dir(folder):
            return folder
    return None


def _checkpointed_worktrees(repository: Repository) -> set[str]:
    stores = repository.data("worktrees")
    if not os.path.isdir(stores):
        return set()
    paths = [read_pointer(os.path.join(stores, key, "path")) for key in os.listdir(stores)]
    return {path for path in paths if path}


def _with_parents(folder: str) -> list[str]:
    folders = [folder]
    while folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
        folders.append(folder)
    return folders


def _is_git_dir(folder: str) -> bool:
    return all(os.path.exists(os.path.join(folder, part)) for part in ("objects", "refs", "config"))


def _open(common_dir: str, *, checkout: str | None, is_main: bool) -> Repository:
    """Work out the repository's root. `is_main` says that the `.git` of `checkout` is the common dir itself."""
    _check_owner(common_dir)
    core = _core_settings(common_dir)
    bare = core.get("bare") == "true"
    parent = os.path.dirname(common_dir)
    if is_main and checkout:
        root = checkout
    elif "worktree" in core:
        root = real_path(os.path.join(common_dir, core["worktree"]))
    elif os.path.basename(common_dir) == ".git" or _linked_git_dir(parent) == common_dir:
        root = parent
    else:
        root = common_dir
        bare = True
    if bare and is_main:
        checkout = None  # The folder around a bare repository holds worktrees, but is none.
    return Repository(common_dir, root, bare=bare, checkout=checkout)


def _check_owner(common_dir: str) -> None:
    """Refuse another user's repository unless git's `safe.directory` allows it, since its config can name commands."""
    if os.stat(common_dir).st_uid == os.geteuid():
        return
    import subprocess

    folder = common_dir
    if os.path.basename(common_dir) == ".git":
        folder = os.path.dirname(common_dir)
    answer = subprocess.run(["git", "-C", folder, "rev-parse"], capture_output=True, check=False)
    if answer.returncode != 0:
        raise LoopctlError(
            f"{folder} belongs to another user", "If you trust it: `git config --global --add safe.directory DIR`."
        )


def _core_settings(common_dir: str) -> dict[str, str]:
    """Read the `[core]` lines that git itself wrote. Asking git would cost every hook a process."""
    settings = {}
    in_core = False
    for line in _config_lines(common_dir):
        if line.startswith("["):
            in_core = line.lower().startswith("[core]")
        elif in_core:
            key, _, value = line.partition("=")
            settings[key.strip().lower()] = value.strip().strip('"')
    return settings


def _config_lines(common_dir: str) -> list[str]:
    lines = []
    for name in ("config", "config.worktree"):
        path = os.path.join(common_dir, name)
        if os.path.exists(path):
            with open(path, "rb") as file:
                lines += os.fsdecode(file.read()).split("\n")
    return [line.strip() for line in lines]
