"""Pack a worktree's newest checkpoint, with its loop if it has one, into a parcel."""

from contextlib import suppress
from dataclasses import dataclass

from loopctl.checkpoints import history
from loopctl.checkpoints.loop_files import loop_entries
from loopctl.checkpoints.model import Checkpoint, read_extras
from loopctl.checkpoints.pins import pinned_before_mass_deletion
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.errors import BadFileError, LoopctlError
from loopctl.git.fast_import import FastImport
from loopctl.git.objects import list_tree, read_blobs, write_blobs
from loopctl.git.status import id_of
from loopctl.loops.base import tip_of
from loopctl.loops.history.files import history_file
from loopctl.loops.live_plan.present_plan import is_as_followed, read_again
from loopctl.loops.locked_editing import recorded_class, state_path
from loopctl.loops.model import Loop, Standing, Stop
from loopctl.loops.record.store import load_record, loop_folder
from loopctl.loops.record.stored_keys import encode
from loopctl.loops.record.transitions import Record
from loopctl.loops.save_state import STATE
from loopctl.remote.card import Summary
from loopctl.remote.lfs_content import collect_lfs_content
from loopctl.remote.outgoing.portable_checkpoint import Portable, make_portable
from loopctl.remote.outgoing.private_files import private_among
from loopctl.remote.outgoing.shared_history import shared_for_loop, shared_for_worktree
from loopctl.remote.parcel_format import (
    BESIDE_RECORD,
    EDITED_PLAN,
    HISTORY,
    LFS_FOLDER,
    LOANS,
    LOOP_FOLDER,
    MESSAGES,
    RECORD,
    below,
)
from loopctl.remote.portable_record import portable_record
from loopctl.remote.reasons import HANDED_OFF
from loopctl.remote.slot import Parcel
from loopctl.repository import Repository
from loopctl.system.text_files import TextFile
from loopctl.system.versioned_json import FORMAT_VERSION, to_json
from loopctl.worktrees.diagnose.diagnose import as_error, diagnose
from loopctl.worktrees.furnish.origin import read_origin


@dataclass(frozen=True)
class LeftBehind:
    withheld: tuple[str, ...] = ()
    uncommits: bool = False
    """Whether a commit holds one of those, so that work from there on went uncommitted."""
    too_large: tuple[str, ...] = ()
    """LFS files, which go as their pointers."""


@dataclass(frozen=True)
class Packed:
    parcel: Parcel
    left_behind: LeftBehind


def pack_worktree(store: WorktreeStore, config: Config, last: Parcel | None) -> Packed:
    saved = _newest(store)
    summary = Summary(name=saved.branch, branch=saved.branch)
    shared = shared_for_worktree(store, saved.branch)
    return _pack(store, config, saved, summary, last, shared=shared, entries={})


def pack_loop(repo: Repository, config: Config, key: str, after: str, last: Parcel | None) -> Packed:
    """The state is the one that was saved with the work, so the remote never has a step as done without it."""
    record = load_record(repo, key)
    store = WorktreeStore(repo, repo.absolute(record.seen.worktree))
    saved = _newest(store)
    git = store.git()
    loop_files = _loop_files(store, config, saved, key)
    if STATE not in loop_files:
        raise LoopctlError(f"the last checkpoint lacks the state of {record.id}", "`loopctl status` shows why.")
    [state] = read_blobs(git, [id_of(loop_files[STATE])])
    loop = recorded_class(record)(repo, repo.absolute(record.seen.home), TextFile(state_path(repo, record), state))
    record.observe(loop)

    files = _files_beside(repo, record) | _edited_plan(loop, record)
    files[RECORD] = _as_json(encode(portable_record(record)))
    files[LOANS] = _loans(store, config)
    entries = {LOOP_FOLDER + name: entry for name, entry in loop_files.items()}
    for name, blob_id in zip(files, write_blobs(git, list(files.values())), strict=True):
        entries[name] = f"100644 {blob_id}"
    summary = _summary(record, record.seen.branch or saved.branch, after)
    shared = shared_for_loop(store, record, summary.branch, was_sent=last is not None)
    return _pack(store, config, saved, summary, last, shared=shared, entries=entries)


def _loop_files(store: WorktreeStore, config: Config, saved: Checkpoint, key: str) -> dict[str, str]:
    """A checkpoint that a restore or a repair saved has none, and the last copy before it is then the present one."""
    entries = below(f"loops/{key}/", list_tree(store.git(), saved.extras, f"loops/{key}"))
    entries = entries or loop_entries(store.repo, key)
    inner_paths = {name: name.partition("/")[2] for name in entries if name != STATE}
    private = private_among(config, inner_paths.values())
    return {name: entry for name, entry in entries.items() if inner_paths.get(name) not in private}


