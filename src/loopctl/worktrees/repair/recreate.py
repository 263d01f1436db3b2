"""Make a worktree's directory anew, from its branch, from what git still has of it, and from a checkpoint."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from loopctl.checkpoints import history, pins
from loopctl.checkpoints.model import Checkpoint, Extras, read_extras
from loopctl.checkpoints.nested_history import add_checkpoints, copies_with_work
from loopctl.checkpoints.restore.apply_changes import drop_lost_entries
from loopctl.checkpoints.restore.nested_folders import Place, fill_all
from loopctl.checkpoints.restore.nested_report import NestedReport
from loopctl.checkpoints.restore.rebase_work import Carried, carry
from loopctl.checkpoints.restore.write_files import (
    mark_intended,
    restore_operation,
    restore_sparse_mode,
    set_marks,
    write_files,
    write_index_files,
)
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.errors import LoopctlError
from loopctl.git import admin_files, sparse, worktree_add
from loopctl.git.index import DRAFT, replace_index, set_entries
from loopctl.git.nested import is_populated, submodule_names
from loopctl.git.objects import read_blobs
from loopctl.git.plumbing import Git
from loopctl.git.program import GitError
from loopctl.git.status import id_of
from loopctl.system.printable import counted
from loopctl.worktrees.diagnose.checkpoint_choice import checkpoint_for
from loopctl.worktrees.diagnose.damage import Diagnosis
from loopctl.worktrees.furnish.changes import Changes
from loopctl.worktrees.furnish.git_settings import drop_inherited_settings
from loopctl.worktrees.furnish.ignore_rules import NOT_IGNORED
from loopctl.worktrees.furnish.origin import read_origin
from loopctl.worktrees.furnish.users_checkout import checkout_git
from loopctl.worktrees.furnish.worktreeinclude import copy_included, included_files
from loopctl.worktrees.repair import leftover_index
from loopctl.worktrees.repair.link_files import note_admin
from loopctl.worktrees.repair.receipt import NEVER_SAVED, Receipt
from loopctl.worktrees.repair.staging_folder import Progress, StagingFolder

_PATHS_NAMED = 10


def recreate(store: WorktreeStore, diagnosis: Diagnosis, receipt: Receipt, progress: Progress) -> None:
    if diagnosis.git_dir and _was_last_saved(store, diagnosis.git_dir):
        saved = history.newest(store)  # Uncommitted work follows a switch of branches.
    else:
        saved = checkpoint_for(store, diagnosis.branch)
    with StagingFolder(store) as staging:
        builder = _Builder(staging, diagnosis.branch, receipt, saved, read_origin(store).checkout)
        with staging.reporting(progress):
            if diagnosis.git_dir:
                builder.reattach(diagnosis.git_dir)
            else:
                assert diagnosis.tip
                builder.create(diagnosis.tip.commit)
        builder.restore_work()
        builder.report_never_saved()
        builder.finish()


def create_fresh(store: WorktreeStore, branch: str, commit: str, users_top: str, changes: Changes | None) -> Receipt:
    """Make a worktree of a branch that is at `commit`, like the user's checkout and with no work from a checkpoint."""
    with StagingFolder(store) as staging:
        builder = _Builder(staging, branch, Receipt(store.path), None, users_top)
        builder.create(commit)
        for path, why in builder.unwritten.items():
            raise LoopctlError(f"{path} can't be checked out: {why}", "Mend that, then run the command again.")
        if changes:
            builder.write_changes(changes)
        builder.restore_work()
        builder.finish()
    return builder.receipt


def _was_last_saved(store: WorktreeStore, admin: str) -> bool:
    """Say whether the store's newest checkpoint is of this admin folder's worktree, and not of an earlier one."""
    birth = store.record().birth
    return bool(birth) and birth == admin_files.birth_of(admin)


