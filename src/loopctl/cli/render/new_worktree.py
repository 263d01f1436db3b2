"""What `start` says of the ways in which the new worktree differs from the user's checkout."""

from loopctl.driver.event_text import lines_for
from loopctl.driver.events import VerifyCannotRunYet
from loopctl.driver.lending_text import not_lent_lines, some_of
from loopctl.operations.new_worktree import Outlook
from loopctl.system.printable import counted
from loopctl.worktrees.furnish.survey import Furnishings

_FAILURES_NAMED = 10


def what_it_has(outlook: Outlook) -> list[str]:
    found = outlook.furnishings
    brought = sorted(found.changes.paths) if found.changes else []
    lists = {"Changes:": brought, "Lent:": found.lent, "Included:": found.included, "Filled:": found.submodules}
    lines = _folder_lines(outlook)
    lines += [f"{label:<10}{some_of(paths)}" for label, paths in lists.items() if paths]
    if hooks := _hooks_in_words(found):
        lines.append(f"Hooks:    {hooks}")
    if found.is_sparse:
        lines.append("Sparse:   as your checkout is")
    return lines


def what_it_lacks(outlook: Outlook) -> list[str]:
    found = outlook.furnishings
    lines = []
    if found.left_behind:
        lines.append(f"Left behind: {counted(len(found.left_behind), 'uncommitted file')}; --with-changes brings all")
    if found.missing:
        lines.append(f"Ignored, and so not in the worktree: {some_of(found.missing)}; see --setup and .worktreeinclude")
    lines += not_lent_lines((path, why) for path, why in found.refused.items() if path.rstrip("/") not in found.missing)
    lines += _failure_lines(found.failures)
    if found.refused_settings:
        lines.append(f"Warning: these git settings hold in your checkout only: {some_of(found.refused_settings)}")
    for command, obstacle in outlook.verify_obstacles.items():
        lines += lines_for(VerifyCannotRunYet(command, str(obstacle)))
    return lines


def _folder_lines(outlook: Outlook) -> list[str]:
    if outlook.only_at_top:
        return [f"Folder:   the top of the worktree, since in this folder {outlook.only_at_top}"]
    if outlook.left_documents_folder:
        return [f"Folder:   the top of the worktree, since {outlook.left_documents_folder} holds only documents"]
    if outlook.folder_is_empty:
        return [f"Folder:   {outlook.folder}, which is empty there"]
    if outlook.folder:
        return [f"Folder:   {outlook.folder}"]
    return []


def _hooks_in_words(found: Furnishings) -> str:
    """Name a folder of hooks once, and not each file in it."""
    places = [f"{path.partition('/')[0]}/" if "/" in path else path for path in found.guards]
    if found.hooks_path and not found.refused_settings:
        places.insert(0, found.hooks_path)
    if not places:
        return ""
    return f"as in your checkout, with {some_of(list(dict.fromkeys(places)))}"


def _failure_lines(failures: dict[str, str]) -> list[str]:
    lines = [f"Warning: not brought: {path} ({why})" for path, why in list(failures.items())[:_FAILURES_NAMED]]
    if len(failures) > _FAILURES_NAMED:
        lines.append(f"Warning: {len(failures) - _FAILURES_NAMED} more were not brought")
    return lines
