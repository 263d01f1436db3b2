"""Tell whether a new worktree holds nothing but its commit and copies of what the user has."""

from loopctl.git.objects import index_entries
from loopctl.git.plumbing import Git
from loopctl.git.status import ARGUMENTS, Status
from loopctl.repository import Repository
from loopctl.system.atomic_files import DRAFT_SUFFIX
from loopctl.worktrees.furnish.lend import digest_of
from loopctl.worktrees.furnish.users_checkout import changed_paths, checkout_git


def holds_only_copies(repo: Repository, git: Git, base: str, users_top: str) -> bool:
    """Ignored files count as work too, since only `clean` names those and asks before it deletes them."""
    status = Status(git.start(*ARGUMENTS, "--ignore-submodules=none"))
    if status.head != base or status.changed_submodules or status.unreadable:
        return False
    if status.staged and not _user_has_staged(repo, users_top, status.staged):
        return False
    paths = changed_paths(status).union(git.fields("ls-files", "-z", "--others"))
    finished = [path for path in paths if not path.endswith(DRAFT_SUFFIX)]
    return all(_is_copy(git.work_tree, path, (users_top, repo.root)) for path in finished)


def _user_has_staged(repo: Repository, users_top: str, staged: dict[str, str]) -> bool:
    users_git = checkout_git(repo, users_top)
    if users_git is None:
        return False
    theirs = index_entries(users_git)
    return all(theirs.get(path, "") == entry for path, entry in staged.items())


def _is_copy(worktree: str, path: str, sources: tuple[str, ...]) -> bool:
    if path.endswith("/"):
        return False  # This is a repository of its own.
    digest = digest_of(worktree, path)
    return any(digest == digest_of(source, path) for source in sources)
