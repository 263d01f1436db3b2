"""Create a worktree from a branch: with pygit2, or with the git program where libgit2 would be wrong or slow."""

import os
import shutil

from loopctl.git.plumbing import Git
from loopctl.git.program import GitError
from loopctl.git.worktree_files import admins_folder, read_small
from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic

_BEYOND_LIBGIT2 = (
    r"^(extensions\.(refstorage|objectformat|partialclone)|remote\..*\.promisor"
    r"|core\.(sparsecheckout|splitindex|attributesfile)|index\.sparse|includeif\..*|attr\.tree)$"
)
_MOST_FILES = 2000
"""libgit2 checks out on one core, and at 10,000 files takes more than twice as long as git."""
_CONVERSIONS = ("filter", "working-tree-encoding", "ident")
_CONFIG_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS")


def libgit2_suits(git: Git, commit: str) -> bool:
    """The one place that chooses. Its silent faults matter most: it runs no filter and knows no sparse checkout."""
    if any(name in os.environ for name in _CONFIG_VARIABLES):
        return False
    if git.run("ls-tree", "-r", "-z", "--name-only", commit).count(b"\0") > _MOST_FILES:
        return False
    settings = (git.ask("config", "--local", "--get-regexp", _BEYOND_LIBGIT2) or "").splitlines()
    settings += (git.ask("config", "--get-regexp", r"^core\.(attributesfile|sparsecheckout)$") or "").splitlines()
    if any(not line.endswith(" false") for line in settings):
        return False
    config_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    outside = (f"{git.git_dir}/info/attributes", f"{config_home}/git/attributes", "/etc/gitattributes")
    if any(word in text for text in map(read_small, outside) for word in _CONVERSIONS):
        return False
    words = (f"-e{word}" for word in _CONVERSIONS)
    return git.ask("grep", "-q", *words, commit, "--", ":(glob)**/.gitattributes") is None


def add_with_libgit2(repo: Repository, path: str, branch: str) -> bool:
    """Registers the worktree and checks it out. False, with nothing left behind, if libgit2 refuses."""
    import pygit2

    try:
        repository = pygit2.Repository(repo.common_dir)
        repository.add_worktree(os.path.basename(path), path, repository.references[f"refs/heads/{branch}"])
    except (pygit2.GitError, OSError, ValueError, KeyError):
        remove_staging(repo, path)
        return False
    # libgit2 writes an absolute path here, which would break when the repository moves.
    write_atomic(os.path.join(admins_folder(repo), os.path.basename(path), "commondir"), b"../..\n")
    return True


def add_without_files(git: Git, path: str, commit: str) -> None:
    """Detached, because git takes a branch's name for the tag of that name if there is one."""
    git.run("worktree", "add", "--quiet", "--no-checkout", "--detach", "--", path, commit)


def check_out_tree(git: Git, commit: str) -> None:
    """Fills an empty worktree and its index, within the sparse patterns."""
    git.run("-c", "checkout.workers=0", "read-tree", "--reset", "-u", commit)


def check_out_index(git: Git, *, sparse: bool) -> None:
    command = ("-c", "checkout.workers=0", "checkout-index", "--all", "--force", "--index")
    try:
        git.run(*command, *([] if sparse else ["--ignore-skip-worktree-bits"]))
    except GitError as error:
        if "unknown option" not in error.stderr:
            raise
        git.run(*command)  # Before 2.36 git ignored those bits unasked.


def remove_staging(repo: Repository, path: str) -> None:
    """A staging folder and its admin folder hold nothing that can't be made again."""
    admin = os.path.join(admins_folder(repo), os.path.basename(path))
    if os.path.lexists(link := os.path.join(admin, "gitdir")):
        os.unlink(link)  # Without it git passes the admin folder over, rather than failing on half of one.
    for folder in (path, admin):
        if os.path.lexists(folder):
            remove_tree(folder)


def remove_tree(folder: str) -> None:
    try:
        shutil.rmtree(folder)
    except PermissionError:  # Package caches make their folders read-only.
        for parent, names, _ in os.walk(folder):
            for inner in (os.path.join(parent, name) for name in names):
                if not os.path.islink(inner):
                    os.chmod(inner, 0o700)
        shutil.rmtree(folder)
