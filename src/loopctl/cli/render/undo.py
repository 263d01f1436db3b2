"""What `undo` says of the work that it found and brought back, and its JSON."""

import os
import time

from loopctl.checkpoints.stored_format import ID_LENGTH, PARTLY_RESTORED, RESTORED
from loopctl.cli import output
from loopctl.cli.render.checkpoint_parts import checkpoint_json, reason_lines, reasons_json, shortened
from loopctl.operations.undo import Found, Undone, UndoPlan
from loopctl.system.printable import argument
from loopctl.worktrees.repair.receipt import count

_FILES_SHOWN = 20


def nothing_found_lines(plan: UndoPlan) -> list[str]:
    return [
        f"No thrown-away work is missing in {plan.worktree}",
        "Work that was committed or stashed doesn't count, and a loop's worktree needs its ID: `loopctl undo ID`.",
        "`loopctl checkpoints -- PATH` lists the saved versions of a file.",
    ]


def plan_lines(plan: UndoPlan, found: Found) -> list[str]:
    comeback = found.comeback
    actions = dict.fromkeys(comeback.repositories, "bring back the repository")
    for path, entry in comeback.files.items():
        actions[path] = "bring back" if entry else "delete again"
    actions |= dict.fromkeys(comeback.merged, "merge with later edits")
    actions |= dict.fromkeys(comeback.with_markers, "merge, with conflict markers")
    actions |= dict.fromkeys(comeback.skipped, "leave as it is")
    rows = [[f"  {_from_top(plan, found, path)}", actions[path]] for path in sorted(actions)]
    lines = [f"Thrown away {_when_and_how(found)}", f"Checkpoint {found.loss.before.id} holds it:"]
    lines += output.aligned(rows[:_FILES_SHOWN])
    if len(rows) > _FILES_SHOWN:
        lines.append(f"  and {len(rows) - _FILES_SHOWN} more, which --json lists")
    return lines


def result_lines(plan: UndoPlan, undone: Undone) -> list[str]:
    comeback = undone.found.comeback
    written = [path for path, entry in comeback.files.items() if entry]
    brought_back = [count(len(written), "file"), *comeback.repositories]
    return [
        f"Brought back {', '.join(brought_back)}",
        f"To undo: {_loopctl_for(plan, undone.found)} restore {undone.undo[:ID_LENGTH]}",
    ]


def trouble_lines(plan: UndoPlan, undone: Undone) -> list[str]:
    """Name what is left for the user to do."""
    found = undone.found
    skipped = [(_from_top(plan, found, path), why) for path, why in sorted(found.comeback.skipped.items())]
    lines = reason_lines("Not brought back", skipped)
    if skipped:
        restore = f"{_loopctl_for(plan, found)} restore {found.loss.before.id} -- PATH"
        lines.append(f"To take the lost version of one, move the present one away and run `{restore}`.")
    for path in found.comeback.with_markers:
        lines.append(f"Both versions changed the same lines of {_from_top(plan, found, path)}: resolve its markers.")
    return lines


def earlier_lines(plan: UndoPlan) -> list[str]:
    lines = []
    for found in plan.earlier:
        paths = sorted([*found.comeback.files, *found.comeback.repositories, *found.comeback.skipped])
        what = _from_top(plan, found, paths[0])
        if len(paths) > 1:
            what += f" and {len(paths) - 1} more"
        command = f"{_loopctl_for(plan, found)} undo {found.loss.before.id}"
        lines.append(f"Also thrown away, {_when_and_how(found)}: {what}. See `{command}`")
    return lines


def undo_json(plan: UndoPlan, undone: Undone | None, *, dry_run: bool) -> dict[str, object]:
    found = undone.found if undone else plan.found
    return {
        "worktree": plan.worktree,
        "loss": _loss_json(found) if found else None,
        "earlier": [_loss_json(earlier) for earlier in plan.earlier],
        "applied": undone is not None,
        "undo": undone.undo[:ID_LENGTH] if undone else None,
        "dry_run": dry_run,
    }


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