def _newest(store: WorktreeStore) -> Checkpoint:
    saved = history.newest(store)
    if saved is None:
        raise LoopctlError(f"{store.repo.shown(store.path)} has no checkpoint", "`loopctl checkpoint` saves one.")
    # A save that fell inside an `rm -rf` must not replace the remote's only copy.
    if pinned_before_mass_deletion(store):
        diagnosis = diagnose(store.repo, store.path, check_files=True)
        if not diagnosis.healthy:
            raise as_error(store.repo, diagnosis)
    return saved


def _summary(record: Record, branch: str, after: str) -> Summary:
    seen, progress = record.seen, record.progress
    stop = progress.stop
    if seen.standing is Standing.ACTIVE and stop in (Stop.DONE, Stop.CANCELLED, Stop.FAILED):
        stop = None  # The record is ahead of the checkpoint that is being sent.
    if seen.standing and seen.standing is not Standing.ACTIVE and stop not in (Stop.STALLED, Stop.ERROR):
        stop = Stop(seen.standing)
    if stop is Stop.PAUSED and progress.reason == HANDED_OFF:
        stop = Stop.QUEUED
    return Summary(
        name=record.id,
        format=seen.format,
        branch=branch,
        progress=seen.progress_text,
        stop=stop or "",
        reason=progress.reason,
        is_finished=seen.finished,
        is_queued=stop in (None, Stop.INTERRUPTED, Stop.QUEUED),
        after=after if record.grants.waits_for else "",
    )


def _files_beside(repo: Repository, record: Record) -> dict[str, bytes]:
    paths = {name: loop_folder(repo, record.key, name) for name in (MESSAGES, *BESIDE_RECORD)}
    paths[HISTORY] = history_file(repo, record, HISTORY)
    files = {}
    for name, path in paths.items():
        with suppress(FileNotFoundError), open(path, "rb") as file:
            files[name] = file.read()
    return files


def _edited_plan(loop: Loop, record: Record) -> dict[str, bytes]:
    """A file that the loop wouldn't follow here is not sent, since it may be another plan by now."""
    if not record.grants.plan_file or not loop.planned_tasks() or is_as_followed(loop.repo, record):
        return {}
    try:
        return {EDITED_PLAN: read_again(loop, record, typed=False).data}
    except BadFileError:
        return {}


def _loans(store: WorktreeStore, config: Config) -> bytes:
    """Say which files were lent, or elsewhere they would pass for the agent's work."""
    origin = read_origin(store)
    staying = {*origin.guards, *private_among(config, origin.lent)}
    lent = {path: digest for path, digest in origin.lent.items() if path not in staying}
    return _as_json({"lent": lent, "ignored": [path for path in origin.ignored if path in lent]})


def _as_json(keys: dict[str, object]) -> bytes:
    return to_json({"version": FORMAT_VERSION, **keys}).encode()


def _pack(
    store: WorktreeStore,
    config: Config,
    saved: Checkpoint,
    summary: Summary,
    last: Parcel | None,
    *,
    shared: list[str],
    entries: dict[str, str],
) -> Packed:
    git = store.git()
    last_copies: dict[str, str] = {}
    last_lfs_content: dict[str, str] = {}
    if last:
        last_checkpoint = history.checkpoint_at(git, saved.ref, f"{last.commit}^1")
        last_copies = read_extras(git, last_checkpoint).nested
        last_lfs_content = below(LFS_FOLDER, list_tree(git, last.commit, LFS_FOLDER))
        shared = [*shared, last_checkpoint.head]  # It has left already, or has come from elsewhere.
    tip = _branch_tip(store, saved, summary.branch)
    portable = make_portable(
        store, config, saved, tips=[tip] if tip else [], shared=list(filter(None, shared)), last_copies=last_copies
    )
    parents = [portable.checkpoint.commit, *filter(None, portable.tips.values())]
    lfs_content, too_large = collect_lfs_content(store.repo, config, parents, last_lfs_content)
    entries = entries | {LFS_FOLDER + name: entry for name, entry in lfs_content.items()}
    with FastImport(git) as stream:
        commit = stream.finish(stream.commit("loopctl parcel", parents, entries, inherit=False), {})
    summary = summary._replace(withheld=len(portable.withheld))
    parcel = Parcel(commit, summary, saved.digest, portable.checkpoint.head)
    return Packed(parcel, _left_behind(portable, too_large))


def _branch_tip(store: WorktreeStore, saved: Checkpoint, branch: str) -> str:
    """The branch may have moved since the checkpoint, whose own commit is the one that goes with its work."""
    if saved.branch == branch and not saved.detached:
        return saved.head
    return tip_of(store.repo, branch)


def _left_behind(portable: Portable, too_large: list[str]) -> LeftBehind:
    return LeftBehind(tuple(sorted(portable.withheld)), portable.uncommits, tuple(sorted(set(too_large))))
