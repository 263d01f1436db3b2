"""Read the parcel that this clone last sent or took, to tell what has changed here since."""

import os

from loopctl.git.objects import list_tree, read_blobs
from loopctl.git.plumbing import Git
from loopctl.git.status import id_of
from loopctl.loops.model import Loop
from loopctl.loops.record.store import loop_folder
from loopctl.loops.save_state import STATE
from loopctl.remote.link import Link
from loopctl.remote.parcel_format import LOOP_FOLDER
from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic
from loopctl.system.text_files import TextFile


def files_last_sent(repo: Repository, link: Link, *paths: str) -> dict[str, bytes]:
    """Return the files at or below these paths."""
    git = Git(repo.common_dir)
    parcel = git.commit_of(f"{link.commit}^1") if link.commit else ""
    entries = list_tree(git, parcel, *paths) if parcel else {}
    return dict(zip(entries, read_blobs(git, [id_of(entry) for entry in entries.values()]), strict=True))


def keep_unsent_state(here: Loop, link: Link) -> str:
    """Copy a state that was changed here and never sent, and return where to. Two states can't be merged."""
    state = files_last_sent(here.repo, link, LOOP_FOLDER + STATE).get(LOOP_FOLDER + STATE)
    if state is None:
        return ""
    sent = type(here)(here.repo, here.home, TextFile(here.path, state))
    sent.move_worktree(here.worktree)
    if sent.encode() == here.encode():
        return ""
    copy = loop_folder(here.repo, here.key, "unsent", os.path.basename(here.path))
    write_atomic(copy, here.encode())
    return copy
