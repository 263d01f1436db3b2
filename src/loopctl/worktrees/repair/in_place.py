"""The remedies that keep a worktree's files where they are."""

import os
import shutil
import time

from loopctl.checkpoints import history, pins
from loopctl.checkpoints.model import Checkpoint, read_extras
from loopctl.checkpoints.restore.write_files import is_file_at, restore_sparse_mode, set_marks
from loopctl.checkpoints.save.private_index import copy_index
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git import checkout, sparse, worktree_files
from loopctl.git.index import DRAFT, replace_index, set_entries
from loopctl.git.objects import diff_trees
from loopctl.git.plumbing import Git
from loopctl.git.refs import remove_stale_locks
from loopctl.repository import Repository, read_pointer
from loopctl.system.atomic_files import write_atomic
from loopctl.worktrees.diagnose import branches
from loopctl.worktrees.diagnose.damage import Diagnosis
from loopctl.worktrees.repair.build_folder import Staging, point_at
from loopctl.worktrees.repair.receipt import Receipt, count


def relink(place: WorktreeStore, found: Diagnosis, receipt: Receipt) -> None:
    """Not with `git worktree repair`, which in a copied repository would repoint the original's worktree."""
    point_at(place.path, found.git_dir)
    write_atomic(os.path.join(found.git_dir, "gitdir"), os.fsencode(os.path.join(place.path, ".git\n")))
    _take_over_history(place, found.git_dir)
    receipt.restored.append("its link with git; no file was touched")
    _note_missing_files(place, history.newest(place), receipt)


def _take_over_history(place: WorktreeStore, git_dir: str) -> None:
    pins.meet_new_worktree(place, birth := worktree_files.mark_birth(git_dir))
    if history.newest(place):
        place.note(birth=birth, admin=os.path.basename(git_dir))
        place.announce()


def adopt(place: WorktreeStore, found: Diagnosis, receipt: Receipt) -> None:
    assert found.tip
    saved = branches.work_for(place, found.branch)
    # Its submodules name the old admin folder, so that name is kept if it is free.
    former = read_pointer(os.path.join(place.path, ".git"), "gitdir: ") or ""
    reusable = os.path.dirname(former) == worktree_files.admins_folder(place.repo) and not os.path.lexists(former)
    with Staging(place) as staging:
        checkout.add_without_files(place.git(), staging.path, found.tip.commit)
        checkout.remove_tree(staging.path)
        git = place.git(staging.new_admin, place.path)
        if found.branch:
            git.run("symbolic-ref", "-m", "loopctl: adopt worktree", "HEAD", f"refs/heads/{found.branch}")
        if saved:
            restore_sparse_mode(git, read_extras(git, saved))
        else:
            sparse.set_sparse_mode(git, "")
        _index_from_checkpoint(git, saved, receipt)
        admin = staging.register(staging.new_admin, os.path.basename(former) if reusable else "")
    if saved and saved.key == place.key:
        place.note(birth=worktree_files.mark_birth(admin), admin=os.path.basename(admin))
    point_at(place.path, admin)
    receipt.restored.insert(0, "its registration with git; no file was touched")
    _note_missing_files(place, saved, receipt)
    if not found.branch:
        receipt.notes.append("It is detached; `git switch -c NAME` there gives it a branch")


def recreate_branch(place: WorktreeStore, found: Diagnosis, receipt: Receipt) -> None:
    assert found.tip
    make_branch(place, found.branch, found.tip.commit)
    receipt.restored.append(f"the branch {found.branch} at {found.tip.commit[:10]}, from {found.tip.source}")


def make_branch(place: WorktreeStore, branch: str, commit: str) -> None:
    """Fails if the branch exists, so none is ever moved."""
    repo, ref = place.repo, f"refs/heads/{branch}"
    if place.record().get("repairing") == ref:
        remove_stale_locks(repo, [ref])
    place.note(repairing=ref)
    if os.path.isfile(file := os.path.join(repo.common_dir, ref)) and not place.git().commit_of(ref):
        keep_aside(repo, file)
        write_atomic(file, f"{commit}\n".encode())  # Deleting it would uncover an older tip in packed-refs.
    else:
        place.git().start("update-ref", "-m", "loopctl: create branch", ref, commit, "", sheltered=True).finish()
    place.note(repairing="")


