"""Decide which new files a checkpoint leaves out. Names and sizes decide, before anything is read."""

import os
import stat

from loopctl.config import Config
from loopctl.git.relative_paths import prefixes

MIB = 2**20
SECRET = "looks like a secret"
NOT_A_FILE = "not a regular file"


def why_left_out(config: Config, path: str, state: os.stat_result) -> str:
    """Return the reason to leave a new file out, or "" to save it."""
    if looks_secret(config, path):
        return SECRET
    if state.st_size > config.max_file_mib * MIB:
        return f"larger than {config.max_file_mib:g} MiB"
    return ""


def why_unreadable(error: OSError) -> str:
    return f"can't be read: {error.strerror}"


def git_refuses(path: str, state: os.stat_result) -> bool:
    """Tell whether a name would pass for `.git` on some file system. One such name in a tree fails `git fsck`."""
    lowered = path.lower()
    if "git" not in lowered:
        return False
    # Windows also splits at a backslash, and ignores a stream's name and trailing dots and spaces.
    parts = [part.partition(":")[0].rstrip(". ") for part in lowered.replace("\\", "/").split("/")]
    if ".git" in parts or "git~1" in parts:
        return True
    return stat.S_ISLNK(state.st_mode) and ".gitmodules" in parts


def looks_secret(config: Config, path: str) -> bool:
    """Match a path against the `secret_patterns` setting, in which the last match decides and `!` negates.

    A pattern with a slash is matched against the whole path, and any other against the file's name.
    """
    path = path.lower()
    name = path.rpartition("/")[2]
    for pattern in reversed(config.secret_patterns):
        glob = pattern.removeprefix("!").lower()
        subject = path if "/" in glob else name
        if _matches(subject, glob.removeprefix("/")):
            return not pattern.startswith("!")
    return False


def over_budget(config: Config, sizes: dict[str, int]) -> list[str]:
    """Return the new files that don't fit within the limits on their number and their total size."""
    max_files = config.max_new_files
    max_bytes = config.max_new_mib * MIB
    if len(sizes) <= max_files and sum(sizes.values()) <= max_bytes:
        return []
    ordered = _crowded_folders_last(sizes, max_files, max_bytes)
    total = 0
    for position, path in enumerate(ordered):
        total += sizes[path]
        if position >= max_files or total > max_bytes:
            return ordered[position:]
    return []


def name_overflow(config: Config, paths: list[str]) -> dict[str, str]:
    """Name the files that are over the budget, with the reason, in one entry for each top folder."""
    by_top_folder: dict[str, list[str]] = {}
    for path in paths:
        by_top_folder.setdefault(path.partition("/")[0], []).append(path)
    why = f"past the limit of {config.max_new_files} new files or {config.max_new_mib:g} MiB"
    named = {}
    for group in by_top_folder.values():
        if len(group) == 1:
            named[group[0]] = why
        else:
            named[f"{os.path.commonpath(group)}/"] = f"{len(group)} files {why}"
    return named


def _crowded_folders_last(sizes: dict[str, int], max_files: int, max_bytes: float) -> list[str]:
    """Sort files by their folders' share of the budget, so that a stray `node_modules` displaces no real work."""
    shares: dict[str, float] = {}
    for path, size in sizes.items():
        for prefix in prefixes(path):
            shares[prefix] = shares.get(prefix, 0) + 1 / (max_files + 1) + size / (max_bytes + 1)

    def shares_from_the_top(path: str) -> list[tuple[float, str]]:
        return [(shares[prefix], prefix) for prefix in prefixes(path)]

    return sorted(sizes, key=shares_from_the_top)


def _matches(text: str, glob: str) -> bool:
    """Match simple globs by hand: compiling two dozen would take a hook longer than reading its files does."""
    start, star, end = glob.partition("*")
    if "*" in end or "?" in glob or "[" in glob:
        from fnmatch import fnmatchcase

        return fnmatchcase(text, glob)
    if not star:
        return text == glob
    return text.startswith(start) and text.removeprefix(start).endswith(end)
