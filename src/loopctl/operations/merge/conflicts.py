"""Tell which of a merge's conflicts still stand, and resolve the one in the plan, which needs no agent."""

import os

from loopctl.driver.plan_progress import copy_in_worktree
from loopctl.errors import BadFileError
from loopctl.git.objects import index_conflicts
from loopctl.git.relative_paths import is_file_at
from loopctl.git.status import id_of, is_regular
from loopctl.loops.live_plan.ticking import up_to_date
from loopctl.loops.locked_editing import LostStateError, reread
from loopctl.operations.merge.workbench import Workbench
from loopctl.system.atomic_files import write_atomic

# A line of equals signs is not among them, since it also underlines headings.
_MARKER = "^(<<<<<<<|>>>>>>>)( |$)"


def unresolved(bench: Workbench) -> list[str]:
    """List the paths that nobody has resolved. An edit that removes the markers counts, staged or not."""
    untouched = [path for path, sides in index_conflicts(bench.git).items() if _is_as_git_left_it(bench, path, sides)]
    return sorted({*untouched, *with_markers(bench, "MERGE_HEAD" if bench.is_merging else f"refs/heads/{bench.base}")})


def _is_as_git_left_it(bench: Workbench, path: str, sides: list[str]) -> bool:
    """In a binary file, or one that a side deleted, git writes no markers. Only staging then shows a decision."""
    _common, ours, theirs = sides
    left_by_git = ours or theirs
    if not is_regular(left_by_git) or not is_file_at(bench.run.worktree, path):
        return True
    return bench.git.text("hash-object", "--", path) == id_of(left_by_git)


def with_markers(bench: Workbench, base: str) -> list[str]:
    """List the worktree's files whose conflict markers came from a merge, and not from a commit that meant them."""
    names = ("--name-only", "-z", "--no-renames", "--no-textconv", "--no-ext-diff", f"-G{_MARKER}")
    differing = set(bench.git.fields("diff", *names, base, "--"))
    if not differing:
        return []
    meant = bench.git.fields("log", "--no-merges", "--format=", *names, f"{base}...HEAD", "--")
    suspects = sorted(differing - {path.lstrip("\n") for path in meant} | differing & index_conflicts(bench.git).keys())
    return [path for path in suspects if _holds_marker(bench, path)]


def _holds_marker(bench: Workbench, path: str) -> bool:
    return bench.git.ask("--literal-pathspecs", "grep", "--quiet", "--extended-regexp", _MARKER, "--", path) is not None


def merge_plan_file(bench: Workbench) -> None:
    """A tick conflicts with any edit of the line beside it. The base's wording wins, and the ticks stay."""
    name = bench.run.record.grants.plan_in_checkout
    path = copy_in_worktree(bench.run)
    common, ours, theirs = index_conflicts(bench.git).get(name, ["", "", ""])
    if not (path and is_regular(ours) and is_regular(theirs)) or not _holds_marker(bench, name):
        return

    def content(entry: str) -> bytes:
        return bench.git.run("cat-file", "--filters", f"--path={name}", id_of(entry))

    try:
        tasks = reread(bench.run.repo, bench.run.record).planned_tasks()
        versions = {"in_worktree": content(ours), "users": content(theirs), "common": content(common or ours)}
        merged = up_to_date(path, tasks, **versions)
    except (BadFileError, LostStateError):
        return  # The agent gets it, like any other file.
    write_atomic(path, merged)
    bench.as_user().run("add", "--", f":(literal){os.path.normpath(name)}")
