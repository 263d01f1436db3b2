"""Merge one checkout's folder into another."""

import os


def move_missing(source_top: str, target_top: str) -> None:
    """Move over what the target lacks, but for the source's own `.git`. Nothing in the target is replaced."""
    for name in os.listdir(source_top):
        if name != ".git":
            _move(os.path.join(source_top, name), os.path.join(target_top, name))


def is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _move(source: str, target: str) -> None:
    if not os.path.lexists(target):
        os.rename(source, target)
    elif is_real_folder(source) and is_real_folder(target):
        is_repository = os.path.basename(target) == ".git"
        # Two git dirs must not be mixed.
        for name in [] if is_repository else os.listdir(source):
            _move(os.path.join(source, name), os.path.join(target, name))
