"""Find the work that was done here after a worktree's work left, and put it where one command brings it back."""

from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.stored_format import KEPT_REFS
from loopctl.config import Config
from loopctl.git.fast_import import FastImport
from loopctl.git.objects import changed_entries, diff_trees
from loopctl.git.plumbing import Git
from loopctl.remote.link import Link
from loopctl.remote.outgoing.private_files import private_among


def has_own_work(git: Git, local: Checkpoint, arriving: Checkpoint, link: Link | None) -> bool:
    """Tell whether a checkpoint holds commits or changes that were never published and that have not arrived."""
    if link and link.saved_digest and local.digest == link.saved_digest:
        return False
    if link and link.pending and _is_as_it_left(git, local, link):
        return False
    was_published = link is not None and local.head == link.saved_head
    if local.head and not was_published and not git.is_ancestor(local.head, arriving.base):
        return True
    if local.has_nested_work:
        return True
    return bool(local.changes and diff_trees(git, local.files, arriving.files))


def _is_as_it_left(git: Git, local: Checkpoint, link: Link) -> bool:
    """The link has no digest of a push whose answer never came, so the commit, the index and the files are compared."""
    if not link.commit or local.has_nested_work:
        return False
    sent = f"{link.commit}^1^1"
    here = [local.base, f"{local.index}^{{tree}}", f"{local.files}^{{tree}}"]
    return git.resolve(here) == git.resolve([f"{sent}^1", f"{sent}^2^{{tree}}", f"{sent}^4^{{tree}}"])


def commit_own_changes(
    git: Git, config: Config, local: Checkpoint, arriving: Checkpoint, link: Link | None
) -> tuple[str, int]:
    """Return a commit of all that changed here, committed or not, and how many files that is.

    Its parent has the files as they left, so cherry-picking it repeats nothing that has made the trip.
    """
    as_it_left = git.commit_of(f"{link.commit}^1^1^4") if link and link.commit else ""
    parent = as_it_left or git.ask("merge-base", local.base, arriving.base) or local.base
    changes = changed_entries(git, parent, local.files)
    for path in private_among(config, changes):
        del changes[path]  # Those stay in the worktree.
    if not changes:
        return "", 0
    with FastImport(git) as stream:
        mark = stream.commit("Work that was done here while another machine had the rest", [parent], changes)
        return stream.finish(mark, {f"{KEPT_REFS}replaced/changes-{local.id}": mark}), len(changes)
