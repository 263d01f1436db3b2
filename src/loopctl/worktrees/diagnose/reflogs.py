"""Read reflogs from their files, since git won't show the log of a branch or HEAD that is damaged."""

import os
from typing import NamedTuple

from loopctl.git.admin_files import is_object_id, read_small
from loopctl.repository import Repository

_SWITCH = "checkout: moving from "


class ReflogEntry(NamedTuple):
    old: str
    new: str
    message: str


def parse_reflog(text: str) -> list[ReflogEntry]:
    """Return the entries newest first, without those that were cut short."""
    entries = []
    for line in reversed(text.split("\n")):
        header, _, message = line.partition("\t")
        words = header.split(" ")
        if len(words) > 2:
            old, new, *_author_and_time = words
            entries.append(ReflogEntry(old, new, message))
    return entries


def branch_commits(repo: Repository, branch: str) -> list[str]:
    """Return the commits that the branch has been at, newest first."""
    text = read_small(os.path.join(repo.common_dir, "logs/refs/heads"), branch)
    return [entry.new for entry in parse_reflog(text)]


def head_commits(git_dir: str) -> list[str]:
    """Return the commits that HEAD has been at, newest first."""
    return [entry.new for entry in _head_log(git_dir)]


def last_head(git_dir: str) -> str:
    """Return the commit that HEAD was last seen at, or ""."""
    commits = head_commits(git_dir)
    return commits[0] if commits else ""


def last_switch(git_dir: str) -> str:
    """Return what the worktree was last switched to, or "" if it never was."""
    for entry in _head_log(git_dir):
        if entry.message.startswith(_SWITCH):
            _, _, destination = entry.message.rpartition(" to ")
            return destination
    return ""


def tip_when_left(git_dir: str, branch: str) -> str:
    """Return the commit that the branch was at when the worktree was last switched away from it, or ""."""
    for entry in _head_log(git_dir):
        if entry.message.startswith(f"{_SWITCH}{branch} to "):
            return entry.old
    return ""


def _head_log(git_dir: str) -> list[ReflogEntry]:
    entries = parse_reflog(read_small(git_dir, "logs/HEAD"))
    return [entry for entry in entries if is_object_id(entry.new)]