def rewrite_head(place: WorktreeStore, found: Diagnosis, receipt: Receipt) -> None:
    repo, git_dir = place.repo, found.git_dir
    if git_dir != repo.common_dir and not worktree_files.read_small(git_dir, "commondir"):
        write_atomic(os.path.join(git_dir, "commondir"), b"../..\n")
    keep_aside(repo, file := os.path.join(git_dir, "HEAD"))
    head = found.tip.commit if found.tip else f"ref: refs/heads/{found.branch}"
    write_atomic(file, os.fsencode("ref: refs/heads/.invalid\n" if worktree_files.uses_reftable(repo) else f"{head}\n"))
    receipt.restored.append("its HEAD")


def rebuild_index(place: WorktreeStore, found: Diagnosis, receipt: Receipt) -> None:
    keep_aside(place.repo, os.path.join(found.git_dir, "index"))
    _index_from_checkpoint(place.git(found.git_dir, place.path), history.newest(place), receipt)


def finish_checkout(place: WorktreeStore, found: Diagnosis, receipt: Receipt) -> None:
    git_dir = found.git_dir
    with Staging(place) as staging:
        os.mkdir(staging.path)
        git = empty_draft(place.git(git_dir, staging.path))
        checkout.check_out_tree(git, "HEAD")
        for path in git.fields("ls-files", "-z"):
            if is_file_at(place.path, path) and _was_cut_short(
                *(f"{top}/{path}" for top in (place.path, staging.path))
            ):
                os.replace(os.path.join(staging.path, path), os.path.join(place.path, path))
        staging.fill_in()
    # Both are the killed checkout's own. The index comes last, because its absence is what shows this damage.
    if os.path.exists(lock := os.path.join(git_dir, "index.lock")):
        os.unlink(lock)
    if worktree_files.read_small(git_dir, "locked") == "initializing":
        os.unlink(os.path.join(git_dir, "locked"))
    replace_index(git_dir)
    receipt.restored.append("the files that the checkout had not reached")


def keep_aside(repo: Repository, file: str) -> None:
    if os.path.isfile(file):
        name = os.path.relpath(file, repo.common_dir).replace(os.sep, "-")[-200:]
        os.makedirs(repo.data("damaged"), exist_ok=True)
        shutil.copyfile(file, repo.data("damaged", f"{int(time.time())}-{name}"))


def _note_missing_files(place: WorktreeStore, saved: Checkpoint | None, receipt: Receipt) -> None:
    """An `rm -rf` that was stopped halfway looks like a folder that merely lost its link."""
    if saved is None:
        return
    work = (path for path, (_, new) in diff_trees(place.git(), saved.base, saved.files).items() if new)
    if missing := [path for path in work if not os.path.lexists(os.path.join(place.path, path))]:
        pins.pin(place, saved.ref, saved.commit)
        receipt.held_back(saved, f"the folder lacks {count(len(missing), 'file')} of it, such as {missing[0]}")


def _index_from_checkpoint(real: Git, saved: Checkpoint | None, receipt: Receipt) -> None:
    git = empty_draft(real)
    git.run("read-tree", (tip := git.commit_of("HEAD")) or "--empty")
    if saved and saved.head == tip:
        extras = read_extras(git, saved)
        staged = diff_trees(git, saved.base, saved.index)
        set_entries(git, {path: new for path, (_, new) in staged.items()}, extras.conflicts)
        set_marks(git, extras)
        receipt.restored.append(f"its index, from checkpoint {saved.id}")
    else:
        receipt.restored.append("its index, from HEAD")
        receipt.not_restored.append(("what was staged", "those changes now show as unstaged"))
    if sparse.sparse_mode(git):
        git.run("sparse-checkout", "reapply")
    replace_index(git.git_dir)


def empty_draft(git: Git) -> Git:
    copy_index("", draft := os.path.join(git.git_dir, DRAFT))
    return git.using(GIT_INDEX_FILE=draft)


def _was_cut_short(file: str, whole: str) -> bool:
    if any(os.path.islink(path) or not os.path.isfile(path) for path in (file, whole)):
        return False
    if (size := os.path.getsize(file)) >= os.path.getsize(whole):
        return False
    with open(file, "rb") as start, open(whole, "rb") as complete:
        return start.read() == complete.read(size)
