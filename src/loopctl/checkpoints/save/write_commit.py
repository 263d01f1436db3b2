"""Write a snapshot in the stored format, which docs/checkpoints.md describes: a stash with two more parents."""

from loopctl.checkpoints.save.attachments import commits_needed
from loopctl.checkpoints.save.snapshot import Snapshot
from loopctl.git.fast_import import FastImport
from loopctl.git.objects import diff_index
from loopctl.system.versioned_json import FORMAT_VERSION, to_json

MANIFEST = "manifest.json"


def store(
    snapshot: Snapshot,
    summary: dict[str, object],
    ref: str = "",
    loops: dict[str, dict[str, str]] | None = None,
    loop_refs: dict[str, str] | None = None,
) -> str:
    """`loops` has each loop's entries, and `loop_refs` the refs of those that changed. Returns the commit's id."""
    loops, staged, head = loops or {}, snapshot.status.staged, snapshot.head
    with FastImport(snapshot.git) as stream:
        needed = [f"{name}^{{commit}}" for name in commits_needed(snapshot.git.git_dir, snapshot.admin)]
        head_now, *kept_alive = snapshot.git.resolve(["HEAD", *needed])
        if head_now != head:
            # HEAD moved, so `status` may have compared the index with another commit than the one it named.
            differing = diff_index(snapshot.index.git, head).items()
            staged = {path: new for path, (_, new) in differing if path not in snapshot.status.conflicts}
        manifest = snapshot.blobs.add(to_json(snapshot.manifest(), sort_keys=True).encode())
        for content in snapshot.blobs.unwritten.values():
            stream.blob(content)
        base = head or stream.commit("loopctl: before the first commit", [])
        extras = {MANIFEST: f"100644 {manifest}", **_extra_files(snapshot, loops)}
        parents = [
            base,
            stream.commit("loopctl: index", [base], staged),
            stream.commit("loopctl: untracked files", [], snapshot.untracked),
            stream.commit("loopctl: all files", [base], staged, snapshot.tracked, snapshot.untracked),
            stream.commit("loopctl: extras", sorted(set(filter(None, kept_alive))), extras, inherit=False),
        ]
        facts = {"head": head, "branch": snapshot.branch, "detached": snapshot.detached}
        body = to_json({"version": FORMAT_VERSION, **facts, "changes": len(snapshot.changed_paths), **summary})
        checkpoint = stream.commit(f"loopctl checkpoint\n\n{body}\n", parents, staged, snapshot.tracked)
        refs = {name: stream.commit("loopctl: loop files", [], loops[key]) for key, name in (loop_refs or {}).items()}
        return stream.finish(checkpoint, refs | ({ref: checkpoint} if ref else {}))


def _extra_files(snapshot: Snapshot, loops: dict[str, dict[str, str]]) -> dict[str, str]:
    folders = {"exact": snapshot.exact, "admin": snapshot.admin, **{f"loops/{key}": loops[key] for key in loops}}
    for stage in range(3):
        conflicts = snapshot.status.conflicts.items()
        folders[f"stage{stage + 1}"] = {path: stages[stage] for path, stages in conflicts if stages[stage]}
    return {f"{folder}/{path}": entry for folder, entries in folders.items() for path, entry in entries.items()}
