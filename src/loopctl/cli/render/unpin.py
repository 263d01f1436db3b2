"""What `checkpoints --unpin` prints."""

from loopctl.operations.unpin import Unpinned


def unpinned_json(result: Unpinned) -> dict[str, object]:
    return {"id": result.checkpoint.id, "unpinned": result.was_pinned, "dry_run": result.dry_run}


def unpinned_line(result: Unpinned) -> str:
    if not result.was_pinned:
        return f"Checkpoint {result.checkpoint.id} is not pinned"
    if result.dry_run:
        return f"Would unpin checkpoint {result.checkpoint.id}"
    return f"Unpinned checkpoint {result.checkpoint.id}"
