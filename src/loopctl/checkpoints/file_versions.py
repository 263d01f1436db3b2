"""Follow files through a worktree's checkpoints."""

from loopctl.checkpoints.model import Checkpoint
from loopctl.git.objects import list_tree
from loopctl.git.plumbing import Git


def changing(git: Git, checkpoints: list[Checkpoint], paths: list[str]) -> dict[str, dict[str, bool]]:
    """Map the commit of each checkpoint in which these paths changed to the files that did, and whether it has each.

    The checkpoints come newest first. A worktree's oldest is compared with the commit that it was made at.
    """
    changes = {}
    last_seen: dict[str, tuple[list[str], str]] = {}
    oldest_first = checkpoints[::-1]
    for checkpoint, ids in zip(oldest_first, _ids_at(git, [each.files for each in oldest_first], paths), strict=True):
        if checkpoint.key not in last_seen:
            last_seen[checkpoint.key] = (_ids_at(git, [checkpoint.base], paths)[0], checkpoint.base)
        earlier_ids, earlier_tree = last_seen[checkpoint.key]
        last_seen[checkpoint.key] = (ids, checkpoint.files)
        if ids != earlier_ids:
            old = list_tree(git, earlier_tree, *paths)
            new = list_tree(git, checkpoint.files, *paths)
            changes[checkpoint.commit] = {path: path in new for path, _ in sorted(old.items() ^ new.items())}
    return changes


def newest_with(git: Git, checkpoints: list[Checkpoint], path: str) -> Checkpoint | None:
    """Return the first of these checkpoints that has this file or folder."""
    for checkpoint, [object_id] in zip(
        checkpoints, _ids_at(git, [each.files for each in checkpoints], [path]), strict=True
    ):
        if object_id:
            return checkpoint
    return None


def _ids_at(git: Git, commits: list[str], paths: list[str]) -> list[list[str]]:
    """Return for each commit the id of each path's blob or tree, or "". One process serves them all."""
    if any("\n" in path for path in paths):
        # git reads those names line by line.
        return [[" ".join(list_tree(git, commit, path).values()) for path in paths] for commit in commits]
    names = [f"{commit}:{'' if path == '.' else path}" for commit in commits for path in paths]
    ids = git.resolve(names)
    return [ids[start : start + len(paths)] for start in range(0, len(ids), len(paths))]
