"""Fill the folders of submodules and other nested repositories that are empty or gone."""

import os
from dataclasses import dataclass, replace

from loopctl.checkpoints.history import checkpoint_at
from loopctl.checkpoints.model import read_extras
from loopctl.checkpoints.nested_copy import NestedCopy, read_copy
from loopctl.checkpoints.nested_history import add_packs
from loopctl.checkpoints.restore.nested_git_dir import build_git_dir
from loopctl.checkpoints.restore.nested_report import NestedReport
from loopctl.checkpoints.restore.rebase_work import carry
from loopctl.checkpoints.restore.write_files import restore_operation, set_marks, write_files, write_index_files
from loopctl.checkpoints.save.pack_nested import describe
from loopctl.checkpoints.save.private_index import copy_index
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.errors import LoopctlError
from loopctl.git.folders import move_missing
from loopctl.git.index import DRAFT, replace_index, set_entries
from loopctl.git.nested import is_populated, open_nested, submodule_commits, submodule_names
from loopctl.git.plumbing import Git
from loopctl.git.program import GitError
from loopctl.git.relative_paths import is_free_for_folder
from loopctl.repository import STAGING_PREFIX
from loopctl.system.atomic_files import write_atomic
from loopctl.system.folder_removal import remove_tree


@dataclass(frozen=True)
class Place:
    """A checkout that has repositories inside it."""

    git: Git
    """Its work tree is where files are written."""
    final_top: str
    """Where that folder will be once it is in place."""
    users_top: str
    """The same checkout in the user's main one, whose submodules show which to fill and lend their objects."""
    prefix: str = ""

    def inside(self, path: str, git: Git) -> "Place":
        final_top = os.path.join(self.final_top, path)
        return Place(git, final_top, os.path.join(self.users_top, path), f"{self.prefix}{path}/")


def fill_all(place: Place, copies: dict[str, str], report: NestedReport) -> None:
    """Fill each nested repository of a checkout that is being built. `copies` is a checkpoint's `Extras.nested`."""
    has_submodules = os.path.exists(os.path.join(place.git.work_tree, ".gitmodules"))
    commits = submodule_commits(place.git) if has_submodules else {}
    for path in sorted({*copies, *commits}):
        folder = os.path.join(place.git.work_tree, path)
        _fill_or_report(place, path, folder, copies.get(path, ""), commits.get(path, ""), report)


def fill_missing(store: WorktreeStore, git: Git, copies: dict[str, str]) -> NestedReport:
    """Bring those of a checkpoint's nested repositories back that a live worktree lacks. An id may be empty."""
    report = NestedReport()
    for path, copy_id in copies.items():
        if not is_populated(store.path, path):
            _fill_in_place(Place(git, store.path, store.repo.root), path, copy_id, report)
    return report


def _fill_in_place(place: Place, path: str, copy_id: str, report: NestedReport) -> None:
    """Build one beside its folder and move it in. No file that is in its folder is replaced."""
    folder = os.path.join(place.git.work_tree, path)
    staging = os.path.join(os.path.dirname(folder), STAGING_PREFIX + os.path.basename(folder))
    if os.path.isdir(staging):
        remove_tree(staging)
    commit = submodule_commits(place.git).get(path, "")
    if _fill_or_report(place, path, staging, copy_id, commit, report):
        os.makedirs(folder, exist_ok=True)
        move_missing(staging, folder)
        # The link comes last, since a folder that has one is saved as it is.
        os.rename(os.path.join(staging, ".git"), os.path.join(folder, ".git"))
    if os.path.isdir(staging):
        remove_tree(staging)


def _fill_or_report(place: Place, path: str, folder: str, copy_id: str, commit: str, report: NestedReport) -> bool:
    """Return whether it was filled. One that fails costs none of the others."""
    shown = place.prefix + path
    try:
        if not is_free_for_folder(place.git.work_tree, path):
            raise LoopctlError("a file or a link is in its way")
        copy = read_copy(place.git, copy_id) if copy_id else None
        was_filled = _fill(place, path, folder, copy, commit, report)
    except LoopctlError as error:
        if isinstance(error, GitError) and error.disk_full:
            raise
        remedy = "; `git submodule update --init --recursive` fills it" if commit else ""
        report.not_restored[shown] = error.message + remedy
        report.lacks_saved_work = report.lacks_saved_work or bool(copy_id)
        return False
    if was_filled:
        report.restored.append(shown)
    return was_filled


