"""Name what is wrong with a worktree. Reads only; repair.py has one remedy for each answer."""

import os
from dataclasses import replace

from loopctl.checkpoints import history
from loopctl.checkpoints.worktree_store import WorktreeStore, known_stores
from loopctl.errors import LoopctlError
from loopctl.git import worktree_files
from loopctl.git.plumbing import Git
from loopctl.repository import Repository, is_inside, read_pointer
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose import branches, git_dir_damage, moved_folders
from loopctl.worktrees.diagnose.damage import Damage, Diagnosis, Tip
from loopctl.worktrees.diagnose.folder_contents import Contents, closest_commit, has_files, judge


def diagnose(repo: Repository, path: str, branch: str = "", *, claim: bool = False) -> Diagnosis:
    """`branch` is the one it should be on, if known. `claim` takes a folder of unknown files as the worktree's."""
    place = WorktreeStore(repo, path)
    if git_dir := worktree_files.git_dir_of(repo, place.path):
        found = _examine(place, git_dir, branch, thorough=True)
    elif branch and not branches.is_branch_name(repo, branch):
        found = _lost(place, branch)
    else:
        admin = moved_folders.admin_for(repo, place.path)
        found = _examine_stray(place, admin, branch, claim)
        found = replace(found, vanished=bool(admin) and not os.path.lexists(place.path))
    return replace(found, asked_branch=branch, claim=claim)


def verify_worktree(repo: Repository, path: str, branch: str) -> None:
    """Raises unless `path` is the top of a worktree of this repository, on `branch` ("" for any)."""
    git_dir = worktree_files.git_dir_of(repo, os.path.realpath(path))
    found = (
        _examine(WorktreeStore(repo, path), git_dir, branch, thorough=False)
        if git_dir
        else diagnose(repo, path, branch)
    )
    if not found.healthy:
        raise as_error(repo, found)


def damaged_worktrees(repo: Repository) -> list[Diagnosis]:
    """Those that git lists, and those it has forgotten whose newest checkpoint is the only copy of some work."""
    registered = repo.linked_worktrees()
    paths = [*([] if repo.bare else [repo.root]), *registered]
    forgotten = (place for place in known_stores(repo) if place.path not in paths)
    paths += [place.path for place in forgotten if not is_retired(place) and history.holds_lost_work(place)]
    damaged = []
    for place in (WorktreeStore(repo, path) for path in paths):
        if git_dir := worktree_files.git_dir_of(repo, place.path):
            if not _looks_sound(repo, git_dir):
                damaged.append(_examine(place, git_dir, "", thorough=False))
        elif not is_retired(place):
            damaged.append(diagnose(repo, place.path))
    duplicates = {found.found_at for found in damaged} & {found.path for found in damaged}
    return [found for found in damaged if not found.healthy and found.found_at not in duplicates]


def is_known(repo: Repository, path: str) -> bool:
    place = WorktreeStore(repo, path)
    return place.path in (repo.root, *repo.linked_worktrees()) or bool(place.record() or history.newest(place))


def is_retired(place: WorktreeStore) -> bool:
    """Whether it was removed on purpose, and no other worktree has been made there since."""
    retired = place.record().get("retired")
    admin = place.repo.linked_worktrees().get(place.path) if retired else None
    return bool(retired) and (not admin or worktree_files.birth_of(admin) == retired)


def as_error(repo: Repository, found: Diagnosis) -> LoopctlError:
    hint = f"Run `loopctl recover {argument(found.path)}`." if found.repairable else found.remedy
    return LoopctlError(f"{repo.shown(found.path)}: {found.summary}", hint)


def _looks_sound(repo: Repository, git_dir: str) -> bool:
    if not git_dir_damage.has_sound_index(git_dir) or not (head := worktree_files.read_small(git_dir, "HEAD")):
        return False
    return (
        worktree_files.uses_reftable(repo)
        or worktree_files.is_object_id(head)
        or branches.has_tip(repo, worktree_files.head_branch(git_dir))
    )


