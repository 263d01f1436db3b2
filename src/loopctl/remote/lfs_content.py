"""Carry LFS content as plain blobs. That needs no LFS server, lands with the ref, and goes when the ref does."""

import hashlib
import os
import re

from loopctl.checkpoints.save.exclusions import MIB
from loopctl.config import Config
from loopctl.git.lfs import content_folder, content_name, content_path, read_pointers
from loopctl.git.objects import read_blobs
from loopctl.git.plumbing import Git
from loopctl.git.status import id_of
from loopctl.repository import Repository
from loopctl.system.atomic_files import write_atomic

_NAME = re.compile(r"[0-9a-f]{64}")
_LARGEST_FILE_BYTES = 100 * 10**6
"""GitHub refuses a push that holds a larger blob."""


def collect_lfs_content(
    repo: Repository, config: Config, tips: list[str], last_sent: dict[str, str]
) -> tuple[dict[str, str], list[str]]:
    """Return by name the entries of the content that no remote's branch has, and the paths that are too large.

    The newest come first, so it is old versions that miss the limit.
    """
    if not os.path.isdir(content_folder(repo.common_dir)):
        return {}, []
    git = Git(repo.common_dir)
    listing = git.text("rev-list", "--objects", "--missing=allow-any", *tips, "--not", "--remotes", "--")
    paths = dict(line.split(" ", 1) for line in listing.split("\n") if " " in line)
    entries: dict[str, str] = {}
    too_large = []
    room = config.max_new_mib * MIB
    for blob_id, pointer in read_pointers(git, list(paths)).items():
        name = content_name(pointer)
        file = content_path(repo.common_dir, name)
        if not _NAME.fullmatch(name) or not os.path.isfile(file):
            continue
        size = os.path.getsize(file)
        if size > min(room, _LARGEST_FILE_BYTES):
            too_large.append(paths[blob_id])
            continue
        room -= size
        entries[name] = last_sent.get(name) or f"100644 {git.text('hash-object', '-w', '--no-filters', '--', file)}"
    return entries, too_large


def misnamed_lfs_content(git: Git, entries: dict[str, str]) -> list[str]:
    """Return the names that are not their content's SHA-256. Only the others are safe to store."""
    contents = read_blobs(git, [id_of(entry) for entry in entries.values()])
    digests = [hashlib.sha256(content).hexdigest() for content in contents]
    return [name for name, digest in zip(entries, digests, strict=True) if name != digest]


def store_lfs_content(repo: Repository, entries: dict[str, str]) -> None:
    git = Git(repo.common_dir)
    missing = [name for name in entries if not os.path.exists(content_path(repo.common_dir, name))]
    for name, content in zip(missing, read_blobs(git, [id_of(entries[name]) for name in missing]), strict=True):
        write_atomic(content_path(repo.common_dir, name), content)
