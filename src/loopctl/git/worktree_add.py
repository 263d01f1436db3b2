"""Create a worktree and check its files out: with pygit2, or with git where libgit2 would be wrong or slow."""

import os
from contextlib import suppress

from loopctl.git.admin_files import admins_folder, read_small
from loopctl.git.plumbing import Git, join_fields
from loopctl.git.program import GitError
from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic
from loopctl.system.folder_removal import remove_tree

SET_ASIDE_MARK = ".left-"
"""Follows the name of a staging folder that could not be removed."""

_LOCAL_SETTINGS_BEYOND_LIBGIT2 = (
    r"^(extensions\.(refstorage|objectformat|partialclone)|remote\..*\.promisor"
    r"|core\.(sparsecheckout|splitindex|attributesfile)|index\.sparse|includeif\..*|attr\.tree)$"
)
_USER_SETTINGS_BEYOND_LIBGIT2 = r"^core\.(attributesfile|sparsecheckout)$"
_MOST_FILES = 2000
"""libgit2 checks out on one core, and at 10,000 files takes more than twice as long as git."""
_CONVERTING_ATTRIBUTES = ("filter", "working-tree-encoding", "ident")
_CONFIG_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS")
_ON_ALL_CORES = ("-c", "checkout.workers=0")
_PRESENT_TAG = "H "
"""What `ls-files -t` puts before a path that is neither skipped nor in conflict."""


def libgit2_suits(git: Git, commit: str) -> bool:
    """Tell whether libgit2 would check this commit out rightly and quickly.

    Its silent faults matter most: it runs no filter and knows no sparse checkout.
    """
    if any(name in os.environ for name in _CONFIG_VARIABLES):
        return False
    if _count_files(git, commit) > _MOST_FILES:
        return False
    if _has_settings_beyond_libgit2(git):
        return False
    return not _may_convert_files(git, commit)


def _count_files(git: Git, commit: str) -> int:
    return git.run("ls-tree", "-r", "-z", "--name-only", commit).count(b"\0")


def _has_settings_beyond_libgit2(git: Git) -> bool:
    local = git.ask("config", "--local", "--get-regexp", _LOCAL_SETTINGS_BEYOND_LIBGIT2) or ""
    anywhere = git.ask("config", "--get-regexp", _USER_SETTINGS_BEYOND_LIBGIT2) or ""
    settings = local.splitlines() + anywhere.splitlines()
    return any(not setting.endswith(" false") for setting in settings)


def _may_convert_files(git: Git, commit: str) -> bool:
    """Tell whether any attributes file, in the commit or outside it, mentions a conversion."""
    config_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    for path in (f"{git.git_dir}/info/attributes", f"{config_home}/git/attributes", "/etc/gitattributes"):
        text = read_small(path)
        if any(attribute in text for attribute in _CONVERTING_ATTRIBUTES):
            return True
    patterns = [f"-e{attribute}" for attribute in _CONVERTING_ATTRIBUTES]
    return git.ask("grep", "-q", *patterns, commit, "--", ":(glob)**/.gitattributes") is not None


def add_with_libgit2(repo: Repository, path: str, branch: str) -> bool:
    """Register the worktree and check it out. Return False, with nothing left behind, if libgit2 refuses."""
    import pygit2

    name = os.path.basename(path)
    try:
        repository = pygit2.Repository(repo.common_dir)
        repository.add_worktree(name, path, repository.references[f"refs/heads/{branch}"])
    except (pygit2.GitError, OSError, ValueError, KeyError):
        remove_staging(repo, path)
        return False
    # libgit2 writes an absolute path here, which would break when the repository moves.
    write_atomic(os.path.join(admins_folder(repo), name, "commondir"), b"../..\n")
    return True


def add_without_files(git: Git, path: str, commit: str) -> None:
    """Register an empty worktree. It is detached, because git takes a branch's name for a tag of that name."""
    git.run("worktree", "add", "--quiet", "--no-checkout", "--detach", "--", path, commit)


def check_out_tree(git: Git, commit: str) -> None:
    """Fill an empty worktree and its index from a commit, within the sparse patterns."""
    git.run(*_ON_ALL_CORES, "read-tree", "--reset", "-u", commit)


def check_out_index(git: Git, *, sparse: bool) -> None:
    """Write the index's files. Only a sparse checkout leaves out those marked skip-worktree."""
    command = (*_ON_ALL_CORES, "checkout-index", "--force", "--index")
    if sparse:
        # The files are named, because before 2.36 `--all` wrote those outside the sparse patterns too.
        listed = git.fields("ls-files", "-z", "-t")
        present = [entry.removeprefix(_PRESENT_TAG) for entry in listed if entry.startswith(_PRESENT_TAG)]
        git.run(*command, "-z", "--stdin", input=join_fields(present))
        return
    try:
        git.run(*command, "--all", "--ignore-skip-worktree-bits")
    except GitError as error:
        if "unknown option" not in error.stderr:
            raise
        git.run(*command, "--all")  # Before 2.36 git ignored those bits unasked.


def remove_staging(repo: Repository, path: str) -> None:
    """Remove a staging folder and its admin folder, which hold nothing that can't be made again."""
    admin = os.path.join(admins_folder(repo), os.path.basename(path))
    # Without this link git passes the admin folder over, rather than failing on half of one.
    with suppress(OSError):
        os.unlink(os.path.join(admin, "gitdir"))
    for folder in (path, admin):
        try:
            remove_tree(folder)
        except OSError:
            # What stays must not be in the way of the next repair. `clean` tries again, and names it.
            os.rename(folder, f"{folder}{SET_ASIDE_MARK}{os.urandom(3).hex()}")
