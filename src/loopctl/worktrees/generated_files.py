"""Tell the files that tools make, such as `node_modules`, from work, where git doesn't ignore them."""

import os
from collections.abc import Collection

from loopctl.git.objects import list_tree
from loopctl.git.plumbing import Git
from loopctl.git.relative_paths import prefixes

# Only names that never hold source code are here, so `build`, `vendor` and `venv` are not.
_NAMES = {
    *("node_modules", ".venv", ".tox", ".gradle", ".next", ".DS_Store"),
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".coverage"),
}


def generated_among(git: Git, commit: str, uncommitted: Collection[str]) -> dict[str, str]:
    """Map each generated path to the name to show for it: its own, or its generated folder's with a slash.

    Where `commit` tracks anything in such a folder, the project keeps it on purpose, and what is new there is work.
    """
    environments = {os.path.dirname(path) for path in uncommitted if os.path.basename(path) == "pyvenv.cfg"}
    places = {}
    for path in uncommitted:
        generated = (
            prefix for prefix in prefixes(path) if os.path.basename(prefix) in _NAMES or prefix in environments
        )
        if place := next(generated, ""):
            places[path] = place
    if not places:
        return {}
    tracked = {prefix for path in list_tree(git, commit, *set(places.values())) for prefix in prefixes(path)}
    return {path: place if place == path else f"{place}/" for path, place in places.items() if place not in tracked}


def without_generated(git: Git, commit: str, uncommitted: Collection[str]) -> list[str]:
    generated = generated_among(git, commit, uncommitted)
    return [path for path in uncommitted if path not in generated]
