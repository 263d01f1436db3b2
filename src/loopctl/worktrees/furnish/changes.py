"""Work out what the user's uncommitted work becomes in a new worktree. Their files and index are only read."""

from typing import NamedTuple

from loopctl.checkpoints.model import read_extras
from loopctl.checkpoints.restore.rebase_work import Carried, carry_to_any_commit
from loopctl.checkpoints.save.preview import as_checkpoint, preview
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.worktrees.furnish.users_checkout import UsersCheckout


class Changes(NamedTuple):
    carried: Carried
    intent_to_add: list[str]
    left_out: dict[str, str]
    """What no checkpoint would hold either, with the reason."""

    @property
    def paths(self) -> set[str]:
        return {*self.carried.index, *self.carried.files}


def changes_of(store: WorktreeStore, config: Config, checkout: UsersCheckout, *, keep_objects: bool) -> Changes:
    """Merge the work of the store's checkout onto the base. Only with `keep_objects` can the result be written."""
    if checkout.status.conflicts:
        raise LoopctlError(
            f"--with-changes can't bring the unresolved conflict in {min(checkout.status.conflicts)}",
            "Resolve it and `git add` the file, or leave out --with-changes.",
        )
    with preview(store, config, keep_objects=keep_objects) as snapshot:
        saved = as_checkpoint(snapshot)
        extras = read_extras(snapshot.git, saved)
        carried = carry_to_any_commit(snapshot.git, saved, extras, checkout.base)
    if carried.refusal:
        raise LoopctlError(
            f"Your uncommitted work can't be put on {checkout.base[:12]}: {carried.refusal}",
            "Leave out --base or --with-changes.",
        )
    for entries in (carried.index, carried.files, carried.verbatim):
        for path in [path for path in entries if checkout.is_private(path)]:
            del entries[path]
    left_out = extras.left_out | dict.fromkeys(_repositories_with_work(checkout), "a repository of its own")
    return Changes(carried, extras.intent_to_add, left_out)


def _repositories_with_work(checkout: UsersCheckout) -> list[str]:
    embedded = [path for path in sorted(checkout.uncommitted) if path.endswith("/")]
    return [*(f"{path}/" for path in checkout.status.changed_submodules), *embedded]
