"""Make a worktree's directory again, from its branch, from what git still has of it, and from a checkpoint."""

import os
from collections.abc import Callable

from loopctl.checkpoints import history, pins
from loopctl.checkpoints.model import Checkpoint, Extras, read_extras
from loopctl.checkpoints.restore.rebase_work import Carried, carry
from loopctl.checkpoints.restore.write_files import (
    mark_intended,
    restore_operation,
    restore_sparse_mode,
    set_marks,
    write_files,
)
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git import checkout, sparse, worktree_files
from loopctl.git.index import DRAFT, replace_index, set_entries
from loopctl.git.objects import read_blobs
from loopctl.git.plumbing import Git
from loopctl.git.status import id_of
from loopctl.worktrees.diagnose import branches
from loopctl.worktrees.diagnose.damage import Diagnosis
from loopctl.worktrees.repair import leftover_index
from loopctl.worktrees.repair.build_folder import Staging
from loopctl.worktrees.repair.receipt import Receipt, count
from loopctl.worktrees.repair.worktreeinclude import copy_included

Progress = Callable[[str], None]


def rebuild(place: WorktreeStore, found: Diagnosis, receipt: Receipt, progress: Progress) -> None:
    saved = _checkpoint_for(place, found)
    with Staging(place) as staging:
        build = Rebuild(staging, found.branch, receipt, saved)
        with staging.reporting(progress):
            if found.git_dir:
                build.reattach(found.git_dir)
            else:
                assert found.tip
                build.create(found.tip.commit)
        build.bring_back_work()
        build.finish()


def _checkpoint_for(place: WorktreeStore, found: Diagnosis) -> Checkpoint | None:
    if found.git_dir and place.record().get("birth") == worktree_files.birth_of(found.git_dir):
        return history.newest(place)  # Uncommitted work follows a switch of branches.
    return branches.work_for(place, found.branch)


