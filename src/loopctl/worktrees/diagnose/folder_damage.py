"""Name the damage when a worktree's folder is missing, moved or not linked with a git dir."""

import os
from dataclasses import replace

from loopctl.checkpoints import history
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git import admin_files
from loopctl.git.plumbing import Git
from loopctl.repository import is_inside, read_pointer
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose import branches, git_dir_damage, moved_folders
from loopctl.worktrees.diagnose.checkpoint_choice import checkpoint_for
from loopctl.worktrees.diagnose.damage import Damage, Diagnosis, Tip
from loopctl.worktrees.diagnose.folder_contents import Contents, closest_commit, has_files, judge_contents
from loopctl.worktrees.diagnose.lost_tips import find_tip


def folder_damage(store: WorktreeStore, asked_branch: str, *, claim: bool) -> Diagnosis:
    """Diagnose a path that is not linked with a git dir."""
    if asked_branch and not branches.is_branch_name(store.repo, asked_branch):
        return _lost(store.path, asked_branch)
    admin = moved_folders.admin_for(store.repo, store.path)
    diagnosis = _Examination(store, admin, asked_branch, claim).diagnose()
    return replace(diagnosis, vanished=bool(admin) and not os.path.lexists(store.path))


class _Examination:
    def __init__(self, store: WorktreeStore, admin: str, asked_branch: str, claim: bool) -> None:
        self.store = store
        self.repo = store.repo
        self.path = store.path
        self.admin = admin
        """The admin folder that is registered for this path, or "" if git no longer lists it."""
        self.asked_branch = asked_branch
        self.claim = claim

    def diagnose(self) -> Diagnosis:
        dot_git = os.path.join(self.path, ".git")
        if not self._may_hold_a_worktree():
            return self._foreign("it is not a place for a worktree", "Give a worktree's own path.")
        if os.path.lexists(self.path) and not os.path.isdir(self.path):
            return self._foreign("a file stands at its path")
        if os.path.isdir(dot_git):
            return self._foreign("another repository stands at its path")
        if pointer := read_pointer(dot_git, "gitdir: "):
            return self._examine_link(pointer)
        if self.admin and (damage := git_dir_damage.head_damage(self.store, self.admin, self.asked_branch)):
            return damage
        if has_files(self.path):
            return self._examine_files()
        if new_path := moved_folders.find_moved(self.store, self.admin):
            return self._moved_to(new_path)
        return self._missing()

    def _may_hold_a_worktree(self) -> bool:
        if is_inside(self.repo.root, self.path):
            return False
        return self.repo.bare or not is_inside(self.path, self.repo.common_dir)

    def _examine_link(self, pointer: str) -> Diagnosis:
        """Diagnose a folder whose `.git` names `pointer`, which is not this repository's git dir for it."""
        namesake = os.path.join(admin_files.admins_folder(self.repo), os.path.basename(pointer))
        points_elsewhere = pointer != namesake
        if points_elsewhere and moved_folders.registered_path(pointer) == self.path:
            if self.admin and (twin := moved_folders.twin_here(self.repo, self.path, self.admin)):
                return self._moved_to(twin)
            return self._foreign("it is a worktree of another repository")
        if self.admin in ("", namesake) and self._is_unclaimed(namesake):
            return self._outdated_link(pointer, namesake)
        if points_elsewhere and (os.path.exists(pointer) or not self._seems_ours()):
            return self._foreign("it belongs to another repository")
        return self._intact_folder()

    def _is_unclaimed(self, admin: str) -> bool:
        """Say whether the admin folder exists, and no worktree is linked with it."""
        if not os.path.isdir(admin):
            return False
        registered = moved_folders.registered_path(admin)
        return not registered or not admin_files.git_dir_of(self.repo, registered)

    def _seems_ours(self) -> bool:
        return bool(self.admin or is_inside(self.path, self.repo.root) or self.store.record())

    def _outdated_link(self, pointer: str, admin: str) -> Diagnosis:
        if pointer == admin:
            damage = Damage.MOVED
            summary = f"it was moved from {moved_folders.registered_path(admin) or 'elsewhere'}"
        elif os.path.exists(pointer):
            damage = Damage.REPOSITORY_COPIED
            summary = "it still uses the repository that this one was copied from"
        else:
            damage = Damage.REPOSITORY_MOVED
            summary = "the repository was moved"
        branch = admin_files.branch_of(admin)
        return Diagnosis(self.path, branch, damage, summary, "rewrite its two link files", git_dir=admin)

    def _examine_files(self) -> Diagnosis:
        """Diagnose a folder that has files, but no link to say whose they are."""
        contents = self._judge_contents()
        if contents is Contents.WORKTREE:
            return self._intact_folder()
        if contents is Contents.REMNANT:
            return self._missing()
        hint = f"Move it away, or if its files are this worktree's: `loopctl recover --claim {argument(self.path)}`."
        return self._foreign("an unrelated directory stands at its path", hint)

    def _judge_contents(self) -> Contents:
        if self.store.record().repairing == "folder":
            return Contents.REMNANT  # A repair was cut off while it filled this folder in.
        saved = checkpoint_for(self.store, self.asked_branch)
        if self.admin:
            tip = Git(self.admin).commit_of("HEAD")
        else:
            branch = self._likely_branch(saved)
            if not branch and not saved:
                return Contents.UNRELATED
            tip = Git(self.repo.common_dir).commit_of(f"refs/heads/{branch}")
        commits = [tip] if tip else []
        if saved:
            commits.append(saved.files)
        return judge_contents(self.repo, self.path, commits, claim=self.claim)

    def _intact_folder(self) -> Diagnosis:
        """Diagnose a folder that has the worktree's files, and lacks only its link or its registration."""
        if not self.admin:
            return self._unlisted()
        branch = admin_files.branch_of(self.admin)
        summary = "its .git file is missing or wrong"
        return Diagnosis(self.path, branch, Damage.UNLINKED, summary, "rewrite that file", git_dir=self.admin)

    def _unlisted(self) -> Diagnosis:
        branch, tip = self._last_position()
        if not self.asked_branch and (not tip or self._is_taken(branch)):
            # A moved copy that turns up after its worktree was recreated can't have the branch too.
            branch, tip = self._position_from_files()
        if obstacle := self._obstacle(branch, tip):
            return obstacle
        position = f"on {branch}" if branch else "detached"
        remedy = f"register it again, {position}, keeping its files"
        return Diagnosis(self.path, branch, Damage.UNLISTED, "git no longer lists this directory", remedy, tip=tip)

    def _missing(self) -> Diagnosis:
        """Diagnose a worktree that has to be recreated."""
        diagnosis = self._deleted() if self.admin else self._gone()
        if diagnosis.damage in (Damage.DELETED, Damage.GONE) and os.path.isdir(self.path):
            return replace(diagnosis, damage=Damage.BARE_FOLDER, summary="a plain folder stands at its path")
        return diagnosis

    def _deleted(self) -> Diagnosis:
        if damage := git_dir_damage.object_damage(self.store, self.admin):
            return damage
        branch = admin_files.branch_of(self.admin)
        remedy = _with_work("reattach it to what git still has of it", history.newest(self.store))
        return Diagnosis(self.path, branch, Damage.DELETED, "its directory was deleted", remedy, git_dir=self.admin)

    def _gone(self) -> Diagnosis:
        branch, tip = self._last_position()
        if obstacle := self._obstacle(branch, tip):
            return obstacle
        summary = "its directory is gone, and git no longer lists it"
        remedy = _with_work(f"create it from {branch or 'its last commit'}", checkpoint_for(self.store, branch))
        return Diagnosis(self.path, branch, Damage.GONE, summary, remedy, tip=tip)

    def _likely_branch(self, saved: Checkpoint | None) -> str:
        if self.asked_branch:
            return self.asked_branch
        if saved:
            return saved.branch
        return branches.branch_named_like(self.repo, self.path)

    def _last_position(self) -> tuple[str, Tip | None]:
        """Return the branch and the tip of a worktree that git has forgotten."""
        saved = checkpoint_for(self.store, self.asked_branch)
        branch = self._likely_branch(saved)
        if branch and (tip := find_tip(self.repo, branch)):
            return branch, tip
        if saved and (saved.detached or not saved.head):
            return branch, Tip(saved.base)
        return branch, None

    def _position_from_files(self) -> tuple[str, Tip | None]:
        """Return the tip that the files are closest to, with its branch if it has just one and that is free."""
        commit = closest_commit(self.repo, self.path)
        tip = Tip(commit) if commit else None
        candidates = branches.branches_at(self.repo, commit)
        if len(candidates) == 1 and not self._is_taken(candidates[0]):
            return candidates[0], tip
        return "", tip

    def _is_taken(self, branch: str) -> bool:
        return bool(branch and branches.holder_of(self.repo, branch))

    def _obstacle(self, branch: str, tip: Tip | None) -> Diagnosis | None:
        """Name what stands in the way of registering the worktree on this branch."""
        if tip is None:
            return _lost(self.path, branch)
        if branch and (holder := branches.holder_of(self.repo, branch)):
            return self._branch_busy(branch, holder)
        if tip.source:
            return git_dir_damage.deleted_branch(self.repo, self.path, branch, tip)
        return None

    def _branch_busy(self, branch: str, holder: str) -> Diagnosis:
        if os.path.isdir(holder):
            remedy = "Switch that worktree to another branch, or carry on there."
            saved = checkpoint_for(self.store, branch)
            if saved and saved.changes:
                merge = f"git -C {argument(holder)} stash apply {saved.id}~0"
                remedy += f" `{merge}` takes this one's uncommitted work there."
        else:
            remedy = f"That worktree is missing too: `loopctl recover {argument(holder)}`."
        return Diagnosis(self.path, branch, Damage.BRANCH_BUSY, f"{branch} is checked out at {holder}", remedy)

    def _moved_to(self, new_path: str) -> Diagnosis:
        summary = f"it is now at {new_path}"
        return Diagnosis(self.path, self.asked_branch, Damage.MOVED, summary, "use it there", found_at=new_path)

    def _foreign(self, summary: str, remedy: str = "Move it away, then try again.") -> Diagnosis:
        return Diagnosis(self.path, self.asked_branch, Damage.FOREIGN, summary, remedy)


def _with_work(remedy: str, saved: Checkpoint | None) -> str:
    return f"{remedy}, with the work in checkpoint {saved.id}" if saved else remedy


def _lost(path: str, branch: str) -> Diagnosis:
    if os.path.isdir(path) and has_files(path):
        summary = f"nothing knows its branch {branch}".strip()
        remedy = f"Its files are still there. Name a branch: `loopctl recover --branch BRANCH {argument(path)}`."
    else:
        summary = f"Worktree and branch are gone: no checkpoint, reflog or remote knows {branch or 'its branch'}"
        remedy = "Begin again with `loopctl start`."
    return Diagnosis(path, branch, Damage.LOST, summary, remedy)
