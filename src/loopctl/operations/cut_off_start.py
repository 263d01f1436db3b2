"""Note what a `start` is about to make, so that the next `start` or `clean` can undo one that was cut off."""

import os
from contextlib import suppress
from dataclasses import dataclass

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.driver.liveness import Drivers
from loopctl.git.program import GitError, run_git, try_git
from loopctl.loops.default_places import list_folder
from loopctl.loops.model import Loop
from loopctl.loops.record.store import logs_folder, loop_folder
from loopctl.repository import Repository
from loopctl.system.atomic_files import remove_abandoned_drafts
from loopctl.system.folder_removal import remove_tree
from loopctl.system.locks import Lock
from loopctl.system.process_identity import identify, is_alive
from loopctl.system.versioned_json import DamagedRecordError, read_record, write_record
from loopctl.worktrees.diagnose.branches import holder_of
from loopctl.worktrees.furnish.unused import holds_only_copies
from loopctl.worktrees.furnish.users_checkout import checkout_git
from loopctl.worktrees.remove import retire_worktree
from loopctl.worktrees.repair.staging_folder import StagingFolder

_START_SECONDS = 600
_WORKTREE_SECONDS = 30


@dataclass(frozen=True)
class Start:
    """A `start` that has not yet said that its loop is stored."""

    name: str
    key: str
    process: str
    base: str
    branch: str
    worktree: str
    state_file: str
    documents: tuple[str, ...]
    checkout: str
    """The checkout that the user stood in, whose files the worktree may have been given."""

    @property
    def is_under_way(self) -> bool:
        return is_alive(self.process)


def start_lock(repo: Repository) -> Lock:
    """Return the lock that is held to begin, finish or undo a start."""
    return Lock(repo.data("locks", "start"), "the choice of a name", wait=_START_SECONDS)


def note_start(repo: Repository, loop: Loop, base: str) -> None:
    documents = []
    if loop.documents:
        documents = [repo.relative(os.path.join(loop.documents.folder, name)) for name in loop.documents.unwritten]
    note = {
        "name": loop.id,
        "process": identify(os.getpid()),
        "base": base,
        "branch": loop.branch,
        "worktree": repo.relative(loop.worktree),
        "state_file": repo.relative(loop.path),
        "documents": documents,
        "checkout": repo.relative(repo.checkout or repo.root),
    }
    write_record(_note_file(repo, loop.key), note)


def forget_start(repo: Repository, key: str) -> None:
    os.unlink(_note_file(repo, key))


def unfinished_starts(repo: Repository) -> list[Start]:
    starts = []
    for key in list_folder(repo.data("starts")):
        # Without its note, what a start left is still `clean`'s: a worktree with no loop, and a merged branch.
        with suppress(DamagedRecordError, KeyError, TypeError):
            starts.append(_read_note(repo, key))
    return starts


def has_made_its_loop(repo: Repository, start: Start) -> bool:
    """Tell whether the start got as far as the state. A loop that has logs had one, even if that is lost now."""
    return os.path.lexists(start.state_file) or os.path.isdir(logs_folder(repo, start.key))


def undo_start(repo: Repository, config: Config, start: Start) -> None:
    """Remove what the start made and nobody has used since. The caller holds `start_lock`, so it is not under way."""
    if start not in unfinished_starts(repo):
        return
    if not has_made_its_loop(repo, start):
        _remove_unused_worktree(repo, config, start)
        _delete_unused_branch(repo, start)
        _remove_loop_files(repo, start)
    forget_start(repo, start.key)


def _note_file(repo: Repository, key: str) -> str:
    return repo.data("starts", key)


def _read_note(repo: Repository, key: str) -> Start:
    note = read_record(_note_file(repo, key))
    return Start(
        name=note["name"],
        key=key,
        process=note["process"],
        base=note["base"],
        branch=note["branch"],
        worktree=repo.absolute(note["worktree"]),
        state_file=repo.absolute(note["state_file"]),
        documents=tuple(repo.absolute(path) for path in note["documents"]),
        checkout=repo.absolute(note.get("checkout", os.curdir)),
    )


def _remove_unused_worktree(repo: Repository, config: Config, start: Start) -> None:
    store = WorktreeStore(repo, start.worktree)
    with store.lock(_WORKTREE_SECONDS):
        StagingFolder(store).clear()
    admin = repo.linked_worktrees().get(store.path)
    if admin is None or os.path.exists(os.path.join(admin, "locked")) or Drivers(repo).in_checkout(store.path):
        return
    if not os.path.lexists(store.path) or _is_as_it_was_made(repo, start):
        retire_worktree(repo, config, store.path)


def _is_as_it_was_made(repo: Repository, start: Start) -> bool:
    git = checkout_git(repo, start.worktree)
    try:
        return git is not None and holds_only_copies(repo, git, start.base, start.checkout)
    except GitError:
        return False


def _delete_unused_branch(repo: Repository, start: Start) -> None:
    ref = f"refs/heads/{start.branch}"
    if holder_of(repo, start.branch) or try_git(repo.root, "rev-parse", "--verify", "--quiet", ref) != start.base:
        return
    # The branch that it was made from may have been deleted since, and checkpoints don't last.
    other_refs = (f"--exclude={ref}", "--exclude=refs/loopctl/*", "--all")
    if try_git(repo.root, "rev-list", "-1", start.base, "--not", *other_refs) == "":
        run_git(repo.root, "branch", "--delete", "--force", "--", start.branch)


def _remove_loop_files(repo: Repository, start: Start) -> None:
    for document in start.documents:
        with suppress(FileNotFoundError):
            os.unlink(document)
    for file in (start.state_file, *start.documents):
        with suppress(FileNotFoundError):
            remove_abandoned_drafts(os.path.dirname(file))
    for document in start.documents:
        with suppress(OSError):  # A folder that holds anything else stays.
            os.rmdir(os.path.dirname(document))
    remove_tree(loop_folder(repo, start.key))
