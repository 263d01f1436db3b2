"""Read the parcel that this clone last sent or took, to tell what has changed here since."""

import os

from loopctl.git.objects import list_tree, read_blobs
from loopctl.git.plumbing import Git
from loopctl.git.status import id_of
from loopctl.loops.model import Loop
from loopctl.loops.record.store import loop_folder
from loopctl.loops.save_state import STATE
from loopctl.remote.card import Card, read_cards
from loopctl.remote.link import Link
from loopctl.remote.parcel_format import LOOP_FOLDER
from loopctl.remote.write_counts import includes
from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic
from loopctl.system.text_files import TextFile


def in_common_with(repo: Repository, link: Link, card: Card) -> Link:
    """Return the link with only that work as published which the card is known to come from."""
    if not includes(card.writes, link.writes):
        return link._replace(commit="", saved_digest="", saved_head="")
    if link.is_arriving:
        # The card of a take-up that was cut off has the other machine's work, and not what left from here.
        return link._replace(commit="")
    git = Git(repo.common_dir)
    for commit in reversed(link.pending):
        [pushed] = read_cards(git, {link.id: commit})
        if pushed.writes and includes(card.writes, pushed.writes):
            return link._replace(commit=commit)
    return link


def files_last_sent(repo: Repository, link: Link, *paths: str) -> dict[str, bytes]:
    """Return the files at or below these paths."""
    git = Git(repo.common_dir)
    parcel = git.commit_of(f"{link.commit}^1") if link.commit else ""
    entries = list_tree(git, parcel, *paths) if parcel else {}
    return dict(zip(entries, read_blobs(git, [id_of(entry) for entry in entries.values()]), strict=True))


def keep_unsent_state(here: Loop, arriving: Loop, common: Link) -> str:
    """Copy a state with changes that the arriving one never got, and return where to. Two states can't be merged."""
    known_there = arriving
    if state := files_last_sent(here.repo, common, LOOP_FOLDER + STATE).get(LOOP_FOLDER + STATE):
        known_there = type(here)(here.repo, here.home, TextFile(here.path, state))
        known_there.move_worktree(here.worktree)
    if known_there.encode() == here.encode():
        return ""
    copy = loop_folder(here.repo, here.key, "unsent", os.path.basename(here.path))
    write_atomic(copy, here.encode())
    return copy
