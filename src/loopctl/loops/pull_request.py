"""The pull request that is known for a loop: the one that `pr` last saw, or one that an agent opened."""

import os
import re
from typing import NamedTuple

from loopctl.git.admin_files import read_small
from loopctl.loops.default_places import list_folder
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.record.store import loop_folder
from loopctl.repository import Repository
from loopctl.system.versioned_json import read_cache, write_record

_FILE = "pull_request.json"
_URL = re.compile(r"https?://[!-~]{1,500}")


class Published(NamedTuple):
    url: str = ""
    pushed: str = ""
    """The commit that `pr` last pushed."""


def what_is_published(repo: Repository, entry: LoopEntry) -> Published:
    """A damaged file counts as absent, since `pr` finds the pull request again by its branch."""
    stored = read_cache(loop_folder(repo, entry.record.key, _FILE)) if entry.record.key else {}
    in_state = entry.loop.pull_request if entry.loop else ""
    url = as_url(stored.get("url")) or in_state or _url_handed_in(repo, entry)
    return Published(url, str(stored.get("pushed", "")))


def note_published(repo: Repository, entry: LoopEntry, published: Published) -> None:
    write_record(loop_folder(repo, entry.record.key, _FILE), {"url": published.url, "pushed": published.pushed})


def as_url(value: object) -> str:
    return value if isinstance(value, str) and _URL.fullmatch(value) else ""


def _url_handed_in(repo: Repository, entry: LoopEntry) -> str:
    """Only buidl's state has a place for the URL. Elsewhere it stays among the files that the agent handed in."""
    if not entry.record.grants.may_push:
        return ""
    outbox = loop_folder(repo, entry.record.key, "outbox")
    for step in list_folder(outbox):
        path = os.path.join(outbox, step, "pr_url")
        if os.path.isfile(path) and (url := as_url(read_small(path).strip())):
            return url
    return ""
