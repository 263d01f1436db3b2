"""Read the loop in a parcel, and decide where it goes. Of the sender's paths only the last names are taken."""

import os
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
from loopctl.loops.model import Loop
from loopctl.loops.record.parts import Grants, LastSeen
from loopctl.loops.record.stored_keys import decode
from loopctl.loops.record.transitions import Record
from loopctl.loops.save_state import STATE
from loopctl.loops.untrusted_values import is_branch_name, is_plain_name
from loopctl.remote.card import Card
from loopctl.remote.incoming.contents import Contents, RefusedCopyError, refusing_malformed
from loopctl.remote.parcel_format import LOOP_FOLDER, MESSAGES, RECORD
from loopctl.remote.portable_record import portable_record
from loopctl.repository import Repository, is_inside
from loopctl.system.text_files import TextFile

_LIMITS = ("turns", "duration", "tokens", "cost")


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


def read_arriving_loop(repo: Repository, contents: Contents, known: Record | None) -> ArrivingLoop:
    """`known` is this clone's record of the loop, if it was here before. It then goes back to the same places."""
    card = contents.card
    with refusing_malformed(card):
        record = portable_record(decode("", contents.json_in(RECORD)))
        kind = recorded_class(record)
        _check_grants(card, record.grants)
        home, worktree = _places(repo, card, record.seen, known)
        path = os.path.join(home, _state_file_in_home(card, record.seen))
        loop = kind(repo, home, TextFile(path, contents.files[LOOP_FOLDER + STATE]))
        loop.move_worktree(worktree)
        messages = decode_messages(contents.json_in(MESSAGES)) if MESSAGES in contents.files else Messages()
    if not is_plain_name(loop.id) or (known and known.key != loop.key):
        raise RefusedCopyError(card, f"it names itself {loop.id}")
    if home == worktree:
        _refuse_links_on_the_way(repo, contents, loop)
    return ArrivingLoop(contents, loop, record, messages)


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


def _state_file_in_home(card: Card, seen: LastSeen) -> str:
    name = os.path.relpath(seen.state_file, seen.home)
    if not stays_inside(name) or not is_inside(name, FORMATS[seen.format].place):
        raise RefusedCopyError(card, f"its state file is {seen.state_file}")
    return name


def _refuse_links_on_the_way(repo: Repository, contents: Contents, loop: Loop) -> None:
    """The state is written after the work, which could have put a link to anywhere in its place."""
    targets = [loop.path, *([loop.documents.folder] if loop.documents else [])]
    on_the_way = {prefix for target in targets for prefix in prefixes(os.path.relpath(target, loop.home).lower())}
    for path, entry in list_tree(Git(repo.common_dir), contents.checkpoint.files).items():
        if path.lower() in on_the_way and entry.startswith(SYMLINK):
            raise RefusedCopyError(contents.card, f"{path} is a link")


def _check_grants(card: Card, grants: Grants) -> None:
    for path in filter(None, (grants.folder, grants.plan_file, grants.plan_in_checkout)):
        if not stays_inside(path):
            raise RefusedCopyError(card, f"it has the path {path}")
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
