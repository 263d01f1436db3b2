"""What the user is told of work that has arrived, and of their own that it has replaced."""

import time

from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.stored_format import ID_LENGTH
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.remote.incoming.contents import Contents
from loopctl.remote.incoming.destination import Destination
from loopctl.remote.incoming.own_work import commit_own_changes
from loopctl.system.printable import argument, counted
from loopctl.worktrees.repair.receipt import Receipt, age_in_words


def receipt_of(store: WorktreeStore, branch: str, arrived: Checkpoint, contents: Contents) -> Receipt:
    card = contents.card
    receipt = Receipt(store.path, branch, checkpoint=arrived, came_from=card.writer.machine or "another machine")
    sent_at = int(store.git().text("log", "-1", "--no-show-signature", "--format=%ct", card.parcel, "--") or 0)
    age = f"sent {age_in_words(time.time() - min(sent_at, time.time()))} ago by that machine's clock"
    if arrived.head:
        receipt.restored.append(f"{branch or 'HEAD'} at {arrived.head[:ID_LENGTH]}")
    receipt.restored.append(f"{counted(arrived.changes, 'uncommitted file')}, {age}")
    if card.term:
        receipt.add_not_restored("edits made after that", "its driver was cut off")
    if withheld := card.summary.withheld:
        why = "secrets and `always_save` files stay on their machine"
        receipt.add_not_restored(counted(withheld, "private file"), why)
    return receipt


def mention_own_work(
    config: Config, destination: Destination, local: Checkpoint, contents: Contents, receipt: Receipt
) -> None:
    git = destination.store.git()
    commit, files = commit_own_changes(git, config, local, contents.checkpoint, destination.link)
    receipt.add_not_restored("what was done here since the work left", f"it is pinned, as checkpoint {local.id}")
    mention_commits_left(destination, local.head, contents.checkpoint.base, receipt)
    if commit:
        receipt.notes.append(
            f"To add the changes to {counted(files, 'file')}, committed or not:"
            f" `git -C {argument(receipt.path)} cherry-pick -n {commit[:ID_LENGTH]}`"
        )
    receipt.notes.append(f"Once it is no longer needed: `loopctl checkpoints --unpin {local.id}`")


def mention_commits_left(destination: Destination, before: str, after: str, receipt: Receipt) -> None:
    if not before or not after or destination.store.git().is_ancestor(before, after):
        return
    note = f"Commits that were made here have left the branch: `git log {after[:ID_LENGTH]}..{before[:ID_LENGTH]}`"
    if note not in receipt.notes:
        receipt.notes.append(note)
