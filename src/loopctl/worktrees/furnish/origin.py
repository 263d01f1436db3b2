"""Remember where a loop's worktree was started from, and what it got there. This outlives the worktree."""

import os
from dataclasses import dataclass, field

from loopctl.checkpoints.worktree_store import ORIGIN_FILE, WorktreeStore
from loopctl.system.versioned_json import read_cache, write_record


@dataclass
class Origin:
    checkout: str
    """The top of the checkout that the user stood in."""
    base: str = ""
    cited: list[str] = field(default_factory=list)
    """Every path that has been cited, lent or not."""
    withheld: list[str] = field(default_factory=list)
    """Those of them that were refused, and that a later command may still bring by naming them."""
    lent: dict[str, str] = field(default_factory=dict)
    """Each lent file, with the digest that it had."""
    ignored: list[str] = field(default_factory=list)
    """Those of them that git ignores in that checkout."""
    guards: list[str] = field(default_factory=list)
    """Those of them that git's hooks need and git doesn't track."""
    git_settings: list[str] = field(default_factory=list)
    """What the worktree's own git config was given, each as the key, a newline and the value."""


def read_origin(store: WorktreeStore) -> Origin:
    """A damaged file counts as absent, since recovery reads it. What was lent then counts as the agent's work."""
    stored = read_cache(store.file(ORIGIN_FILE))
    lent = stored.get("lent")
    return Origin(
        checkout=_checkout_if_still_there(store, stored.get("checkout")),
        base=str(stored.get("base", "")),
        cited=_texts(stored.get("cited")),
        withheld=_texts(stored.get("withheld")),
        lent=lent if isinstance(lent, dict) else {},
        ignored=_texts(stored.get("ignored")),
        guards=_texts(stored.get("guards")),
        git_settings=_texts(stored.get("git_settings")),
    )


def write_origin(store: WorktreeStore, origin: Origin) -> None:
    keys = {
        "checkout": store.repo.relative(origin.checkout),
        "base": origin.base,
        "cited": origin.cited,
        "withheld": origin.withheld,
        "lent": origin.lent,
        "ignored": origin.ignored,
        "guards": origin.guards,
        "git_settings": origin.git_settings,
    }
    write_record(store.file(ORIGIN_FILE), keys)


def move_origin(old: WorktreeStore, new: WorktreeStore) -> None:
    if os.path.exists(old.file(ORIGIN_FILE)):
        write_origin(new, read_origin(old))
        old.discard(ORIGIN_FILE)


def _checkout_if_still_there(store: WorktreeStore, stored: object) -> str:
    if isinstance(stored, str) and os.path.exists(os.path.join(store.repo.root, stored, ".git")):
        return store.repo.absolute(stored)
    return store.repo.root


def _texts(stored: object) -> list[str]:
    return [text for text in stored if isinstance(text, str)] if isinstance(stored, list) else []
