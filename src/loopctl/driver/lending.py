"""Lend a loop's worktree the uncommitted and ignored files that its plan cites."""

import os
from collections.abc import Callable, Iterable, Sequence

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.driver.events import FilesLent, FilesNotLent
from loopctl.driver.run import Run
from loopctl.errors import BadFileError, LoopctlError
from loopctl.loops.default_places import WORKTREES
from loopctl.loops.formats.registry import FORMATS, excluded_folders
from loopctl.loops.live_plan.copies import Copy, read_copy
from loopctl.loops.live_plan.present_plan import plan_path
from loopctl.loops.plans.reader import plan_in
from loopctl.repository import Repository
from loopctl.system.text_files import TextFile
from loopctl.worktrees.furnish.citations import Citing
from loopctl.worktrees.furnish.cited_files import path_from_top, read_citing
from loopctl.worktrees.furnish.furnish import Loan, include_what_is_cited, lend_newly_cited
from loopctl.worktrees.furnish.origin import read_origin
from loopctl.worktrees.furnish.selection import Refusal, leads_out
from loopctl.worktrees.furnish.survey import Needs
from loopctl.worktrees.furnish.users_checkout import UsersCheckout, checkout_git

_LOCK_SECONDS = 30.0


def lend_what_plan_cites(run: Run) -> None:
    """Lend what the plan cites and did not cite before, and say so."""
    followed = read_copy(run.repo, run.record.key, Copy.FOLLOWED)
    if not followed:
        return
    try:
        file = TextFile(plan_path(run.repo, run.record), followed)
        companions = plan_in(file).companions
    except BadFileError:
        return  # The copy is a cache, and the next reading of the plan replaces it.
    _lend(run, lambda top: needs_of_plan(top, run.record.grants.folder, file.path, file.text, companions))


def lend_what_commands_cite(run: Run) -> None:
    """A `resume` may give a new command, or follow the writing of a script that was missing."""
    grants = run.record.grants
    needs = Needs(citing_commands([grants.setup, *grants.all_verify_commands], grants.folder))
    _lend(run, lambda top: needs)


def citing_commands(commands: Iterable[str], folder: str) -> list[Citing]:
    return [Citing(command, (folder, ""), is_command=True) for command in commands]


def users_checkout(repo: Repository, top: str, base: str) -> UsersCheckout | None:
    git = checkout_git(repo, top)
    if git is None:
        return None
    return UsersCheckout(git, base, private_places())


def private_places() -> tuple[str, ...]:
    """List where loops and their worktrees lie in a checkout. A copy of a loop's state would be a second loop."""
    return (WORKTREES, *excluded_folders(), *(format.place for format in FORMATS.values()))


def needs_of_plan(top: str, folder: str, path: str, text: str, companions: Sequence[str]) -> Needs:
    """Say what a plan, or with no path a prompt, may cite. `folder` is where in the checkout the user stood."""
    plan_file = path_from_top(top, path) if path else ""
    if not plan_file:
        return Needs([Citing(text, (folder, ""))])
    plan_folder = os.path.dirname(plan_file)
    folders = (plan_folder, folder, "")
    beside_it = [os.path.normpath(os.path.join(plan_folder, name)) for name in companions]
    inside = tuple(path for path in beside_it if not leads_out(path))
    texts = [Citing(text, folders, paths=inside), *(read_citing(top, path, folders) for path in inside)]
    return Needs(texts, plan_file)


def _lend(run: Run, needs_in: Callable[[str], Needs]) -> None:
    """Only a worktree that `start` made has an origin to borrow from."""
    store = WorktreeStore(run.repo, run.worktree)
    origin = read_origin(store)
    checkout = users_checkout(run.repo, origin.checkout, origin.base)
    if checkout is None or not origin.base:
        return
    try:
        with store.lock(_LOCK_SECONDS):
            needs = needs_in(checkout.top)
            included = include_what_is_cited(store, checkout, needs) if needs.are_commands else []
            lent, refused = lend_newly_cited(store, run.config, checkout, origin, needs)
            loan = Loan(included + lent, refused)
    except LoopctlError:
        # Trouble in the user's checkout is no reason to stop the loop, and the next call tries again.
        loan = Loan([], {f"the files of {checkout.top}": Refusal.UNREADABLE})
    if loan.lent:
        run.emit(FilesLent(tuple(loan.lent)))
    if loan.refused:
        run.emit(FilesNotLent(tuple(loan.refused.items())))