def _examine(place: WorktreeStore, git_dir: str, asked: str, *, thorough: bool) -> Diagnosis:
    """A worktree whose links are in order."""
    found = git_dir_damage.head_damage(place, git_dir, asked) or git_dir_damage.index_damage(place, git_dir)
    if found := found or (git_dir_damage.object_damage(place, git_dir) if thorough else None):
        return found
    if asked not in ("", branch := worktree_files.branch_of(git_dir)):
        summary = f"it is {f'on {branch}' if branch else 'detached'}, not on {asked}"
        remedy = f"Run `git -C {argument(place.path)} switch -- {argument(asked)}`."
        return Diagnosis(place.path, branch, Damage.WRONG_BRANCH, summary, remedy)
    notes = git_dir_damage.lock_notes(git_dir)
    return Diagnosis(place.path, branch, Damage.NONE, "nothing is wrong", "", git_dir=git_dir, notes=notes)


def _examine_stray(place: WorktreeStore, admin: str, asked: str, claim: bool) -> Diagnosis:
    """A path that is not linked with a git dir."""
    repo, path = place.repo, place.path
    if is_inside(repo.root, path) or (is_inside(path, repo.common_dir) and not repo.bare):
        return _foreign(path, asked, "it is not a place for a worktree", "Give a worktree's own path.")
    if os.path.lexists(path) and not os.path.isdir(path):
        return _foreign(path, asked, "a file stands at its path")
    if os.path.isdir(os.path.join(path, ".git")):
        return _foreign(path, asked, "another repository stands at its path")
    if pointer := read_pointer(os.path.join(path, ".git"), "gitdir: "):
        return _examine_link(place, admin, pointer, asked)
    if admin and (found := git_dir_damage.head_damage(place, admin, asked)):
        return found
    contents = _judge_folder(place, admin, asked, claim) if has_files(path) else None
    if contents is Contents.UNRELATED:
        hint = f"Move it away, or if its files are this worktree's: `loopctl recover --claim {argument(path)}`."
        return _foreign(path, asked, "an unrelated directory stands at its path", hint)
    if contents is Contents.WORKTREE:
        return _unlinked(path, admin) if admin else _unlisted(place, asked)
    if contents is None and (moved_to := moved_folders.find_moved(place, admin)):
        return _moved(path, asked, moved_to)
    return _missing(place, admin, asked)


def _examine_link(place: WorktreeStore, admin: str, pointer: str, asked: str) -> Diagnosis:
    """A folder whose `.git` names a git dir that doesn't name it back."""
    repo, path = place.repo, place.path
    ours = os.path.join(worktree_files.admins_folder(repo), os.path.basename(pointer))
    registered = os.path.dirname(read_pointer(f"{ours}/gitdir") or "")
    unclaimed = os.path.isdir(ours) and not (registered and worktree_files.git_dir_of(repo, registered))
    if pointer != ours and read_pointer(f"{pointer}/gitdir") == os.path.join(path, ".git"):
        if admin and (twin := moved_folders.twin_here(repo, path, admin)):
            return _moved(path, asked, twin)
        return _foreign(path, asked, "it is a worktree of another repository")
    if unclaimed and admin in ("", ours):
        if pointer == ours:
            damage, summary = Damage.MOVED, f"it was moved from {registered or 'elsewhere'}"
        elif os.path.exists(pointer):
            damage, summary = Damage.REPOSITORY_COPIED, "it still uses the repository that this one was copied from"
        else:
            damage, summary = Damage.REPOSITORY_MOVED, "the repository was moved"
        return Diagnosis(
            path, worktree_files.branch_of(ours), damage, summary, "rewrite its two link files", git_dir=ours
        )
    if pointer != ours and (os.path.exists(pointer) or not (admin or is_inside(path, repo.root) or place.record())):
        return _foreign(path, asked, "it belongs to another repository")
    return _unlinked(path, admin) if admin else _unlisted(place, asked)


def _judge_folder(place: WorktreeStore, admin: str, asked: str, claim: bool) -> Contents:
    if place.record().get("repairing") == "folder":
        return Contents.REMNANT
    repo = place.repo
    saved = branches.work_for(place, asked)
    branch = "" if admin else asked or (saved.branch if saved else branches.branch_named_like(repo, place.path))
    if not (admin or saved or branch):
        return Contents.UNRELATED
    tip = Git(admin).commit_of("HEAD") if admin else Git(repo.common_dir).commit_of(f"refs/heads/{branch}")
    return judge(repo, place.path, list(filter(None, [tip, saved.files if saved else ""])), claim=claim)


