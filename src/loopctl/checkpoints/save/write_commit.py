"""Write a snapshot in the stored format, which docs/checkpoints.md describes: a stash with two more parents."""

from loopctl.checkpoints.save.attachments import LoopCopy, commits_needed
from loopctl.checkpoints.save.occasion import Occasion
from loopctl.checkpoints.save.snapshot import Snapshot
from loopctl.checkpoints.stored_format import ADMIN_FOLDER, EXACT_FOLDER, LOOP_REFS, MANIFEST, NESTED_FOLDER
from loopctl.git.fast_import import FastImport
from loopctl.system.versioned_json import FORMAT_VERSION, to_json


def write_commit(
    snapshot: Snapshot,
    occasion: Occasion,
    *,
    ref: str = "",
    previous: str = "",
    loops: dict[str, LoopCopy] | None = None,
) -> str:
    """Write the checkpoint, point `ref` at it if one is given, and return its commit's id.

    `previous` is the commit of the checkpoint before it. Each loop whose files changed gets a commit of its own.
    """
    loops = loops or {}
    with FastImport(snapshot.git) as stream:
        needed = commits_needed(snapshot.git.git_dir, snapshot.admin)
        head_now, *resolved = snapshot.git.resolve(["HEAD", *(f"{commit}^{{commit}}" for commit in needed)])
        kept_alive = sorted({commit for commit in resolved if commit})
        staged = _staged_entries(snapshot, head_now)
        manifest = snapshot.blobs.add(to_json(snapshot.manifest(), sort_keys=True).encode())
        for content in snapshot.blobs.unwritten.values():
            stream.blob(content)

        base = snapshot.head or stream.commit("loopctl: before the first commit", [])
        parents = [
            base,
            stream.commit("loopctl: index", [base], staged),
            stream.commit("loopctl: untracked files", [], snapshot.untracked),
            stream.commit("loopctl: all files", [base], staged, snapshot.tracked, snapshot.untracked),
            stream.commit("loopctl: extras", kept_alive, _extras_entries(snapshot, manifest, loops), inherit=False),
        ]
        checkpoint = stream.commit(_commit_message(snapshot, occasion, previous), parents, staged, snapshot.tracked)

        refs = {}
        for key, copy in loops.items():
            if copy.changed:
                refs[LOOP_REFS + key] = stream.commit("loopctl: loop files", [], copy.entries)
        if ref:
            refs[ref] = checkpoint
        return stream.finish(checkpoint, refs)


def _staged_entries(snapshot: Snapshot, head_now: str) -> dict[str, str]:
    if head_now == snapshot.head:
        return snapshot.status.staged
    from loopctl.git.objects import diff_index  # Hooks rarely get here, so they don't pay for the import.

    # HEAD moved, so `status` may have compared the index with another commit than the one it named.
    differing = diff_index(snapshot.index.git, snapshot.head)
    return {path: entry for path, (_, entry) in differing.items() if path not in snapshot.status.conflicts}


def _extras_entries(snapshot: Snapshot, manifest: str, loops: dict[str, LoopCopy]) -> dict[str, str]:
    entries = {MANIFEST: f"100644 {manifest}"}
    entries |= _moved_into(EXACT_FOLDER, snapshot.exact)
    entries |= _moved_into(ADMIN_FOLDER, snapshot.admin)
    for key, copy in loops.items():
        entries |= _moved_into(f"loops/{key}", copy.entries)
    for nested in snapshot.nested.values():
        entries |= {f"{NESTED_FOLDER}/{blob}": f"100644 {blob}" for blob in nested.blobs}
    # The manifest lists the conflicts, but only a tree keeps their blobs from gc.
    for path, stages in snapshot.status.conflicts.items():
        for number, entry in enumerate(stages, start=1):
            if entry:
                entries[f"stage{number}/{path}"] = entry
    return entries


def _moved_into(folder: str, entries: dict[str, str]) -> dict[str, str]:
    return {f"{folder}/{path}": entry for path, entry in entries.items()}


def _commit_message(snapshot: Snapshot, occasion: Occasion, previous: str) -> str:
    summary = {
        "version": FORMAT_VERSION,
        "head": snapshot.head,
        "branch": snapshot.branch,
        "detached": snapshot.detached,
        "changes": len(snapshot.changed_paths),
        "reason": occasion.reason,
        "message": occasion.message,
        "worktree": snapshot.store.repo.relative(snapshot.store.path),
        "digest": snapshot.digest(),
    }
    where_it_applies = {
        "previous": previous,
        "step": occasion.step,
        "command": occasion.command,
        "after_command": occasion.after_command,
        "follows_reset": occasion.follows_reset,
        "undid": occasion.undid,
        "nested_work": snapshot.has_nested_work,
    }
    summary |= {key: value for key, value in where_it_applies.items() if value}
    return f"loopctl checkpoint\n\n{to_json(summary)}\n"
