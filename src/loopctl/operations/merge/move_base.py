"""Move the base to the tested commit, together with the files of the checkout that has it.

git writes those files first and the branch last. A journal says what to take back if it fails in between.
"""

import os
from contextlib import suppress

from loopctl.checkpoints.restore.write_files import write_files
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.driver.events import PlanLeftAsEdited
from loopctl.errors import LoopctlError
from loopctl.git.files_on_disk import content_of, was_written
from loopctl.git.index import set_entries
from loopctl.git.objects import Delta, diff_trees, index_entries
from loopctl.git.plumbing import Git
from loopctl.git.program import GitError
from loopctl.git.status import is_regular
from loopctl.loops.base import tip_of
from loopctl.loops.live_plan.ticking import up_to_date
from loopctl.loops.locked_editing import reread
from loopctl.loops.save_state import save_worktree
from loopctl.operations.merge.base_checkout import checkout_of, in_the_way_error, sort_users_files
from loopctl.operations.merge.workbench import Workbench
from loopctl.repository import Repository
from loopctl.system.text_files import read_undecoded
from loopctl.system.versioned_json import read_cache, write_record


def move_base(bench: Workbench, old: str, new: str) -> bool:
    """Return False, with nothing changed, if the base is no longer at `old`."""
    repo = bench.run.repo
    checkout = checkout_of(repo, bench.base)
    if tip_of(repo, bench.base) != old:
        return False
    try:
        if checkout:
            _advance_checkout(bench, checkout, old, new)
        else:
            reason = f"loopctl merge {bench.run.record.id}"
            bench.as_user().run("update-ref", "-m", reason, f"refs/heads/{bench.base}", new, old)
    except GitError:
        if tip_of(repo, bench.base) == old:
            raise
    # A hook that ran after the merge may have committed on top of it.
    return bench.git.is_ancestor(new, f"refs/heads/{bench.base}")


def _advance_checkout(bench: Workbench, checkout: Git, old: str, new: str) -> None:
    repo = bench.run.repo
    landing = diff_trees(checkout, old, new)
    users = sort_users_files(checkout, landing, bench.run.record.grants.plan_in_checkout)
    if users.in_the_way:
        raise in_the_way_error(checkout.work_tree, users.in_the_way, bench.run.record.id)

    spared = [*users.alike, *users.plan]
    in_index = index_entries(checkout, *spared) if spared else {}
    journal = {"checkout": repo.relative(checkout.work_tree), "old": old, "new": new}
    write_record(_journal_file(repo), journal | {"spared": {path: in_index.get(path, "") for path in spared}})
    try:
        if spared:
            # git leaves a file alone, whatever it holds, once the index has the merge's version of it.
            set_entries(checkout, {path: landing[path][1] for path in spared})
        only_advance = ("--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore")
        bench.as_user(checkout.work_tree).run("merge", "--quiet", *only_advance, new)
    except BaseException:
        with suppress(LoopctlError, OSError):
            take_back_unfinished_move(repo, bench.run.config)
        raise
    os.unlink(_journal_file(repo))
    for path in users.plan:
        _tick_users_plan(bench, checkout, path, landing[path][1])


def _tick_users_plan(bench: Workbench, checkout: Git, name: str, landed: str) -> None:
    """Give the user the landed version only if it is theirs with ticks. Any other difference is theirs to judge."""
    path = os.path.join(checkout.work_tree, name)
    with suppress(LoopctlError, OSError):
        users = read_undecoded(path)
        tasks = reread(bench.run.repo, bench.run.record).planned_tasks()
        ticked = up_to_date(path, tasks, in_worktree=users, users=users, common=users)
        if is_regular(landed) and ticked == content_of(checkout, name, landed):
            write_files(checkout, {name: landed}, {})
            return
    bench.run.emit(PlanLeftAsEdited(name, bench.base))


def has_unfinished_move(repo: Repository) -> bool:
    return os.path.exists(_journal_file(repo))


def take_back_unfinished_move(repo: Repository, config: Config) -> None:
    """Put back what git wrote into the user's checkout before it failed. The caller holds the merge lock."""
    if not has_unfinished_move(repo):
        return
    journal = read_cache(_journal_file(repo))
    checkout = repo.absolute(journal["checkout"]) if journal else ""
    if os.path.isdir(checkout):
        git = WorktreeStore(repo, checkout).worktree_git()
        if git.commit_of("HEAD") == journal["old"] and git.commit_of(journal["new"]):
            _take_back(repo, config, git, diff_trees(git, journal["old"], journal["new"]), journal["spared"])
    os.unlink(_journal_file(repo))


def _take_back(repo: Repository, config: Config, git: Git, landing: Delta, spared: dict[str, str]) -> None:
    before = {path: old for path, (old, _new) in landing.items()} | spared
    in_index = index_entries(git)
    staged_by_us = [path for path, (_old, new) in landing.items() if in_index.get(path, "") == new != before[path]]
    written = [path for path in landing if path not in spared and was_written(git, path, *landing[path])]
    if written:
        # Time may have passed, and an edit of the user's can look like a file that git cut short.
        save_worktree(repo, config, git.work_tree, reason="merge")
        if failures := write_files(git, {path: before[path] for path in written}, {}):
            path, why = min(failures.items())
            raise LoopctlError(f"Can't put back {path} in {git.work_tree}: {why}", "Mend that, then merge again.")
    if staged_by_us:
        set_entries(git, {path: before[path] for path in staged_by_us})
    if written or staged_by_us:
        git.start("update-index", "-q", "--refresh", sheltered=True).finish(check=False)


def _journal_file(repo: Repository) -> str:
    return repo.data("moving-base.json")