class Rebuild:
    """Call `reattach` or `create`, then `bring_back_work`, then `finish`."""

    def __init__(self, staging: Staging, branch: str, receipt: Receipt, saved: Checkpoint | None) -> None:
        self.staging, self.place, self.branch, self.receipt, self.saved = staging, staging.place, branch, receipt, saved
        self.extras = read_extras(self.place.git(), saved) if saved else None
        self.admin = staging.new_admin
        self.tip = ""
        self.has_leftover = False
        self.intended: list[str] = []
        self.carried = Carried()
        self.all_is_back = False

    @property
    def git(self) -> Git:
        return self.place.git(self.admin, self.staging.path).using(GIT_INDEX_FILE=os.path.join(self.admin, DRAFT))

    def reattach(self, admin: str) -> None:
        self.admin = admin
        os.mkdir(self.staging.path)
        self.tip = self.git.commit_of("HEAD")
        same_worktree = self.place.record().get("birth") == worktree_files.birth_of(admin)
        self.has_leftover = leftover_index.load_index(self.git, self.tip, self.saved, same_worktree, self.receipt)
        if self.has_leftover:
            self.intended = leftover_index.take_out_intended(self.git, self.tip)
            checkout.check_out_index(self.git, sparse=bool(sparse.sparse_mode(self.git)))
        else:
            checkout.check_out_tree(self.git, self.tip or "--empty")
        self._report_commit()

    def create(self, commit: str) -> None:
        repo, git, saved = self.place.repo, self.place.git(), self.saved
        on_branch = bool(self.branch)
        if saved and saved.detached and (not self.branch or self._is_mid_rebase(commit)):
            commit, on_branch = saved.head, False
        unborn = bool(saved and not saved.head and commit == saved.base)
        self.tip = "" if unborn else commit
        plain = on_branch and not unborn and not (self.extras and self.extras.sparse)
        if (
            plain
            and checkout.libgit2_suits(git, commit)
            and checkout.add_with_libgit2(repo, self.staging.path, self.branch)
        ):
            os.rename(os.path.join(self.admin, "index"), os.path.join(self.admin, DRAFT))
        else:
            checkout.add_without_files(git, self.staging.path, commit)
            if self.extras:
                restore_sparse_mode(self.git, self.extras)
            checkout.check_out_tree(self.git, commit)
        if on_branch:
            self.git.run("symbolic-ref", "-m", "loopctl: create worktree", "HEAD", f"refs/heads/{self.branch}")
        if unborn and os.path.exists(log := os.path.join(self.admin, "logs/HEAD")):
            os.unlink(log)  # It names the stand-in commit, which would pass for the tip of a deleted branch.
        at_the_same_point = saved and self.tip == saved.head and saved.detached != on_branch
        if at_the_same_point and self.extras and restore_operation(self.git, self.extras):
            self.receipt.restored.append("git's unfinished merge, rebase or cherry-pick")
        self._report_commit()

    def bring_back_work(self) -> None:
        saved, extras, git = self.saved, self.extras, self.git
        if saved and extras:
            self.carried = carried = carry(git, saved, extras, self.tip, leftover=self.has_leftover)
            set_entries(git, carried.index, carried.conflicts)
            write_files(git, carried.files, carried.verbatim)
            if not self.has_leftover and not carried.refusal:
                set_marks(git, extras)
        if self.has_leftover:
            mark_intended(git, self.intended)
            leftover_index.write_conflicts(git, except_for=self.carried.files)
        included = copy_included(self.place.repo, self.staging.path)
        if included:
            self.receipt.restored.append(f"{count(len(included), 'ignored file')} from the main checkout")
        if saved and extras:
            self._report_work(saved, extras)

    def finish(self) -> None:
        """Whatever did not come back is pinned before the worktree is there to bury it."""
        place, back = self.place, self.receipt.checkpoint
        newest = history.newest(place)
        if newest and newest != self.saved and history.is_only_copy(place.git(), newest):
            pins.pin(place, newest.ref, newest.commit)
        if back and back != newest:
            pins.pin(place, back.ref, back.commit)  # So that it is found again after a kill.
        self.receipt.not_restored += leftover_index.never_saved(self.git, has_checkpoint=bool(self.saved))
        if back and back.key != place.key:
            pins.move_history(WorktreeStore(place.repo, history.worktree_of(place.repo, back)), place)
        replace_index(self.admin)
        self.admin = self.staging.register(self.admin)
        place.note(birth=worktree_files.mark_birth(self.admin), admin=os.path.basename(self.admin), retired="")
        if newest:
            place.announce()
        self.staging.move_into_place(self.admin)
        if back and self.all_is_back:
            pins.unpin(place, back.commit)

    def _report_work(self, saved: Checkpoint, extras: Extras) -> None:
        carried, receipt = self.carried, self.receipt
        shadowed = [path for path, entry in carried.files.items() if entry and self.staging.is_shadowed(path)]
        if carried.refusal and history.is_only_copy(self.place.git(), saved):
            pins.pin(self.place, saved.ref, saved.commit)
            receipt.held_back(saved, carried.refusal)
        if carried.refusal:
            return
        receipt.brought_back(saved, saved.changes - len(carried.superseded) - len(shadowed))
        receipt.not_restored += extras.left_out.items()
        if self.tip != saved.head and carried.files:
            receipt.notes.append("The branch had moved on, so that work was merged onto its tip")
        if carried.superseded or shadowed:
            pins.pin(self.place, saved.ref, saved.commit)
            receipt.held_back(saved, f"newer versions were kept of {', '.join((carried.superseded + shadowed)[:10])}")
        else:
            self.all_is_back = True

    def _report_commit(self) -> None:
        if self.tip:
            self.receipt.restored.insert(0, f"the files of {self.branch or 'the detached commit'} at {self.tip[:10]}")

    def _is_mid_rebase(self, branch_tip: str) -> bool:
        """Whether the checkpoint was made during a rebase that is still the branch's latest news."""
        admin = self.extras.admin if self.extras else {}
        started_from = [id_of(entry) for name, entry in admin.items() if name.endswith("/orig-head")]
        return any(text.decode().strip() == branch_tip for text in read_blobs(self.place.git(), started_from))
