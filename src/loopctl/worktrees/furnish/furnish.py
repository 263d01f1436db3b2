"""Give a worktree what a survey found, and later what its plan has come to cite."""

import os
from typing import NamedTuple

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.git.relative_paths import prefixes
from loopctl.worktrees.furnish.cited_files import paths_in, select_cited
from loopctl.worktrees.furnish.git_settings import add_settings, settings_lacking
from loopctl.worktrees.furnish.ignore_rules import NOT_IGNORED, ignore_files_needed
from loopctl.worktrees.furnish.lend import digest_of, left_out_as_committable, lend
from loopctl.worktrees.furnish.origin import Origin, write_origin
from loopctl.worktrees.furnish.selection import Refusal, Selection
from loopctl.worktrees.furnish.survey import Furnishings, Needs
from loopctl.worktrees.furnish.users_checkout import UsersCheckout
from loopctl.worktrees.furnish.worktreeinclude import copy_included, included_files


class Loan(NamedTuple):
    lent: list[str]
    refused: dict[str, Refusal]


def furnish(store: WorktreeStore, found: Furnishings) -> None:
    """Lend a new worktree its files, and give it the user's git settings."""
    checkout = found.checkout
    if checkout is None:
        return
    origin = Origin(checkout.top, checkout.base, cited=sorted(found.cited), withheld=sorted(found.withheld))
    # The settings come first, since one of them may name a file of ignore rules.
    settings = settings_lacking(store.path, checkout.top, found.hooks_path)
    if add_settings(store, settings):
        origin.git_settings = settings
    else:
        found.refused_settings = list(dict.fromkeys(setting.partition("\n")[0] for setting in settings))

    wanted = {*found.guards, *found.lent}
    lent = lend(store, checkout, sorted(wanted), origin)
    exposed = left_out_as_committable(store, checkout, wanted)
    for path in sorted(wanted - origin.lent.keys()):
        if digest_of(store.path, path) != digest_of(checkout.top, path):
            found.failures[path] = NOT_IGNORED if path in exposed else "something else is at its path there"
    found.guards = [path for path in lent if path in found.guards]
    found.lent = [path for path in lent if path not in found.guards]
    origin.guards = [path for path in found.guards if path not in checkout.tracked]
    write_origin(store, origin)
    _include_what_lent_rules_ignore(store, found, checkout.top)


def _include_what_lent_rules_ignore(store: WorktreeStore, found: Furnishings, users_top: str) -> None:
    """Copy the files of `.worktreeinclude` that the worktree did not ignore when it was made."""
    if all(os.path.lexists(os.path.join(store.path, path)) for path in found.included):
        return
    included = copy_included(store.worktree_git(), included_files(store.repo, users_top))
    for path in included.copied:
        found.failures.pop(path, None)
    found.failures |= dict.fromkeys(included.not_ignored, NOT_IGNORED)
    found.included = [path for path in found.included if path not in included.not_ignored]


def include_what_is_cited(store: WorktreeStore, checkout: UsersCheckout, needs: Needs) -> list[str]:
    """Copy the missing files that are cited and that `.worktreeinclude` has come to name. Return their paths."""
    cited = {path for citing in needs.texts for path in paths_in(checkout.top, citing)}
    missing = {path for path in cited if not os.path.lexists(os.path.join(store.path, path))}
    if not missing:
        return []
    named = included_files(store.repo, checkout.top)
    wanted = {path: source for path, source in named.items() if missing.intersection(prefixes(path))}
    return copy_included(store.worktree_git(), wanted).copied


def lend_newly_cited(
    store: WorktreeStore, config: Config, checkout: UsersCheckout, origin: Origin, needs: Needs
) -> Loan:
    """What was cited before is passed over, or the user's later edits to it would land in the agent's work."""
    selection = Selection(checkout, config)
    passed_over = {*origin.cited, needs.plan_file}
    if needs.are_commands:
        passed_over.difference_update(origin.withheld)
    cited = select_cited(selection, needs.texts, except_for=passed_over)
    if not cited:
        return Loan([], {})
    wanted = sorted(selection.files.keys() - passed_over)
    lent = lend(store, checkout, dict.fromkeys([*wanted, *ignore_files_needed(checkout, wanted)]), origin)
    selection.refused |= dict.fromkeys(left_out_as_committable(store, checkout, wanted), Refusal.NOT_IGNORED)
    origin.cited = sorted({*origin.cited, *cited})
    if needs.are_commands:
        origin.withheld = sorted(set(origin.withheld) - cited)
    else:
        origin.withheld = sorted({*origin.withheld, *selection.withheld})
    write_origin(store, origin)
    lacking = {path: why for path, why in selection.refused.items() if not os.path.lexists(f"{store.path}/{path}")}
    return Loan(lent, lacking)
