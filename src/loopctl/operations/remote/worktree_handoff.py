"""Move a worktree that has no loop. Nobody holds it, so it takes no lease, but no handoff overwrites an unseen one."""

import os

from loopctl.checkpoints import history
from loopctl.checkpoints.stored_format import HANDOFF, REMOTE_REFS
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import BusyError, LoopctlError
from loopctl.git.admin_files import branch_of, git_dir_of
from loopctl.git.refs import change_refs
from loopctl.loops.default_places import WORKTREES
from loopctl.loops.save_state import save_worktree
from loopctl.operations.remote.choose import only_one
from loopctl.operations.remote.handoff import HandedOff, left_out_besides_private
from loopctl.remote.address import Remote
from loopctl.remote.card import Card
from loopctl.remote.catalog import find_card, list_cards
from loopctl.remote.incoming.contents import fetch_contents
from loopctl.remote.incoming.destination import Destination, check_destination
from loopctl.remote.incoming.last_sent import in_common_with
from loopctl.remote.incoming.place_work import place_work
from loopctl.remote.link import Link, link_file_of_worktree, new_link
from loopctl.remote.outgoing.packing import pack_worktree
from loopctl.remote.ownership import MovedError, is_older, is_ours
from loopctl.remote.slot import Slot
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose.branches import holder_of
from loopctl.worktrees.repair.receipt import Receipt
from loopctl.worktrees.repair.staging_folder import Progress

_LOCK_SECONDS = 30.0


def hand_off_worktree(repo: Repository, config: Config, remote: Remote, path: str, *, dry_run: bool) -> HandedOff:
    store = WorktreeStore(repo, path)
    branch = branch_of(store.worktree_git().git_dir)
    if not branch:
        raise LoopctlError(f"{path} is on no branch, by which it could be found", "Run `git switch -c NAME` there.")
    if dry_run:
        return HandedOff(branch, is_loop=False)
    saved = save_worktree(repo, config, store.path, reason=HANDOFF)
    link_file = link_file_of_worktree(store, branch)
    with link_file.lock(_LOCK_SECONDS):
        link = _link_on(store, branch) or new_link(branch, began=branch)
        if link.is_arriving:
            raise LoopctlError(f"Recovering {branch} was cut off", f"Finish it: `loopctl recover {argument(branch)}`.")
        if link.commit and find_card(repo, remote, link.id) is None:
            link = link._replace(commit="")
        slot = Slot(remote, link_file, link)
        packed = pack_worktree(store, config, slot.last_parcel())
        try:
            slot.publish(packed.parcel, holds=False)
        except MovedError as moved:
            if moved.is_older:
                raise
            raise BusyError(
                f"{moved.machine or 'Another machine'} has handed off {branch} since it was last here",
                f"Take that in first: `loopctl recover {argument(branch)}`.",
            ) from None
    left_out = left_out_besides_private(saved, packed.left_behind)
    return HandedOff(branch, is_loop=False, remote_id=link.id, left_behind=packed.left_behind, left_out=left_out)


def find_handed_off(repo: Repository, remote: Remote, name: str) -> Card | None:
    """Return the remote's copy of the branch with this name or ID, unless this clone has had it."""
    cards = [card for card in list_cards(repo, remote) if name in (card.id, card.summary.branch)]
    unseen = [card for card in cards if not card.summary.format and not _was_here(repo, card)]
    if unseen:
        return only_one(unseen)
    loops = [card for card in cards if card.summary.format]
    if loops and not history.newest_on_branch(repo, loops[0].summary.branch):
        return only_one(loops)
    return None


def bring_worktree(repo: Repository, config: Config, remote: Remote, card: Card, progress: Progress) -> Receipt:
    contents = fetch_contents(repo, config, remote, card)
    branch = card.summary.branch
    store = WorktreeStore(repo, path_for(repo, branch))
    link_file = link_file_of_worktree(store, branch)
    with link_file.lock(_LOCK_SECONDS):
        link = _link_on(store, branch)
        link = link if link and link.id == card.id else None
        if link and is_older(card, link):
            raise MovedError(branch, card, link)
        exists = git_dir_of(repo, store.path) is not None
        # One that was handed off from here expects to be replaced, but the main checkout is never put aside.
        is_users_own = exists and (link is None or store.path == repo.root) and not (link and link.is_arriving)
        common = in_common_with(repo, link, card) if link else None
        destination = Destination(store, branch, common, is_users_own)
        check_destination(config, destination, contents)
        link_file.write((link or Link(card.id, began=branch))._replace(is_arriving=True))
        receipt = place_work(config, destination, contents, progress)
        saved = history.find_checkpoint(repo, save_worktree(repo, config, store.path, reason="recovered").commit)
        change_refs(repo, store.git(), {REMOTE_REFS + card.id: card.commit})
        link_file.write(
            Link(
                card.id,
                branch,
                remote.address,
                card.commit,
                card.writes,
                saved_digest=saved.digest,
                saved_head=saved.head,
            )
        )
    return receipt


def path_for(repo: Repository, branch: str) -> str:
    """Return where the branch is checked out, or else a new place for it."""
    return holder_of(repo, branch) or repo.absolute(os.path.join(WORKTREES, branch.replace("/", "-")))


def _link_on(store: WorktreeStore, branch: str) -> Link | None:
    link = link_file_of_worktree(store, branch).read()
    return link if link and link.began == branch else None


def _was_here(repo: Repository, card: Card) -> bool:
    if card.problem:
        return False
    link = _link_on(WorktreeStore(repo, path_for(repo, card.summary.branch)), card.summary.branch)
    return link is not None and link.id == card.id and is_ours(repo, link, card)
