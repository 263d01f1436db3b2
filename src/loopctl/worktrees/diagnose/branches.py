"""Who knows a branch: where its tip was, which worktree has it, and which branch a worktree was on. Reads only."""

import os

from loopctl.checkpoints import history
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.worktree_store import WorktreeStore, known_stores
from loopctl.git import worktree_files
from loopctl.git.plumbing import Git
from loopctl.git.refs import list_refs
from loopctl.repository import Repository
from loopctl.worktrees.diagnose.damage import Tip

_SWITCH = "checkout: moving from "


def is_branch_name(repo: Repository, name: str) -> bool:
    if name.startswith("-") or name == "HEAD" or "\0" in name:
        return False
    return Git(repo.common_dir).ask("check-ref-format", f"refs/heads/{name}") is not None


def has_tip(repo: Repository, branch: str) -> bool:
    """Whether the ref is there and well formed. Starts no process unless refs are in a reftable."""
    ref = f"refs/heads/{branch}"
    if worktree_files.uses_reftable(repo):
        return bool(Git(repo.common_dir).commit_of(ref))
    if os.path.isfile(os.path.join(repo.common_dir, ref)):
        return worktree_files.is_object_id(text := worktree_files.read_small(repo.common_dir, ref)) or text.startswith(
            "ref: "
        )
    return f" {ref}\n" in worktree_files.read_small(repo.common_dir, "packed-refs") + "\n"


def holder_of(repo: Repository, branch: str) -> str:
    """The worktree, present or not, that has the branch checked out or is rebasing or bisecting it."""
    git_dirs = repo.linked_worktrees() | ({} if repo.bare else {repo.root: repo.common_dir})
    return next((path for path, git_dir in git_dirs.items() if worktree_files.branch_of(git_dir) == branch), "")


def find_tip(repo: Repository, branch: str, git_dir: str = "") -> Tip | None:
    """`git_dir` is that of a worktree whose HEAD names the branch."""
    git = Git(repo.common_dir)
    if has_tip(repo, branch) and (commit := git.commit_of(f"refs/heads/{branch}")):
        return Tip(commit)
    logged = [new for _, new, _ in worktree_files.read_reflog(os.path.join(repo.common_dir, "logs/refs/heads", branch))]
    if git_dir and last_switch(git_dir) in ("", branch):
        logged += [new for _, new, _ in head_log(git_dir)]
    if commit := next(filter(None, git.resolve([f"{name}^{{commit}}" for name in logged[:100]])), ""):
        return Tip(commit, "the reflog")
    return _furthest(git, _remembered_tips(repo, git, branch))


def head_log(git_dir: str) -> list[tuple[str, str, str]]:
    return [
        entry
        for entry in worktree_files.read_reflog(os.path.join(git_dir, "logs/HEAD"))
        if worktree_files.is_object_id(entry[1])
    ]


def last_switch(git_dir: str) -> str:
    return next((text.rpartition(" to ")[2] for *_, text in head_log(git_dir) if text.startswith(_SWITCH)), "")


def branch_named_like(repo: Repository, path: str) -> str:
    """For a worktree that nothing recorded: `loop-x` or `x` suits `loop/x`, if no other branch does."""
    name, branches = os.path.basename(path), worktree_files.local_branches(repo)
    for spell in (str, lambda branch: branch.replace("/", "-"), lambda branch: branch.removeprefix("worktree-")):
        if len(matches := [branch for branch in branches if spell(branch) == name]) == 1:
            return matches[0]
    matches = [branch for branch in branches if os.path.basename(branch) == name]
    return matches[0] if len(matches) == 1 else ""


def work_for(place: WorktreeStore, branch: str) -> Checkpoint | None:
    """The checkpoint that a worktree made anew at this place, on this branch, should get."""
    repo = place.repo
    if (newest := history.newest(place)) and branch in ("", newest.branch):
        return newest
    if not branch:
        return None
    registered = {repo.root, place.path, *repo.linked_worktrees()}
    elsewhere = (history.newest(other) for other in known_stores(repo) if other.path not in registered)
    candidates = [*history.pinned(repo, place.path), *filter(None, elsewhere)]
    return max((found for found in candidates if found.branch == branch), key=lambda found: found.time, default=None)


def _remembered_tips(repo: Repository, git: Git, branch: str) -> list[Tip]:
    tips = []
    if checkpoint := history.newest_on_branch(repo, branch):
        rebased = (f"{checkpoint.extras}:admin/rebase-{kind}/orig-head" for kind in ("merge", "apply"))
        before_rebase = [git.text("cat-file", "blob", blob) for blob in git.resolve(list(rebased)) if blob]
        tips.append(Tip(next(iter(before_rebase), checkpoint.head), f"checkpoint {checkpoint.id}"))
    for git_dir in (repo.common_dir, *repo.linked_worktrees().values()):
        left = (old for old, _, text in head_log(git_dir) if text.startswith(f"{_SWITCH}{branch} to "))
        tips += [Tip(commit, "the reflog") for commit in list(left)[:1]]
    remotes = sorted(list_refs(git, f"refs/remotes/*/{branch}").items(), key=lambda item: "/origin/" not in item[0])
    tips += [Tip(commit, ref.removeprefix("refs/remotes/")) for ref, commit in remotes]
    readable = git.resolve([f"{tip.commit}^{{commit}}" for tip in tips])
    return [tip for tip, found in zip(tips, readable, strict=True) if found]


def _furthest(git: Git, tips: list[Tip]) -> Tip | None:
    """The first, unless another continues it."""
    best = None
    for tip in tips:
        if best is None or (tip.commit != best.commit and git.is_ancestor(best.commit, tip.commit)):
            best = tip
    return best
