"""Write a checkpoint again, without private files, their names, or the commands that an agent ran."""

import json
import os
from dataclasses import dataclass, replace

from loopctl.checkpoints import history
from loopctl.checkpoints.model import Checkpoint, Extras, read_extras
from loopctl.checkpoints.nested_copy import NestedCopy, read_copy
from loopctl.checkpoints.save.exclusions import MIB
from loopctl.checkpoints.save.pack_nested import Packer
from loopctl.checkpoints.stored_format import ADMIN_FOLDER, EXACT_FOLDER, MANIFEST, NESTED_FOLDER, checkpoint_ref
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import LoopctlError
from loopctl.git.fast_import import FastImport
from loopctl.git.nested import is_populated, open_nested
from loopctl.git.objects import changed_entries, list_tree, write_blobs
from loopctl.git.plumbing import Git
from loopctl.remote.outgoing.portable_operation import portable_operation, without_operation
from loopctl.remote.outgoing.private_files import PrivateCommits, private_among
from loopctl.remote.outgoing.shared_history import shared_for_nested
from loopctl.remote.parcel_format import OLDEST_MOMENT
from loopctl.system.machine import machine_name
from loopctl.system.versioned_json import FORMAT_VERSION, to_json

Layer = dict[str, str]


@dataclass(frozen=True)
class Portable:
    checkpoint: Checkpoint
    tips: dict[str, str]
    """For each commit that was asked about, the newest of it and its ancestors that may be sent."""
    withheld: set[str]
    uncommits: bool
    """Whether a commit holds a private file, so that its other changes, and later commits', go as uncommitted work."""


def make_portable(
    store: WorktreeStore,
    config: Config,
    saved: Checkpoint,
    *,
    tips: list[str],
    shared: list[str],
    last_copies: dict[str, str],
    prefix: str = "",
) -> Portable:
    """`shared` is as for `PrivateCommits`. The packs of nested repositories add to `last_copies`, sent before."""
    git = store.git()
    extras = read_extras(git, saved)
    needed_by_operation = git.text("rev-parse", f"{saved.extras}^@").split()
    all_tips = [commit for commit in (saved.head, *tips, *needed_by_operation) if commit]
    commits = PrivateCommits(git, config, all_tips, shared, prefix)
    head = commits.last_before(saved.head)
    if any(commit in commits for commit in (saved.head, *needed_by_operation)):
        # An unfinished merge or rebase can't go on without the commits that it names.
        extras = replace(extras, admin=without_operation(extras.admin))
        needed_by_operation = []

    layers = _layers(git, head, saved)
    named = {path for layer in layers for path, entry in layer.items() if entry}
    private = private_among(config, {*named, *_paths_in(extras)}, prefix)
    staged, tracked, untracked = (_without_content_of(private, layer) for layer in layers)
    # A mark gives a name away only if no commit that is sent has it.
    extras = _extras_without(private | commits.paths, extras)
    extras = replace(extras, admin=portable_operation(git, extras.admin, private))
    nested = _nested_copies(store, config, extras.nested, last_copies, prefix)
    extras_entries = _extras_entries(git, extras, nested.copies)

    dirty_repositories = [path for path, copy in nested.copies.items() if copy.is_dirty]
    summary = {
        "version": FORMAT_VERSION,
        "head": head,
        "branch": saved.branch,
        "detached": saved.detached,
        "changes": len({*staged, *tracked, *untracked, *extras.conflicts, *dirty_repositories}),
        "reason": f"from {machine_name()}",
        "nested_work": any(copy.has_work for copy in nested.copies.values()),
    }
    with FastImport(git) as stream:
        base = head or stream.commit("loopctl: before the first commit", [])
        parents = [
            base,
            stream.commit("loopctl: index", [base], staged),
            stream.commit("loopctl: untracked files", [], {path: entry for path, entry in untracked.items() if entry}),
            stream.commit("loopctl: all files", [base], staged, tracked, untracked),
            stream.commit("loopctl: extras", needed_by_operation, extras_entries, inherit=False),
        ]
        mark = stream.commit(f"loopctl checkpoint\n\n{to_json(summary)}\n", parents, staged, tracked)
        commit = stream.finish(mark, {})
    return Portable(
        history.checkpoint_at(git, checkpoint_ref(store.refs, OLDEST_MOMENT), commit),
        tips={tip: commits.last_before(tip) for tip in tips},
        withheld={prefix + path for path in private | commits.paths} | nested.withheld,
        uncommits=head != saved.head or nested.uncommits,
    )


def _layers(git: Git, head: str, saved: Checkpoint) -> list[Layer]:
    """Return what the index changes in `head`, what the tracked files change in that, and the untracked files."""
    staged = changed_entries(git, head, saved.index) if head else list_tree(git, saved.index)
    return [staged, changed_entries(git, saved.index, saved.commit), changed_entries(git, saved.commit, saved.files)]


def _without_content_of(private: set[str], layer: Layer) -> Layer:
    return {path: entry for path, entry in layer.items() if path not in private}


