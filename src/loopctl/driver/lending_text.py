"""The words for lists of files, and for those that were not lent. `start` and the driver's events share them."""

from collections.abc import Iterable, Sequence

from loopctl.worktrees.furnish.ignore_rules import NOT_IGNORED
from loopctl.worktrees.furnish.selection import FILES_IN_A_FOLDER, MIB_IN_A_FOLDER, Refusal

_PATHS_NAMED = 8
_WHY = {
    Refusal.SECRET: "looks like a secret; .worktreeinclude brings the ignored files that it names",
    Refusal.NOT_FOR_READING: "ignored, and no document or image; .worktreeinclude brings the files that it names",
    Refusal.TOO_LARGE: f"too large, as is a folder past {FILES_IN_A_FOLDER} files or {MIB_IN_A_FOLDER} MiB",
    Refusal.GENERATED: "installed or built, which is for --setup to do",
    Refusal.LEADS_OUT: "a link that is absolute or leads out of the checkout",
    Refusal.UNREADABLE: "can't be read",
    Refusal.NOT_IGNORED: NOT_IGNORED,
}


def some_of(paths: Sequence[str]) -> str:
    names = ", ".join(paths[:_PATHS_NAMED])
    if len(paths) > _PATHS_NAMED:
        return f"{names} and {len(paths) - _PATHS_NAMED} more"
    return names


def not_lent_lines(refused: Iterable[tuple[str, Refusal]]) -> list[str]:
    by_reason: dict[Refusal, list[str]] = {}
    for path, refusal in refused:
        by_reason.setdefault(refusal, []).append(path)
    return [f"Warning: cited but not lent: {some_of(paths)} ({_WHY[why]})" for why, paths in by_reason.items()]
