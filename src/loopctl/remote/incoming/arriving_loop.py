"""Read the loop in a parcel, and decide where it goes. Of the sender's paths only the last names are taken."""

import os
import tempfile
from dataclasses import dataclass

from loopctl.agents.custom import CustomAgent
from loopctl.agents.registry import AGENT_NAMES
from loopctl.git.admin_files import is_object_id
from loopctl.git.objects import list_tree
from loopctl.git.plumbing import Git
from loopctl.git.relative_paths import prefixes, stays_inside
from loopctl.git.status import SYMLINK
from loopctl.loops.default_places import WORKTREES
from loopctl.loops.formats.registry import FORMATS
from loopctl.loops.locked_editing import recorded_class
from loopctl.loops.messages import Messages, decode_messages
from loopctl.loops.model import Gate, Loop
from loopctl.loops.record.parts import Grants, LastSeen, Progress
from loopctl.loops.record.stored_keys import decode
from loopctl.loops.record.transitions import Record
from loopctl.loops.save_state import STATE
from loopctl.loops.untrusted_values import is_branch_name, is_plain_name
from loopctl.remote.card import Card
from loopctl.remote.incoming.contents import Contents
from loopctl.remote.incoming.refusal import RefusedCopyError, check_paths, refusing_malformed
from loopctl.remote.parcel_format import LOOP_FOLDER, MESSAGES, RECORD
from loopctl.remote.portable_record import portable_record
from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic
from loopctl.system.text_files import TextFile

_LIMITS = ("turns", "duration", "tokens", "cost")
_LONGEST_HISTORY_NAME = 64


@dataclass(frozen=True)
class ArrivingLoop:
    contents: Contents
    loop: Loop
    """In memory only, with its paths on this machine."""
    record: Record
    """As it was sent, so that what it says of paths is the sender's."""
    messages: Messages

    @property
    def branch(self) -> str:
        return self.loop.branch or self.contents.card.summary.branch

    def copy_of_loop(self) -> Loop:
        """Return the loop as it will be read from its file, to try changes on."""
        loop = self.loop
        return type(loop)(loop.repo, loop.home, TextFile(loop.path, loop.encode()))


def read_arriving_loop(repo: Repository, contents: Contents, known: Record | None) -> ArrivingLoop:
    """`known` is this clone's record of the loop, if it was here before. It then goes back to the same places."""
    card = contents.card
    with refusing_malformed(card):
        record = portable_record(decode("", contents.json_in(RECORD)))
        if record.seen.format not in FORMATS:
            raise RefusedCopyError(card, "its record is missing, or names a format that this loopctl doesn't know")
        kind = recorded_class(record)
        _check_grants(card, record.grants)
        _check_progress(record.progress)
        home, worktree = _places(repo, card, record.seen, known)
        state = contents.files[LOOP_FOLDER + STATE]
        state_file = _state_file_in_home(card, record, state)
        loop = kind(repo, home, TextFile(os.path.join(home, state_file), state))
        loop.move_worktree(worktree)
        messages = decode_messages(contents.json_in(MESSAGES)) if MESSAGES in contents.files else Messages()
        arriving = ArrivingLoop(contents, loop, record, messages)
        is_worktree_of_state = arriving.copy_of_loop().worktree == worktree
    if not is_plain_name(loop.id) or (known and known.key != loop.key):
        raise RefusedCopyError(card, f"it names itself {loop.id}")
    if not is_worktree_of_state:
        raise RefusedCopyError(card, "its state and its record name different worktrees")
    _refuse_links_on_the_way(repo, arriving)
    return arriving


def _places(repo: Repository, card: Card, seen: LastSeen, known: Record | None) -> tuple[str, str]:
    """Return the checkout that holds the state, and the worktree."""
    if known:
        return repo.absolute(known.seen.home), repo.absolute(known.seen.worktree)
    if seen.worktree == os.curdir:
        return repo.root, repo.root
    folder_name = os.path.basename(seen.worktree)
    if not is_plain_name(folder_name) or not stays_inside(folder_name):
        raise RefusedCopyError(card, f"its worktree is {seen.worktree}")
    worktree = repo.absolute(os.path.join(WORKTREES, folder_name))
    return (worktree if seen.home == seen.worktree else repo.root), worktree


def _state_file_in_home(card: Card, record: Record, state: bytes) -> str:
    name = os.path.relpath(record.seen.state_file, record.seen.home)
    if not stays_inside(name) or not _would_be_found(recorded_class(record), name, state):
        raise RefusedCopyError(card, f"its state file is {record.seen.state_file}")
    return name


def _would_be_found(kind: type[Loop], name: str, state: bytes) -> bool:
    """Only the format knows which names are those of state files, so it is asked about an empty checkout."""
    with tempfile.TemporaryDirectory(prefix="loopctl-") as checkout:
        path = os.path.join(checkout, name)
        try:
            write_atomic(path, state, durable=False)
            return path in kind.state_files(checkout)
        except OSError:
            return False


def _refuse_links_on_the_way(repo: Repository, arriving: ArrivingLoop) -> None:
    """The work could put a link to anywhere in the place of the state, or of the folder in which commands run."""
    contents, loop = arriving.contents, arriving.loop
    targets = [arriving.record.grants.folder] if arriving.record.grants.folder else []
    if loop.home == loop.worktree:
        targets.append(os.path.relpath(loop.path, loop.home))
        if loop.documents:
            targets.append(os.path.relpath(loop.documents.folder, loop.home))
    if not targets:
        return
    on_the_way = {prefix for target in targets for prefix in prefixes(target.lower())}
    for path, entry in list_tree(Git(repo.common_dir), contents.checkpoint.files).items():
        if path.lower() in on_the_way and entry.startswith(SYMLINK):
            raise RefusedCopyError(contents.card, f"{path} is a link")


def _check_progress(progress: Progress) -> None:
    if len(progress.history) > _LONGEST_HISTORY_NAME or progress.unapproved_gate not in ("", *Gate):
        raise ValueError(progress)


def _check_grants(card: Card, grants: Grants) -> None:
    check_paths(card, filter(None, (grants.folder, grants.plan_file, grants.plan_in_checkout)))
    commands = [grants.agent_command, *grants.agent_arguments, grants.setup, *grants.all_verify_commands]
    if b"\0" in os.fsencode("".join([*commands, *grants.task_verify.values()])):
        raise RefusedCopyError(card, "a command of it holds a zero byte")
    if grants.base_branch and not is_branch_name(grants.base_branch):
        raise RefusedCopyError(card, f"`{grants.base_branch}` is not a branch name")
    if grants.first_commit and not is_object_id(grants.first_commit):
        raise RefusedCopyError(card, f"`{grants.first_commit}` is not a commit")
    own_agent = () if grants.agent == CustomAgent.name else (grants.agent,)
    unknown = [
        name for name in (*own_agent, grants.reviewer, *(grants.fallback or ())) if name not in ("", *AGENT_NAMES)
    ]
    unknown += [limit for limit in grants.limits if limit not in _LIMITS]
    if unknown:
        raise RefusedCopyError(card, f"this loopctl doesn't know `{unknown[0]}`", "Upgrade loopctl.")