class _Builder:
    """Builds one worktree. Call `reattach` or `create`, then `restore_work`, then `finish`."""

    def __init__(
        self, staging: StagingFolder, branch: str, receipt: Receipt, saved: Checkpoint | None, users_top: str
    ) -> None:
        self.staging = staging
        self.store = staging.store
        self.branch = branch
        self.receipt = receipt
        self.saved = saved
        self.users_top = users_top
        """The checkout that the worktree was started from, or else the main one."""
        self.extras = read_extras(self.store.git(), saved) if saved else None
        self.admin = staging.new_admin
        self.tip = ""
        """The commit that is checked out, which is "" on a branch that has none yet."""
        self.has_leftover_index = False
        self.intended: list[str] = []
        """The paths that the leftover index had as intent-to-add."""
        self.unwritten: dict[str, str] = {}
        """The committed and staged files that git could not write, with the reason."""
        self.unwritten_work: dict[str, str] = {}
        """The same for the checkpoint's files."""
        self.all_work_is_back = False

    @property
    def git(self) -> Git:
        """A git that works on the staging folder and on the draft of the index."""
        return self.store.git(self.admin, self.staging.path).using(GIT_INDEX_FILE=os.path.join(self.admin, DRAFT))

    def reattach(self, admin: str) -> None:
        """Check out the files of an admin folder that survived, with what was staged there."""
        self.admin = admin
        git = self.git
        os.mkdir(self.staging.path)
        self.tip = git.commit_of("HEAD")
        self.has_leftover_index = leftover_index.copy_to_draft(
            git, self.tip, self.saved, self.receipt, same_worktree=_was_last_saved(self.store, admin)
        )
        if self.has_leftover_index:
            self.intended = leftover_index.take_out_intended(git, self.tip)
            with self._file_by_file_on_failure():
                worktree_add.check_out_index(git, sparse=bool(sparse.sparse_mode(git)))
        else:
            with self._file_by_file_on_failure(self.tip):
                worktree_add.check_out_tree(git, self.tip or "--empty")
        self._report_commit()

    def create(self, commit: str) -> None:
        """Make a new admin folder, and check out `commit`, or the checkpoint's if the worktree was detached there."""
        saved = self.saved
        on_branch = bool(self.branch)
        if saved and saved.detached and (not self.branch or self._was_rebasing_from(commit)):
            commit = saved.head
            on_branch = False
        # Before the first commit, a checkpoint's base is an empty commit that stands in for one.
        is_unborn = saved is not None and not saved.head and commit == saved.base
        self.tip = "" if is_unborn else commit
        self._check_out(commit, is_branch_tip=on_branch and not is_unborn)
        if on_branch:
            self.git.run("symbolic-ref", "-m", "loopctl: create worktree", "HEAD", f"refs/heads/{self.branch}")
        if is_unborn:
            self._discard_head_log()
        self._restore_unfinished_operation(on_branch=on_branch)
        self._report_commit()

    def write_changes(self, changes: Changes) -> None:
        """Write the uncommitted work of the user's checkout."""
        carried = changes.carried
        set_entries(self.git, carried.index)
        self.receipt.add_left_out(write_files(self.git, carried.files, carried.verbatim))
        mark_intended(self.git, changes.intent_to_add)

    def restore_work(self) -> None:
        """Write the uncommitted work, and the files that `.worktreeinclude` names."""
        carried = Carried()
        if self.saved and self.extras:
            carried = self._write_saved_work(self.saved, self.extras)
        self.receipt.has_every_file = all(carried.files.values()) and not self.unwritten
        if self.has_leftover_index:
            mark_intended(self.git, self.intended)
            leftover_index.write_conflicts(self.git, except_for=carried.files)
        included = copy_included(self.git, included_files(self.store.repo, self.users_top))
        if included.copied:
            self.receipt.restored.append(f"{counted(len(included.copied), 'ignored file')} that .worktreeinclude names")
        self.receipt.add_left_out(dict.fromkeys(included.not_ignored, NOT_IGNORED))
        if self.saved and self.extras:
            self._account_for_work(self.saved, self.extras, carried)

    def finish(self) -> None:
        """Put the worktree in place. Whatever did not come back is pinned before the worktree is there to bury it."""
        store = self.store
        restored = self.receipt.checkpoint
        newest = history.newest(store)
        if newest and newest != self.saved and history.is_only_copy(store.git(), newest):
            self._pin(newest)
        if restored and restored != newest:
            self._pin(restored)  # The pin lets it be found again after a kill.
        if restored and restored.key != store.key:
            pins.move_history(WorktreeStore(store.repo, history.worktree_of(store.repo, restored)), store)
        replace_index(self.admin)
        self.admin = self.staging.register(self.admin)
        note_admin(store, self.admin, retired="")
        if newest:
            store.announce()
        self._fill_nested_repositories()
        self.staging.move_into_place(self.admin)
        if restored and self.all_work_is_back:
            pins.unpin(store, restored.commit)

    def _was_rebasing_from(self, branch_tip: str) -> bool:
        """Say whether the checkpoint was made during a rebase that is still the branch's latest news."""
        admin_files = self.extras.admin if self.extras else {}
        rebase_starts = [id_of(entry) for name, entry in admin_files.items() if name.endswith("/orig-head")]
        return any(text.decode().strip() == branch_tip for text in read_blobs(self.store.git(), rebase_starts))

    def _check_out(self, commit: str, *, is_branch_tip: bool) -> None:
        users_git = checkout_git(self.store.repo, self.users_top)
        is_sparse = bool(self.extras.sparse if self.extras else users_git and sparse.sparse_mode(users_git))
        if is_branch_tip and not is_sparse and self._try_libgit2(commit):
            return
        worktree_add.add_without_files(self.store.git(), self.staging.path, commit)
        if self.users_top != self.store.repo.root:
            drop_inherited_settings(self.admin)
        if self.extras:
            restore_sparse_mode(self.git, self.extras)
        elif users_git:
            sparse.copy_sparse_mode(users_git, self.git)
        with self._file_by_file_on_failure(commit):
            worktree_add.check_out_tree(self.git, commit)

    @contextmanager
    def _file_by_file_on_failure(self, commit: str = "") -> Iterator[None]:
        """Let one file that git can't write, such as a lost LFS object, cost no other. `commit` fills the index."""
        try:
            yield
        except GitError as error:
            if error.disk_full:
                raise
            if commit:
                self.git.run("read-tree", commit)
            self.unwritten = write_index_files(self.git)
            self.receipt.add_left_out(self.unwritten)

    def _try_libgit2(self, commit: str) -> bool:
        if not worktree_add.libgit2_suits(self.store.git(), commit):
            return False
        if not worktree_add.add_with_libgit2(self.store.repo, self.staging.path, self.branch):
            return False
        os.rename(os.path.join(self.admin, "index"), os.path.join(self.admin, DRAFT))
        return True

    def _discard_head_log(self) -> None:
        """Remove the log that names the stand-in commit, which would pass for the tip of a deleted branch."""
        log = os.path.join(self.admin, "logs/HEAD")
        if os.path.exists(log):
            os.unlink(log)

    def _restore_unfinished_operation(self, *, on_branch: bool) -> None:
        """Restore a merge, rebase or cherry-pick, provided that HEAD is just as the checkpoint had it."""
        if not self.saved or not self.extras:
            return
        was_on_branch = not self.saved.detached
        if self.tip != self.saved.head or on_branch != was_on_branch:
            return
        if restore_operation(self.git, self.extras):
            self.receipt.restored.append("git's unfinished merge, rebase or cherry-pick")

    def _write_saved_work(self, saved: Checkpoint, extras: Extras) -> Carried:
        git = self.git
        carried = carry(git, saved, extras, self.tip, leftover=self.has_leftover_index)
        drop_lost_entries(git, carried.index)
        set_entries(git, carried.index, carried.conflicts)
        self.unwritten_work = write_files(git, carried.files, carried.verbatim)
        if self.unwritten_work:
            write_index_files(git, self.unwritten_work)  # The version before the work is better than none.
        if not self.has_leftover_index and not carried.refusal:
            set_marks(git, extras)
        return carried

    def _account_for_work(self, saved: Checkpoint, extras: Extras, carried: Carried) -> None:
        """Report how much of the checkpoint came back, and pin it unless all of it did."""
        receipt = self.receipt
        if carried.refusal:
            if history.is_only_copy(self.store.git(), saved):
                self._pin(saved)
                receipt.add_pinned_work(saved, carried.refusal)
            return
        shadowed = [path for path, entry in carried.files.items() if entry and self.staging.is_shadowed(path)]
        kept_newer = carried.superseded + shadowed
        receipt.add_restored_work(saved, saved.changes - len(kept_newer) - len(self.unwritten_work))
        receipt.add_left_out(self.unwritten_work)
        receipt.add_left_out(extras.left_out)
        if self.tip != saved.head and carried.files:
            receipt.notes.append("The branch had moved on, so that work was merged onto its tip")
        if kept_newer:
            self._pin(saved)
            receipt.add_pinned_work(saved, f"newer versions were kept of {', '.join(kept_newer[:_PATHS_NAMED])}")
        elif self.unwritten_work:
            self._pin(saved)
        else:
            self.all_work_is_back = True

    def _fill_nested_repositories(self) -> None:
        """This needs the admin folder's final name, since submodules have their git dirs in it."""
        report = NestedReport()
        git = self.store.git(self.admin, self.staging.path)
        # `git worktree add` leaves submodules empty, so the user's own linked worktree may have filled none.
        user_has_filled_any = any(is_populated(self.users_top, path) for path in submodule_names(git))
        place = Place(git, self.store.path, self.users_top if user_has_filled_any else self.store.repo.root)
        fill_all(place, self.extras.nested if self.extras else {}, report)
        self.receipt.add_nested(report)
        if self.saved and report.lacks_saved_work and self.saved.has_nested_work:
            self._pin(self.saved)
            self.all_work_is_back = False
        if self.saved and report.restored:
            self._give_back_their_history(place, report.restored)

    def _give_back_their_history(self, place: Place, paths: list[str]) -> None:
        copies = copies_with_work(self.store)
        for path in copies.keys() & set(paths):
            link = os.path.join(self.staging.path, path, ".git")
            module = os.path.join(self.admin, "modules", submodule_names(place.git).get(path, path))
            git_dir = link if os.path.isdir(link) else module
            # The outer checkpoints keep that history all the same.
            with suppress(GitError):
                add_checkpoints(place.git, Git(git_dir, os.path.dirname(link)), copies[path])

    def _pin(self, checkpoint: Checkpoint) -> None:
        pins.pin(self.store, checkpoint.ref, checkpoint.commit)

    def _report_commit(self) -> None:
        if self.tip:
            self.receipt.restored.insert(0, f"the files of {self.branch or 'the detached commit'} at {self.tip[:10]}")

    def report_never_saved(self) -> None:
        """Name what neither git nor a checkpoint could have held."""
        report = self.receipt.add_not_restored
        if self.saved:
            report("ignored files, and edits made after the checkpoint", NEVER_SAVED)
        else:
            report("unstaged, untracked and ignored files", "there is no checkpoint; see `loopctl install-hooks`")
        if self.git.ask("config", "--type=bool", "core.fileMode") == "false":
            report("changes to the executable bit of tracked files", "core.fileMode is false")
