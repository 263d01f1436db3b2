"""What git keeps of a deleted worktree: its index holds the staged work, even if loopctl was never installed."""

import os
from collections.abc import Container

from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.restore.write_files import write_files
from loopctl.checkpoints.save.private_index import copy_index
from loopctl.git.index import DRAFT, set_entries
from loopctl.git.objects import diff_index, index_conflicts
from loopctl.git.plumbing import Git, join_fields
from loopctl.git.program import GitError
from loopctl.git.status import GITLINK, id_of
from loopctl.worktrees.diagnose.branches import head_log
from loopctl.worktrees.repair.receipt import Receipt, count


def load_index(git: Git, tip: str, saved: Checkpoint | None, same_worktree: bool, receipt: Receipt) -> bool:
    """Copies the leftover index to the draft. False, with no draft, if it has nothing to add to the checkpoint."""
    draft = os.path.join(git.git_dir, DRAFT)
    if not copy_index(os.path.join(git.git_dir, "index"), draft):
        return False
    try:
        staged = diff_index(git, tip)
    except GitError as error:
        if "index" not in error.stderr:
            raise
        receipt.not_restored.append(("what was staged", "git's leftover index is damaged"))
        os.unlink(draft)
        return False
    if _is_outdated(git, tip, saved) or (saved and not same_worktree and not staged):
        os.unlink(draft)
        return False
    blobs = {path: id_of(new) for path, (_, new) in staged.items() if new and not new.startswith(GITLINK)}
    lost = [path for path, found in zip(blobs, git.resolve(list(blobs.values())), strict=True) if not found]
    set_entries(git, {path: staged[path][0] for path in lost})
    receipt.not_restored += [(path, "its staged content is no longer in the repository") for path in lost]
    if len(staged) > len(lost):
        receipt.restored.append(f"{count(len(staged) - len(lost), 'staged file')} from git's leftover index")
    return True


def take_out_intended(git: Git, tip: str) -> list[str]:
    """Intent-to-add entries hold no content, and git would check them out as empty files or fail on a link."""
    real = diff_index(git, tip)
    intended = [
        path for path, (_, new) in diff_index(git, tip, intended=True).items() if new != real.get(path, ("", ""))[1]
    ]
    set_entries(git, dict.fromkeys(intended, ""))
    return intended


def write_conflicts(git: Git, except_for: Container[str]) -> None:
    """Conflicted files have no one version to check out, so their markers are made again."""
    conflicts = {path: stages for path, stages in index_conflicts(git).items() if path not in except_for}
    write_files(git, {path: ours or theirs for path, (_, ours, theirs) in conflicts.items()}, {})
    if both_sides := [path for path, (_, ours, theirs) in conflicts.items() if ours and theirs]:
        merging = ("checkout", "--merge", "--pathspec-from-file=-", "--pathspec-file-nul")
        git.run("--literal-pathspecs", *merging, input=join_fields(both_sides))


def never_saved(git: Git, *, has_checkpoint: bool) -> list[tuple[str, str]]:
    """For the receipt: what no source could have held."""
    missing = []
    if has_checkpoint:
        missing.append(("ignored files, and edits made after the checkpoint", "never saved"))
    else:
        missing.append(("unstaged, untracked and ignored files", "there is no checkpoint; see `loopctl install-hooks`"))
    if os.path.exists(os.path.join(git.work_tree, ".gitmodules")):
        missing.append(("the files of submodules", "run `git submodule update --init --recursive`"))
    if git.ask("config", "--type=bool", "core.fileMode") == "false":
        missing.append(("changes to the executable bit of tracked files", "core.fileMode is false"))
    return missing


def _is_outdated(git: Git, tip: str, saved: Checkpoint | None) -> bool:
    """The branch was moved from elsewhere, so this index would stage the undoing of its new commits."""
    last_seen = next((new for _, new, _ in head_log(git.git_dir)), tip)
    if last_seen == tip or not git.commit_of(last_seen):
        return False
    return not diff_index(git, saved.index if saved and saved.head == last_seen else last_seen)
