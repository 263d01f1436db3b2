"""Say whether a branch exists, which worktree has it, and which branch suits a folder's name."""

import os
from collections.abc import Collection

from loopctl.git import admin_files
from loopctl.git.plumbing import Git
from loopctl.repository import Repository, ignores_case
from loopctl.spelling import spelled_as_in


def is_branch_name(repo: Repository, name: str) -> bool:
    if name.startswith("-") or name == "HEAD" or "\0" in name:
        return False
    return Git(repo.common_dir).ask("check-ref-format", f"refs/heads/{name}") is not None


def has_tip(repo: Repository, branch: str) -> bool:
    """Say whether the branch's ref is there and well formed. Only a reftable needs a process."""
    ref = f"refs/heads/{branch}"
    if admin_files.uses_reftable(repo):
        return bool(Git(repo.common_dir).commit_of(ref))
    # The file is read before it is looked for, because a gc may move it into `packed-refs` in between.
    text = admin_files.read_small(repo.common_dir, ref)
    if text or has_ref_file(repo, branch):
        return admin_files.is_object_id(text) or text.startswith("ref: ")
    packed_refs = admin_files.read_small(repo.common_dir, "packed-refs")
    return f" {ref}\n" in f"{packed_refs}\n"


def has_ref_file(repo: Repository, branch: str) -> bool:
    """Say whether the branch has a file of its own, whatever that holds."""
    return os.path.isfile(os.path.join(repo.common_dir, f"refs/heads/{branch}"))


def branches_at(repo: Repository, commit: str) -> list[str]:
    return [branch for branch, tip in admin_files.local_branches(repo).items() if tip == commit]


def holder_of(repo: Repository, branch: str) -> str:
    """Return the worktree, present or not, that has the branch checked out or is rebasing or bisecting it."""
    holders = _holders(repo)
    if _names_ignore_case(repo):
        branch = spelled_as_in(holders, branch)
    return holders.get(branch, "")


def known_spelling(repo: Repository, branch: str) -> str:
    """Spell a branch as its worktree or git has it, where another spelling would reach the same ref."""
    if not _names_ignore_case(repo):
        return branch
    listed = spelled_as_in(admin_files.local_branches(repo), branch)
    return spelled_as_in(_holders(repo), listed)


def _names_ignore_case(repo: Repository) -> bool:
    """A branch is a file, except in a reftable."""
    return ignores_case(os.path.join(repo.common_dir, "refs")) and not admin_files.uses_reftable(repo)


def _holders(repo: Repository) -> dict[str, str]:
    """Map each branch that is in use to the first worktree that has it."""
    git_dirs = dict(repo.linked_worktrees())
    if not repo.bare:
        git_dirs[repo.root] = repo.common_dir
    holders: dict[str, str] = {}
    for path, git_dir in git_dirs.items():
        holders.setdefault(admin_files.branch_of(git_dir), path)
    return holders


def branch_named_like(repo: Repository, path: str) -> str:
    """Guess the branch of a worktree that nothing recorded, from its folder's name."""
    return branch_for_folder(os.path.basename(path), admin_files.local_branches(repo))


def branch_for_folder(name: str, branches: Collection[str]) -> str:
    """Return the one branch that the name suits, as `loop-x` and `x` suit `loop/x`, or ""."""
    closest_first = (
        [branch for branch in branches if branch == name],
        [branch for branch in branches if branch.replace("/", "-") == name],
        [branch for branch in branches if branch.removeprefix("worktree-") == name],
        [branch for branch in branches if os.path.basename(branch) == name],
    )
    for matches in closest_first:
        if len(matches) == 1:
            return matches[0]
    return ""