def _missing(place: WorktreeStore, admin: str, asked: str) -> Diagnosis:
    path = place.path
    if admin:
        branch, tip, start = worktree_files.branch_of(admin), None, "reattach it to what git still has of it"
        if found := git_dir_damage.object_damage(place, admin):
            return found
    else:
        branch, tip = _origin(place, asked)
        if obstacle := _obstacle(place, branch, tip):
            return obstacle
        start = f"create it from {branch or 'its last commit'}"
    if os.path.isdir(path):
        damage, summary = Damage.BARE_FOLDER, "a plain folder stands at its path"
    elif admin:
        damage, summary = Damage.DELETED, "its directory was deleted"
    else:
        damage, summary = Damage.GONE, "its directory is gone, and git no longer lists it"
    saved = history.newest(place) if admin else branches.work_for(place, branch)
    remedy = f"{start}, with the work in checkpoint {saved.id}" if saved else start
    return Diagnosis(path, branch, damage, summary, remedy, git_dir=admin, tip=tip)


def _unlisted(place: WorktreeStore, asked: str) -> Diagnosis:
    repo = place.repo
    branch, tip = _origin(place, asked)
    if not asked and (not tip or (branch and branches.holder_of(repo, branch))):
        # A moved copy that turns up after its worktree was rebuilt can't have the branch too.
        commit = closest_commit(repo, place.path)
        owners = [name for name, at in worktree_files.local_branches(repo).items() if at == commit]
        branch = owners[0] if len(owners) == 1 and not branches.holder_of(repo, owners[0]) else ""
        tip = Tip(commit) if commit else None
    remedy = f"register it again, {f'on {branch}' if branch else 'detached'}, keeping its files"
    found = Diagnosis(place.path, branch, Damage.UNLISTED, "git no longer lists this directory", remedy, tip=tip)
    return _obstacle(place, branch, tip) or found


def _origin(place: WorktreeStore, asked: str) -> tuple[str, Tip | None]:
    """The branch and commit for a worktree that git has forgotten."""
    saved = branches.work_for(place, asked)
    branch = asked or (saved.branch if saved else branches.branch_named_like(place.repo, place.path))
    if branch and (tip := branches.find_tip(place.repo, branch)):
        return branch, tip
    return branch, Tip(saved.base) if saved and (saved.detached or not saved.head) else None


def _obstacle(place: WorktreeStore, branch: str, tip: Tip | None) -> Diagnosis | None:
    if tip is None:
        return _lost(place, branch)
    if branch and (holder := branches.holder_of(place.repo, branch)):
        if os.path.isdir(holder):
            remedy = "Switch that worktree to another branch, or carry on there."
            if (saved := branches.work_for(place, branch)) and saved.changes:
                merge = f"git -C {argument(holder)} stash apply {saved.id}~0"
                remedy += f" `{merge}` takes this one's uncommitted work there."
        else:
            remedy = f"That worktree is missing too: `loopctl recover {argument(holder)}`."
        return Diagnosis(place.path, branch, Damage.BRANCH_BUSY, f"{branch} is checked out at {holder}", remedy)
    return git_dir_damage.lost_branch(place.repo, place.path, branch, tip) if tip.source else None


def _lost(place: WorktreeStore, branch: str) -> Diagnosis:
    if os.path.isdir(place.path) and has_files(place.path):
        remedy = f"Its files are still there. Name a branch: `loopctl recover --branch BRANCH {argument(place.path)}`."
        return Diagnosis(place.path, branch, Damage.LOST, f"nothing knows its branch {branch}".strip(), remedy)
    summary = f"Worktree and branch are gone: no checkpoint, reflog or remote knows {branch or 'its branch'}"
    return Diagnosis(place.path, branch, Damage.LOST, summary, "Begin again with `loopctl start`.")


def _unlinked(path: str, admin: str) -> Diagnosis:
    summary, remedy = "its .git file is missing or wrong", "rewrite that file"
    return Diagnosis(path, worktree_files.branch_of(admin), Damage.UNLINKED, summary, remedy, git_dir=admin)


def _moved(path: str, branch: str, target: str) -> Diagnosis:
    return Diagnosis(path, branch, Damage.MOVED, f"it is now at {target}", "use it there", found_at=target)


def _foreign(path: str, branch: str, summary: str, remedy: str = "Move it away, then try again.") -> Diagnosis:
    return Diagnosis(path, branch, Damage.FOREIGN, summary, remedy)
