"""Which new files a checkpoint leaves out. Decided from names and sizes, before anything is read."""

import os
import stat

from loopctl.config import Config

MIB = 2**20
SECRET = "looks like a secret"


def why_left_out(config: Config, path: str, state: os.stat_result) -> str:
    if looks_secret(config, path):
        return SECRET
    if state.st_size > config.max_file_mib * MIB:
        return f"larger than {config.max_file_mib:g} MiB"
    return ""


def git_refuses(path: str, state: os.stat_result) -> bool:
    """Names that would pass for `.git` on some file system. One of them in a tree fails `git fsck`."""
    if "git" not in (lowered := path.lower()):
        return False
    parts = [part.partition(":")[0].rstrip(". ") for part in lowered.replace("\\", "/").split("/")]
    return ".git" in parts or "git~1" in parts or (stat.S_ISLNK(state.st_mode) and ".gitmodules" in parts)


def looks_secret(config: Config, path: str) -> bool:
    """The last pattern that matches decides, and `!` negates. One with a slash is matched against the whole path."""
    path = path.lower()
    name = path.rpartition("/")[2]
    for pattern in reversed(config.secret_patterns):
        glob = pattern.removeprefix("!").lower()
        if _matches(path if "/" in glob else name, glob.removeprefix("/")):
            return not pattern.startswith("!")
    return False


def over_budget(config: Config, sizes: dict[str, int]) -> list[str]:
    """The files that don't fit. Crowded folders go last, so that a stray `node_modules` displaces no real work."""
    max_files, max_bytes = config.max_new_files, config.max_new_mib * MIB
    if len(sizes) <= max_files and sum(sizes.values()) <= max_bytes:
        return []
    weights: dict[str, float] = {}
    for path, size in sizes.items():
        for prefix in prefixes(path):
            weights[prefix] = weights.get(prefix, 0) + 1 / (max_files + 1) + size / (max_bytes + 1)
    ordered = sorted(sizes, key=lambda path: [(weights[prefix], prefix) for prefix in prefixes(path)])
    total = 0
    for count, path in enumerate(ordered):
        if count >= max_files or (total := total + sizes[path]) > max_bytes:
            return ordered[count:]
    return []


def name_overflow(config: Config, paths: list[str]) -> dict[str, str]:
    """One line for each top folder."""
    groups: dict[str, list[str]] = {}
    for path in paths:
        groups.setdefault(path.partition("/")[0], []).append(path)
    why = f"past the limit of {config.max_new_files} new files or {config.max_new_mib:g} MiB"
    return {
        group[0] if len(group) == 1 else f"{os.path.commonpath(group)}/": (
            why if len(group) == 1 else f"{len(group)} files {why}"
        )
        for group in groups.values()
    }


def prefixes(path: str) -> list[str]:
    """For a/b/c: a, a/b and a/b/c."""
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]


def _matches(text: str, glob: str) -> bool:
    # Compiling two dozen patterns would take a hook longer than reading its files does.
    start, star, end = glob.partition("*")
    if "*" in end or "?" in glob or "[" in glob:
        from fnmatch import fnmatchcase

        return fnmatchcase(text, glob)
    return text.startswith(start) and text[len(start) :].endswith(end) if star else text == glob