def _paths_in(extras: Extras) -> set[str]:
    return {
        *extras.conflicts,
        *extras.intent_to_add,
        *extras.left_out,
        *extras.exact,
        *extras.nested,
        *extras.deleted_loans,
    }


def _extras_without(private: set[str], extras: Extras) -> Extras:
    def kept(paths: list[str]) -> list[str]:
        return [path for path in paths if path not in private]

    # An absolute path is that of a loop's file, which would tell of this machine's folders.
    left_out = [path for path in kept(list(extras.left_out)) if not os.path.isabs(path)]
    return replace(
        extras,
        conflicts={path: extras.conflicts[path] for path in kept(list(extras.conflicts))},
        intent_to_add=kept(extras.intent_to_add),
        assume_unchanged=kept(extras.assume_unchanged),
        skip_worktree=kept(extras.skip_worktree),
        filtered=kept(extras.filtered),
        left_out={path: extras.left_out[path] for path in left_out},
        exact={path: extras.exact[path] for path in kept(list(extras.exact))},
        nested={path: extras.nested[path] for path in kept(list(extras.nested))},
        deleted_loans=kept(extras.deleted_loans),
    )


def _extras_entries(git: Git, extras: Extras, copies: dict[str, NestedCopy]) -> Layer:
    descriptions = write_blobs(git, [copy.encode() for copy in copies.values()])
    manifest = {
        "conflicts": extras.conflicts,
        "intent_to_add": extras.intent_to_add,
        "assume_unchanged": extras.assume_unchanged,
        "skip_worktree": extras.skip_worktree,
        "filtered": extras.filtered,
        "sparse": extras.sparse,
        "left_out": extras.left_out,
        "nested": dict(zip(copies, descriptions, strict=True)),
        "deleted_loans": extras.deleted_loans,
    }
    [manifest_id] = write_blobs(git, [json.dumps(manifest, sort_keys=True).encode()])
    entries = {MANIFEST: f"100644 {manifest_id}"}
    entries |= {f"{EXACT_FOLDER}/{path}": entry for path, entry in extras.exact.items()}
    entries |= {f"{ADMIN_FOLDER}/{name}": entry for name, entry in extras.admin.items()}
    for blob_id in (*descriptions, *(pack for copy in copies.values() for pack in copy.packs)):
        entries[f"{NESTED_FOLDER}/{blob_id}"] = f"100644 {blob_id}"
    for path, stages in extras.conflicts.items():
        entries |= {f"stage{number}/{path}": entry for number, entry in enumerate(stages, start=1) if entry}
    return entries


@dataclass
class _NestedCopies:
    copies: dict[str, NestedCopy]
    withheld: set[str]
    uncommits: bool = False


def _nested_copies(
    outer: WorktreeStore, config: Config, saved_copies: dict[str, str], last_copies: dict[str, str], prefix: str
) -> _NestedCopies:
    """Pack each repository inside the worktree anew, since its saved packs hold its private files."""
    outer_git = outer.git()
    result = _NestedCopies({}, set())
    for path, copy_id in saved_copies.items():
        folder = os.path.join(outer.path, path)
        if not is_populated(outer.path, path):
            raise LoopctlError(f"the repository in {folder} is missing", "`loopctl recover` brings it back.")
        store = WorktreeStore(open_nested(folder), folder)
        copy = read_copy(outer_git, copy_id)
        last = read_copy(outer_git, last_copies[path]) if path in last_copies else None
        portable = _portable_inside(store, config, copy, last, f"{prefix}{path}/")
        packer = Packer(store.git(), lambda pack: write_blobs(outer_git, [pack])[0], config.max_new_mib * MIB)
        result.copies[path] = packer.copy(_described(copy, portable), portable.checkpoint, last)
        result.withheld |= portable.withheld
        result.uncommits = result.uncommits or portable.uncommits
    return result


def _portable_inside(
    store: WorktreeStore, config: Config, copy: NestedCopy, last: NestedCopy | None, prefix: str
) -> Portable:
    git = store.git()
    last_copies = {}
    if last and git.commit_of(last.checkpoint):
        last_copies = read_extras(git, history.checkpoint_at(git, last.checkpoint_ref, last.checkpoint)).nested
    saved = history.checkpoint_at(git, copy.checkpoint_ref, copy.checkpoint)
    tips = [commit for commit in git.resolve([f"{tip}^{{commit}}" for tip in copy.refs.values()]) if commit]
    shared = shared_for_nested(git)
    return make_portable(store, config, saved, tips=tips, shared=shared, last_copies=last_copies, prefix=prefix)


def _described(copy: NestedCopy, portable: Portable) -> NestedCopy:
    """Stashes stay behind, as the outer repository's do."""
    has_private_commits = any(tip != sent for tip, sent in portable.tips.items())
    refs = {}
    for ref, target in copy.refs.items():
        # An annotated tag is not known by its commit, and so is sent only where no commit is private.
        if sent := portable.tips.get(target, "" if has_private_commits else target):
            refs[ref] = sent
    return replace(
        copy, head=portable.checkpoint.head, refs=refs, stashes=[], history_packs=[], work_packs=[], needs_remote=True
    )
