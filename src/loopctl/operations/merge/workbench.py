"""What every step of a merge works with."""

from dataclasses import dataclass

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.driver.git_ceiling import ceiling_variable
from loopctl.driver.run import Run
from loopctl.git.admin_files import head_branch
from loopctl.git.as_user import UsersGit
from loopctl.git.plumbing import Git
from loopctl.system.printable import argument


@dataclass(frozen=True)
class Workbench:
    run: Run
    git: Git
    """For the loop's worktree."""
    branch: str
    base: str
    lock: int
    """The descriptor of the repository's merge lock."""
    mark: str
    """It is in the environment of the agent and of the user's commands, so that they can be found after a kill."""

    @property
    def store(self) -> WorktreeStore:
        return WorktreeStore(self.run.repo, self.run.worktree)

    @property
    def head(self) -> str:
        return self.git.commit_of("HEAD")

    @property
    def is_on_its_branch(self) -> bool:
        return head_branch(self.git.git_dir) == self.branch

    @property
    def is_merging(self) -> bool:
        return bool(self.git.commit_of("MERGE_HEAD"))

    @property
    def name(self) -> str:
        """The loop's ID as the user would type it."""
        return argument(self.run.record.id)

    def as_user(self, checkout: str = "") -> UsersGit:
        """Return git for a checkout, which is the loop's worktree unless another is named."""
        checkout = checkout or self.run.worktree
        return UsersGit(checkout, ceiling_variable(self.run.repo, checkout), self.lock)
