"""Find where a deleted or damaged branch last stood: in a reflog, a checkpoint or a remote."""

from loopctl.checkpoints import history
from loopctl.checkpoints.model import Checkpoint
from loopctl.git.plumbing import Git
from loopctl.git.refs import list_refs
from loopctl.repository import Repository
from loopctl.worktrees.diagnose import branches, reflogs
from loopctl.worktrees.diagnose.damage import Tip

_REFLOG_ENTRIES_TRIED = 100
_FROM_REFLOG = "the reflog"


def find_tip(repo: Repository, branch: str, git_dir: str = "") -> Tip | None:
    """Return the branch's tip, or else the best memory of it. `git_dir` is of a worktree whose HEAD names it."""
    git = Git(repo.common_dir)
    if branches.has_tip(repo, branch) and (commit := git.commit_of(f"refs/heads/{branch}")):
        return Tip(commit)
    if commit := _newest_logged(repo, git, branch, git_dir):
        return Tip(commit, _FROM_REFLOG)
    return _furthest(git, _remembered_tips(repo, git, branch))


def _newest_logged(repo: Repository, git: Git, branch: str, git_dir: str) -> str:
    """Return the newest commit that was logged for the branch and can still be read."""
    logged = reflogs.branch_commits(repo, branch)
    if git_dir and reflogs.last_switch(git_dir) in ("", branch):
        logged += reflogs.head_commits(git_dir)
    for commit in _readable_commits(git, logged[:_REFLOG_ENTRIES_TRIED]):
        if commit:
            return commit
    return ""


def _remembered_tips(repo: Repository, git: Git, branch: str) -> list[Tip]:
    """Return the places where the branch has been, the most trusted first."""
    tips = []
    if checkpoint := history.newest_on_branch(repo, branch):
        tips.append(Tip(_tip_in_checkpoint(git, checkpoint), f"checkpoint {checkpoint.id}"))
    for git_dir in (repo.common_dir, *repo.linked_worktrees().values()):
        if commit := reflogs.tip_when_left(git_dir, branch):
            tips.append(Tip(commit, _FROM_REFLOG))
    tips += _remote_tips(git, branch)
    readable = _readable_commits(git, [tip.commit for tip in tips])
    return [tip for tip, commit in zip(tips, readable, strict=True) if commit]


def _tip_in_checkpoint(git: Git, checkpoint: Checkpoint) -> str:
    """Return where the checkpoint's branch stood. During a rebase that is where the rebase began, and not HEAD."""
    rebase_starts = [f"{checkpoint.extras}:admin/rebase-{kind}/orig-head" for kind in ("merge", "apply")]
    for blob in git.resolve(rebase_starts):
        if blob:
            return git.text("cat-file", "blob", blob)
    return checkpoint.head


def _remote_tips(git: Git, branch: str) -> list[Tip]:
    commits = list_refs(git, f"refs/remotes/*/{branch}")
    origin_first = sorted(commits, key=lambda ref: "/origin/" not in ref)
    return [Tip(commits[ref], ref.removeprefix("refs/remotes/")) for ref in origin_first]


def _readable_commits(git: Git, commits: list[str]) -> list[str]:
    """Return the commits, with "" in place of each that the repository no longer has."""
    return git.resolve([f"{commit}^{{commit}}" for commit in commits])


def _furthest(git: Git, tips: list[Tip]) -> Tip | None:
    """Return the first tip, unless a later one continues it."""
    if not tips:
        return None
    best, *others = tips
    for tip in others:
        if tip.commit != best.commit and git.is_ancestor(best.commit, tip.commit):
            best = tip
    return best
