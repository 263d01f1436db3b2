"""Use the index that git keeps of a deleted worktree. It has the staged work even if loopctl was never installed."""

import os
from collections.abc import Container

from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.restore.write_files import write_files
from loopctl.checkpoints.save.private_index import copy_index
from loopctl.git.index import DRAFT, set_entries
from loopctl.git.objects import Delta, diff_index, index_conflicts
from loopctl.git.plumbing import Git, join_fields
from loopctl.git.program import GitError
from loopctl.git.status import GITLINK, id_of
from loopctl.system.printable import counted
from loopctl.worktrees.diagnose import reflogs
from loopctl.worktrees.repair.receipt import Receipt


def copy_to_draft(git: Git, tip: str, saved: Checkpoint | None, receipt: Receipt, *, same_worktree: bool) -> bool:
    """Copy the leftover index to the draft. Return False, leaving no draft, if it adds nothing to the checkpoint.

    `same_worktree` says that the checkpoint was made in the worktree that left this index.
    """
    draft = os.path.join(git.git_dir, DRAFT)
    if not copy_index(os.path.join(git.git_dir, "index"), draft):
        return False
    try:
        staged = diff_index(git, tip)
    except GitError as error:
        if "index" not in error.stderr:
            raise
        receipt.add_not_restored("what was staged", "git's leftover index is damaged")
        os.unlink(draft)
        return False
    never_had_the_work = saved and not same_worktree and not staged
    if _is_outdated(git, tip, saved) or never_had_the_work:
        os.unlink(draft)
        return False
    lost = _unstage_lost_content(git, staged)
    for path in lost:
        receipt.add_not_restored(path, "its staged content is no longer in the repository")
    if kept := len(staged) - len(lost):
        receipt.restored.append(f"{counted(kept, 'staged file')} from git's leftover index")
    return True


def take_out_intended(git: Git, tip: str) -> list[str]:
    """Remove the intent-to-add entries and return their paths.

    They hold no content, and git would check them out as empty files or fail on a link.
    """
    without_intended = _new_entries(diff_index(git, tip))
    with_intended = _new_entries(diff_index(git, tip, intended=True))
    intended = [path for path, entry in with_intended.items() if entry != without_intended.get(path, "")]
    set_entries(git, dict.fromkeys(intended, ""))
    return intended


def write_conflicts(git: Git, except_for: Container[str]) -> None:
    """Write the conflicted files with their markers, since they have no one version to check out."""
    one_side = {}
    on_both_sides = []
    for path, (_, ours, theirs) in index_conflicts(git).items():
        if path in except_for:
            continue
        one_side[path] = ours or theirs
        if ours and theirs:
            on_both_sides.append(path)
    write_files(git, one_side, {})
    if on_both_sides:
        merge = ("checkout", "--merge", "--pathspec-from-file=-", "--pathspec-file-nul")
        git.run("--literal-pathspecs", *merge, input=join_fields(on_both_sides))


def _is_outdated(git: Git, tip: str, saved: Checkpoint | None) -> bool:
    """Say whether the branch was moved from elsewhere, so that this index would stage the undoing of its commits."""
    last_seen = reflogs.last_head(git.git_dir)
    if last_seen in ("", tip) or not git.commit_of(last_seen):
        return False
    known_state = saved.index if saved and saved.head == last_seen else last_seen
    return not diff_index(git, known_state)


def _unstage_lost_content(git: Git, staged: Delta) -> list[str]:
    """Put back the committed entry wherever the staged blob is missing, and return those paths."""
    files = {path: entry for path, entry in _new_entries(staged).items() if entry and not entry.startswith(GITLINK)}
    blobs = git.resolve([id_of(entry) for entry in files.values()])
    committed = {}
    for path, blob in zip(files, blobs, strict=True):
        if not blob:
            committed[path], _ = staged[path]
    set_entries(git, committed)
    return list(committed)


def _new_entries(delta: Delta) -> dict[str, str]:
    return {path: new for path, (_, new) in delta.items()}
