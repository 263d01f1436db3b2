"""The commit that a loop's ref points at. Its tree is empty, and its message says what it is and who holds it."""

import json
import os
from functools import partial
from typing import Any, NamedTuple

from loopctl.errors import LoopctlError
from loopctl.git.admin_files import is_object_id
from loopctl.git.fast_import import FastImport
from loopctl.git.objects import read_small_blobs
from loopctl.git.plumbing import Git
from loopctl.loops.untrusted_values import is_branch_name
from loopctl.remote.link import is_remote_id
from loopctl.remote.write_counts import NO_WRITES, WriteCounts, write_counts_in
from loopctl.repository import Repository
from loopctl.system.machine import machine_name, place_of, process_space
from loopctl.system.process_identity import identify, is_alive
from loopctl.system.versioned_json import FORMAT_VERSION, NewerFormatError, to_json, typed_value

_SUBJECT = "loopctl lease"
_MOST_BYTES = 32 * 1024
_LONGEST_REMARK = 300
_LONGEST_TERM_SECONDS = 86_400


class Summary(NamedTuple):
    """What can be told of a loop without fetching its work."""

    name: str = ""
    """The loop's ID, or the branch of a worktree."""
    format: str = ""
    """Empty for a worktree with no loop."""
    branch: str = ""
    progress: str = ""
    stop: str = ""
    reason: str = ""
    is_finished: bool = False
    is_queued: bool = False
    """No person stopped it, so any machine may go on with it once nobody holds it."""
    after: str = ""
    """The remote's ID of the loop that it waits for."""
    withheld: int = 0
    """How many files stayed on the machine that sent it."""
    is_behind: bool = False
    """That machine has later work, which could not be sent. No other takes the loop up by itself."""

    @property
    def is_for_any_machine(self) -> bool:
        return self.is_queued and not self.is_behind


class Writer(NamedTuple):
    machine: str = ""
    place: str = ""
    """Of the clone."""
    space: str = ""
    process: str = ""

    @property
    def is_known_to_be_gone(self) -> bool:
        return self.space == process_space() and not is_alive(self.process)

    def is_at_work_in(self, repo: Repository) -> bool:
        return self.place == place_of(repo.common_dir) and self.space == process_space() and is_alive(self.process)


class Card(NamedTuple):
    id: str
    commit: str
    summary: Summary = Summary()
    writer: Writer = Writer()
    term: float = 0.0
    """How long the lease lasts from the moment that this commit landed. Zero for a loop that was released."""
    parcel: str = ""
    writes: WriteCounts = NO_WRITES
    problem: LoopctlError | None = None
    """Why it can't be read. All but its ID and commit are then empty."""

    @property
    def name(self) -> str:
        return self.summary.name or self.id

    @property
    def is_held(self) -> bool:
        return self.term > 0 and not self.writer.is_known_to_be_gone


def new_writer(repo: Repository) -> Writer:
    return Writer(machine_name(), place_of(repo.common_dir), process_space(), identify(os.getpid()))


def write_card(git: Git, summary: Summary, writer: Writer, term: float, writes: WriteCounts, parents: list[str]) -> str:
    """The first parent is the parcel. Return the commit, which no ref points at yet."""
    keys = {
        "version": FORMAT_VERSION,
        # Pushing the commit that a ref holds already succeeds whatever was expected, so no two may be the same.
        "nonce": os.urandom(8).hex(),
        "writes": dict(writes),
        "name": summary.name,
        "format": summary.format,
        "branch": summary.branch,
        "progress": summary.progress[:_LONGEST_REMARK],
        "stop": summary.stop,
        "reason": summary.reason[:_LONGEST_REMARK],
        "finished": summary.is_finished,
        "queued": summary.is_queued,
        "after": summary.after,
        "withheld": summary.withheld,
        "behind": summary.is_behind,
        "machine": writer.machine,
        "place": writer.place,
        "space": writer.space,
        "process": writer.process,
        "term": min(term, _LONGEST_TERM_SECONDS),
    }
    with FastImport(git) as stream:
        return stream.finish(stream.commit(f"{_SUBJECT}\n\n{to_json(keys)}\n", parents, inherit=False), {})


def read_cards(git: Git, commits: dict[str, str]) -> list[Card]:
    """Read the commit of each ID. Anyone who can push may have written these, so each is checked."""
    texts = read_small_blobs(git, list(set(commits.values())), _MOST_BYTES)
    return [_parse(remote_id, commit, texts.get(commit, b"")) for remote_id, commit in commits.items()]


def _parse(remote_id: str, commit: str, text: bytes) -> Card:
    header, _, body = text.decode(errors="replace").partition(f"\n\n{_SUBJECT}\n\n")
    parents = [line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")]
    try:
        keys = json.loads(body)
        if keys["version"] > FORMAT_VERSION:
            return Card(remote_id, commit, problem=NewerFormatError(f"The remote's {remote_id}", keys["version"]))
        return _decode(remote_id, commit, keys, parents[0])
    except (ValueError, LookupError, TypeError, RecursionError):
        hint = f"`loopctl remote forget {remote_id}` removes it."
        return Card(remote_id, commit, problem=LoopctlError(f"The remote's {remote_id} is not loopctl's work", hint))


def _decode(remote_id: str, commit: str, keys: dict[str, Any], parcel: str) -> Card:
    value = partial(typed_value, keys)
    summary = Summary(
        name=value("name"),
        format=value("format"),
        branch=value("branch"),
        progress=value("progress"),
        stop=value("stop"),
        reason=value("reason"),
        is_finished=value("finished", bool),
        is_queued=value("queued", bool),
        after=value("after"),
        withheld=value("withheld", int),
        is_behind=value("behind", bool),
    )
    if summary.after and not is_remote_id(summary.after):
        raise ValueError(summary.after)
    if (summary.branch or not summary.format) and not is_branch_name(summary.branch):
        raise ValueError(summary.branch)
    writer = Writer(value("machine"), value("place"), value("space"), value("process"))
    term = value("term", (int, float))
    if not 0 <= term <= _LONGEST_TERM_SECONDS or not is_object_id(parcel):
        raise ValueError(term)
    return Card(remote_id, commit, summary, writer, term, parcel, write_counts_in(keys))
