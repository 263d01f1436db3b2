"""Refuse a checkpoint that is too large, has a path that leads elsewhere, or would have git run a command."""

from loopctl.checkpoints.model import Checkpoint, read_extras
from loopctl.checkpoints.nested_copy import read_copy
from loopctl.checkpoints.save.exclusions import MIB
from loopctl.checkpoints.stored_format import milliseconds_of
from loopctl.config import Config
from loopctl.git.objects import blob_sizes, changed_entries, read_blobs
from loopctl.git.plumbing import Git
from loopctl.git.relative_paths import stays_inside
from loopctl.git.status import id_of
from loopctl.loops.untrusted_values import is_branch_name
from loopctl.remote.card import Card
from loopctl.remote.incoming.refusal import RefusedCopyError, check_paths
from loopctl.remote.parcel_format import COMMAND_IN_TODO, OLDEST_MOMENT, is_todo_list


def check_work(git: Git, config: Config, card: Card, checkpoint: Checkpoint) -> None:
    if checkpoint.head not in ("", checkpoint.base):
        raise ValueError(checkpoint.head)
    if checkpoint.branch and not is_branch_name(checkpoint.branch):
        raise RefusedCopyError(card, f"`{checkpoint.branch}` is not a branch name")
    committed = git.fields("ls-tree", "-r", "-z", "--name-only", "--full-tree", checkpoint.base)
    check_paths(card, [path for path in committed if not stays_inside(path)])
    for commit in (checkpoint.index, checkpoint.commit, checkpoint.files):
        changes = changed_entries(git, checkpoint.base, commit)
        check_paths(card, changes)
        check_size(git, config, card, changes)

    extras = read_extras(git, checkpoint)
    check_paths(card, [*extras.conflicts, *extras.intent_to_add, *extras.exact, *extras.deleted_loans])
    check_paths(card, [*extras.nested, *extras.admin])
    check_plain_files(card, extras.exact | extras.admin)
    check_size(git, config, card, extras.exact | extras.admin)
    _refuse_commands(git, card, extras.admin)
    for copy_id in extras.nested.values():
        _check_nested(git, config, card, copy_id)


def check_size(git: Git, config: Config, card: Card, entries: dict[str, str]) -> None:
    written = [id_of(entry) for entry in entries.values() if entry]
    _check_amount(config, card, len(written), total_bytes(git, written))


def check_plain_files(card: Card, entries: dict[str, str]) -> None:
    for name, entry in entries.items():
        if not entry.startswith("100"):
            raise RefusedCopyError(card, f"its {name} is no plain file")


def total_bytes(git: Git, blob_ids: list[str]) -> int:
    sizes = blob_sizes(git, list(set(blob_ids)))
    return sum(sizes.get(blob_id, 0) for blob_id in blob_ids)


def _check_amount(config: Config, card: Card, files: int, size: int) -> None:
    if files > config.max_new_files or size > config.max_new_mib * MIB:
        problem = f"its work is past the limit of {config.max_new_files} files or {config.max_new_mib:g} MiB"
        raise RefusedCopyError(card, problem, "If you expect that, raise `max_new_files` or `max_new_mib`.")


def _refuse_commands(git: Git, card: Card, admin: dict[str, str]) -> None:
    """`git rebase --continue` would run them, and nobody has accepted them."""
    lists = [id_of(entry) for name, entry in admin.items() if is_todo_list(name)]
    if any(COMMAND_IN_TODO.search(content) for content in read_blobs(git, lists)):
        raise RefusedCopyError(card, "its unfinished rebase would run a command")


def _check_nested(git: Git, config: Config, card: Card, copy_id: str) -> None:
    copy = read_copy(git, copy_id)
    if milliseconds_of(copy.checkpoint_ref) != OLDEST_MOMENT:
        raise RefusedCopyError(card, "a nested repository's checkpoint would pass for one of this machine's")
    _check_amount(config, card, files=0, size=total_bytes(git, copy.packs))
