"""Give a worktree what a survey found, and later what its plan has come to cite."""

import os
from typing import NamedTuple

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.worktrees.furnish.cited_files import select_cited
from loopctl.worktrees.furnish.git_settings import add_settings, settings_lacking
from loopctl.worktrees.furnish.lend import digest_of, lend
from loopctl.worktrees.furnish.origin import Origin, write_origin
from loopctl.worktrees.furnish.selection import Refusal, Selection
from loopctl.worktrees.furnish.survey import Furnishings, Needs
from loopctl.worktrees.furnish.users_checkout import UsersCheckout


class Loan(NamedTuple):
    lent: list[str]
    refused: dict[str, Refusal]


def furnish(store: WorktreeStore, found: Furnishings) -> None:
    """Lend a new worktree its files, and give it the user's git settings."""
    checkout = found.checkout
    if checkout is None:
        return
    origin = Origin(checkout.top, checkout.base, cited=sorted(found.cited))
    guards = lend(store, checkout, found.guards, origin)
    origin.guards = [path for path in guards if path not in checkout.tracked]
    lent = lend(store, checkout, found.lent, origin)
    for path in {*found.guards, *found.lent} - origin.lent.keys():
        if digest_of(store.path, path) != digest_of(checkout.top, path):
            found.failures[path] = "something else is at its path there"
    found.guards, found.lent = guards, lent

    settings = settings_lacking(store.path, checkout.top, found.hooks_path)
    if add_settings(store, settings):
        origin.git_settings = settings
    else:
        found.refused_settings = list(dict.fromkeys(setting.partition("\n")[0] for setting in settings))
    write_origin(store, origin)


def lend_newly_cited(
    store: WorktreeStore, config: Config, checkout: UsersCheckout, origin: Origin, needs: Needs
) -> Loan:
    """What was cited before is passed over, or the user's later edits to it would land in the agent's work."""
    selection = Selection(checkout, config)
    cited = select_cited(selection, needs.texts, except_for={*origin.cited, needs.plan_file})
    if not cited:
        return Loan([], {})
    lent = lend(store, checkout, sorted(selection.files.keys() - {*origin.cited, needs.plan_file}), origin)
    origin.cited = sorted({*origin.cited, *cited})
    write_origin(store, origin)
    lacking = {path: why for path, why in selection.refused.items() if not os.path.lexists(f"{store.path}/{path}")}
    return Loan(lent, lacking)
