"""Write the files that tie a worktree together: its `.git`, its admin folder's `gitdir`, and loopctl's record."""

import os

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git.admin_files import mark_birth
from loopctl.system.atomic_files import write_atomic
from loopctl.worktrees.same_worktree import forget_identity


def point_folder_at(folder: str, admin: str) -> None:
    """Write the folder's `.git`. From then on it counts as a new worktree, which needs setting up."""
    forget_identity(admin)
    line = os.fsencode(f"gitdir: {admin}\n")
    link = os.path.join(folder, ".git")
    # The draft is in the admin folder, so that a kill leaves no temporary file among the user's.
    draft = os.path.join(admin, "link.loopctl")
    write_atomic(draft, line)
    try:
        os.replace(draft, link)
    except OSError:  # The two may be on different file systems.
        os.unlink(draft)
        write_atomic(link, line)


def point_admin_at(admin: str, folder: str) -> None:
    write_atomic(os.path.join(admin, "gitdir"), os.fsencode(os.path.join(folder, ".git\n")))


def note_admin(store: WorktreeStore, admin: str, **other_fields: str) -> None:
    """Record that the store's checkpoints belong to the worktree of this admin folder."""
    store.note(birth=mark_birth(admin), admin=os.path.basename(admin), **other_fields)