def _fill(place: Place, path: str, folder: str, copy: NestedCopy | None, commit: str, report: NestedReport) -> bool:
    name = submodule_names(place.git).get(path)
    is_submodule = name is not None and not (copy and copy.is_embedded)
    git_dir = os.path.join(place.git.git_dir, "modules", name or "") if is_submodule else os.path.join(folder, ".git")
    survived = os.path.exists(os.path.join(git_dir, "HEAD"))
    if not survived:
        donor = _donor(place, path)
        source = copy or (_as_user_has_it(place, path, commit) if donor else None)
        if source is None:
            return False  # The user has not filled it either.
        build_git_dir(place.git, git_dir, source, donor)

    os.makedirs(folder, exist_ok=True)
    inner = place.inside(path, Git(git_dir, folder))
    if survived and copy:
        add_packs(place.git, inner.git, copy.packs)
    if is_submodule:
        inner.git.run("config", "core.worktree", os.path.relpath(inner.final_top, git_dir))
    _write_files(inner, copy, report)
    if is_submodule:
        link = f"gitdir: {os.path.relpath(git_dir, inner.final_top)}\n"
        write_atomic(os.path.join(folder, ".git"), os.fsencode(link))
    return True


def _donor(place: Place, path: str) -> str:
    if not is_populated(place.users_top, path):
        return ""
    return open_nested(os.path.join(place.users_top, path)).common_dir


def _as_user_has_it(place: Place, path: str, commit: str) -> NestedCopy:
    """Describe a fresh clone of the user's submodule, at the commit that the new checkout wants."""
    folder = os.path.join(place.users_top, path)
    repo = open_nested(folder)
    users = describe(repo, Git(repo.common_dir, folder))
    refs = {ref: target for ref, target in users.refs.items() if not ref.startswith("refs/heads/")}
    settings = [[key, value] for key, value in users.settings if not key.startswith("branch.")]
    return replace(users, head=commit, branch="", refs=refs, stashes=[], settings=settings)


def _write_files(place: Place, copy: NestedCopy | None, report: NestedReport) -> None:
    """Check a nested repository out, with the work that its copy holds. An index that survived is the newer."""
    # The work is done on a draft, or after a kill an index without the staged work would pass for one that survived.
    draft = os.path.join(place.git.git_dir, DRAFT)
    has_index = bool(copy_index(os.path.join(place.git.git_dir, "index"), draft))
    git = place.git.using(GIT_INDEX_FILE=draft)
    tip = git.commit_of("HEAD")
    if not has_index:
        git.run("read-tree", tip or "--empty")
    problems = write_index_files(git)
    copies = {}
    if copy and copy.checkpoint:
        saved = checkpoint_at(git, copy.checkpoint_ref, copy.checkpoint)
        extras = read_extras(git, saved)
        copies = extras.nested
        carried = carry(git, saved, extras, tip, leftover=has_index)
        set_entries(git, carried.index, carried.conflicts)
        problems |= write_files(git, carried.files, carried.verbatim)
        problems |= dict.fromkeys(carried.superseded, f"a newer version was kept; {saved.id} there has the saved one")
        if not has_index:
            set_marks(git, extras)
            restore_operation(git, extras)
        if carried.refusal and saved.changes:
            report.not_restored[place.prefix] = f"{carried.refusal}; `git stash apply {saved.id}~0` there has its work"
            report.lacks_saved_work = True
    report.not_restored |= {place.prefix + path: why for path, why in problems.items()}
    report.lacks_saved_work = report.lacks_saved_work or bool(problems and copy)
    git.start("update-index", "-q", "--refresh").finish(check=False)
    replace_index(git.git_dir)
    fill_all(place, copies, report)
