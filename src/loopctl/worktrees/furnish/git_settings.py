"""Give a worktree the git settings that hold in the user's checkout alone: per worktree, or through `includeIf`.

A setting is its key, a newline and its value, as `git config --list -z` prints it.
"""

import os
from collections import Counter
from contextlib import suppress

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git.plumbing import split_fields
from loopctl.git.program import run_git, try_git

# These say where a checkout is and which files it has, or have had their effect once the others are listed.
_NOT_CARRIED = ("core.bare", "core.worktree", "core.sparsecheckout", "index.sparse", "extensions.", "include")
_OWN_FILE = "config.worktree"


def settings_lacking(worktree: str, users_top: str, hooks_path: str) -> list[str]:
    """Return what the worktree must be given for its settings to be the user's. `hooks_path` overrules theirs."""
    present = _values_by_key(worktree)
    wanted = _values_by_key(users_top)
    if hooks_path:
        wanted["core.hookspath"] = [hooks_path]
    lacking = []
    for key, values in wanted.items():
        absent = Counter(values) - Counter(present.get(key, []))
        if absent:
            # Of most keys only the last value counts, so that one comes last here too.
            earlier = [value for value in absent if value != values[-1]]
            lacking += [f"{key}\n{value}" for value in (*earlier, values[-1])]
    return lacking


def add_settings(store: WorktreeStore, settings: list[str]) -> bool:
    """Add those that the worktree's own file lacks. Return False if the repository can't have such files."""
    if not settings:
        return True
    if not _allow_own_files(store):
        return False
    file = os.path.join(store.worktree_git().git_dir, _OWN_FILE)
    present = _listed(store.path, "--file", file) if os.path.exists(file) else []
    for setting in settings:
        if setting not in present:
            key, _, value = setting.partition("\n")
            run_git(store.path, "config", "--file", file, "--add", "--", key, value)
    return True


def drop_inherited_settings(admin: str) -> None:
    """Remove the main checkout's own settings, which `git worktree add` copies wherever the user stands."""
    with suppress(FileNotFoundError):
        os.unlink(os.path.join(admin, _OWN_FILE))


def _allow_own_files(store: WorktreeStore) -> bool:
    """Turn per-worktree config on, as `git sparse-checkout` does, unless other settings would have to move for it."""
    shared = ("config", "--file", os.path.join(store.repo.common_dir, "config"))
    if try_git(store.path, *shared, "--type=bool", "extensions.worktreeConfig") == "true":
        return True
    if store.repo.bare or try_git(store.path, *shared, "core.worktree"):
        return False
    run_git(store.path, *shared, "extensions.worktreeConfig", "true")
    return True


def _values_by_key(top: str) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for setting in _listed(top):
        key, has_value, value = setting.partition("\n")
        if not key.startswith(_NOT_CARRIED):
            values.setdefault(key, []).append(value if has_value else "true")
    return values


def _listed(top: str, *options: str) -> list[str]:
    return split_fields(run_git(top, "config", *options, "--list", "-z"))
