"""Read Git LFS pointers, which stand in commits for content that is kept outside git's objects."""

import os

from loopctl.git.objects import read_small_blobs
from loopctl.git.plumbing import Git

_FIRST_WORDS = b"version https://git-lfs.github.com/spec/"
_LONGEST_POINTER = 1024


def read_pointers(git: Git, blob_ids: list[str]) -> dict[str, bytes]:
    """Return the text of those blobs that are pointers, by id."""
    blobs = read_small_blobs(git, blob_ids, _LONGEST_POINTER)
    return {blob_id: text for blob_id, text in blobs.items() if text.startswith(_FIRST_WORDS)}


def content_name(pointer: bytes) -> str:
    """Return the SHA-256 of the content that a pointer stands for."""
    _, _, rest = pointer.partition(b"oid sha256:")
    return os.fsdecode(rest[:64])


def content_folder(common_dir: str) -> str:
    return os.path.join(common_dir, "lfs", "objects")


def content_path(common_dir: str, name: str) -> str:
    return os.path.join(content_folder(common_dir), name[:2], name[2:4], name)


def pointers_to_nothing(git: Git, common_dir: str, blob_ids: list[str]) -> set[str]:
    """Return those blobs that point at content which is not in LFS's usual folder, as after `git lfs prune`."""
    dangling = set()
    for blob_id, text in read_pointers(git, blob_ids).items():
        if not os.path.exists(content_path(common_dir, content_name(text))):
            dangling.add(blob_id)
    return dangling
