"""What `undo` says of the work that it found and brought back, and its JSON."""

import os
import time

from loopctl.checkpoints.restore.bring_back import Comeback
from loopctl.checkpoints.stored_format import ID_LENGTH, PARTLY_RESTORED, RESTORED
from loopctl.cli import output
from loopctl.cli.render.checkpoint_parts import checkpoint_json, reason_lines, reasons_json, shortened
from loopctl.operations.undo import Found, UndoPlan
from loopctl.system.printable import argument, counted

_FILES_SHOWN = 20


def plan_lines(plan: UndoPlan) -> list[str]:
    lines = [f"Thrown away {_when_and_how(plan.newest[0])}"]
    for found in plan.newest:
        actions = _actions(found.comeback)
        rows = [[f"  {_from_top(plan, found, path)}", actions[path]] for path in sorted(actions)]
        lines.append(f"Checkpoint {found.loss.before.id} holds it:")
        lines += output.aligned(rows[:_FILES_SHOWN])
        if len(rows) > _FILES_SHOWN:
            lines.append(f"  and {len(rows) - _FILES_SHOWN} more, which --json lists")
    return lines


def result_lines(plan: UndoPlan, done: list[Found]) -> list[str]:
    files = sum(bool(entry) for found in done for entry in found.comeback.files.values())
    parts = [counted(files, "file")] if files else []
    for found in done:
        parts += [f"the repository in {_from_top(plan, found, path)}" for path in found.comeback.repositories]
    if not parts:
        return ["Brought back nothing"]
    outer_covers_all = done[0].store.path == plan.worktree
    to_reverse = done[:1] if outer_covers_all else done
    commands = [f"{_loopctl_for(plan, found)} restore {found.undo[:ID_LENGTH]}" for found in to_reverse]
    return [f"Brought back {' and '.join(parts)}", f"To undo: {'; '.join(commands)}"]


def trouble_lines(plan: UndoPlan, found: Found) -> list[str]:
    """Name what is not back as it was."""

    def from_top(reasons: dict[str, str]) -> list[tuple[str, str]]:
        return [(_from_top(plan, found, path), why) for path, why in sorted(reasons.items())]

    comeback = found.comeback
    lines = reason_lines("Not brought back", from_top(comeback.skipped))
    if lines:
        lines.append(f"Clear the way, then run `{_loopctl_for(plan, found)} undo {found.loss.before.id}`.")
    lines += reason_lines("Its last version was never saved", from_top(comeback.unsaved))
    for path in comeback.with_markers:
        lines.append(f"Both versions changed the same lines of {_from_top(plan, found, path)}: resolve its markers.")
    return lines


def hint_lines(plan: UndoPlan) -> list[str]:
    """Say what else the user may be looking for."""
    lines = [f"Could not search {what}" for what in plan.unreadable]
    for folder, commit in plan.commits_left_behind.items():
        command = f"git -C {argument(folder)} branch rescued {commit[:ID_LENGTH]}"
        lines.append(f"HEAD has also left commits behind that no branch has. To keep them: `{command}`")
    for found in plan.earlier:
        first, *others = sorted(_actions(found.comeback))
        what = _from_top(plan, found, first) + (f" and {len(others)} more" if others else "")
        command = f"{_loopctl_for(plan, found)} undo {found.loss.before.id}"
        lines.append(f"Also thrown away, {_when_and_how(found)}: {what}. See `{command}`")
    if not plan.newest:
        lines.append("Work that was committed or stashed doesn't count. For a loop's worktree: `loopctl undo ID`.")
        lines.append("`loopctl checkpoints -- PATH` lists the saved versions of a file.")
    return lines


def undo_json(plan: UndoPlan, done: list[Found], *, dry_run: bool) -> dict[str, object]:
    return {
        "worktree": plan.worktree,
        "losses": [_loss_json(found) for found in done or plan.newest],
        "earlier": [_loss_json(found) for found in plan.earlier],
        "applied": bool(done),
        "dry_run": dry_run,
    }


def _actions(comeback: Comeback) -> dict[str, str]:
    actions = dict.fromkeys(comeback.repositories, "bring back the repository")
    for path, entry in comeback.files.items():
        actions[path] = "bring back" if entry else "delete again"
    actions |= dict.fromkeys(comeback.merged, "merge with later edits")
    actions |= dict.fromkeys(comeback.with_markers, "merge, with conflict markers")
    for path in comeback.unsaved:
        actions[path] = "bring back an earlier version" if path in comeback.files else "was never saved"
    return actions | dict.fromkeys(comeback.skipped, "leave as it is")


def _loss_json(found: Found) -> dict[str, object]:
    comeback = found.comeback
    return {
        "worktree": found.store.path,
        "checkpoint": checkpoint_json(found.loss.before),
        "time": None if found.is_unsaved else found.loss.after.time,
        "command": found.loss.after.after_command or None,
        "written": sorted(path for path, entry in comeback.files.items() if entry),
        "deleted": sorted(path for path, entry in comeback.files.items() if not entry),
        "merged": sorted(comeback.merged),
        "conflicts": sorted(comeback.with_markers),
        "repositories": comeback.repositories,
        "skipped": reasons_json(sorted(comeback.skipped.items())),
        "unsaved": reasons_json(sorted(comeback.unsaved.items())),
        "undo": found.undo[:ID_LENGTH] or None,
    }


def _when_and_how(found: Found) -> str:
    after = found.loss.after
    if found.is_unsaved:
        text = f"after the save of {_moment(found.loss.before.time)}"
    else:
        text = f"at about {_moment(after.time)}"
    if after.after_command:
        return f"{text} by `{shortened(after.after_command)}`"
    if after.reason in (RESTORED, PARTLY_RESTORED):
        return f"{text} by `loopctl restore`"
    return text


def _moment(seconds: float) -> str:
    is_today = time.localtime(seconds)[:3] == time.localtime()[:3]
    layout = "%H:%M:%S" if is_today else "%Y-%m-%d %H:%M"
    return f"{time.strftime(layout, time.localtime(seconds))} ({output.ago(seconds)})"


def _from_top(plan: UndoPlan, found: Found, path: str) -> str:
    return os.path.relpath(os.path.join(found.store.path, path), plan.worktree)


def _loopctl_for(plan: UndoPlan, found: Found) -> str:
    """A nested repository's checkpoints are found only from inside it."""
    if found.store.path == plan.worktree:
        return "loopctl"
    return f"loopctl -C {argument(found.store.path)}"
