"""Make the copy of a nested repository that the outer checkpoint holds. Each pack adds to those of the last copy."""

import os
import re
from collections.abc import Callable
from dataclasses import replace

from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.nested_copy import SETTINGS, NestedCopy
from loopctl.checkpoints.save.blobs import hash_algorithm
from loopctl.checkpoints.save.exclusions import MIB
from loopctl.errors import LoopctlError
from loopctl.git import admin_files
from loopctl.git.plumbing import Git, as_lines, split_fields
from loopctl.git.refs import list_refs, stash_commits
from loopctl.repository import Repository

_REMOTES = "refs/remotes/"
_CREDENTIALS_IN_URL = re.compile(r"^(https?://)[^/]*@")
_SMALL_REPOSITORY_BYTES = 32 * MIB
_MOST_WORK_PACKS = 100


def describe(repo: Repository, git: Git) -> NestedCopy:
    """Return where a repository stands, without any of its objects."""
    return NestedCopy(
        head=git.commit_of("HEAD"),
        branch=admin_files.head_branch(git.git_dir),
        object_format=hash_algorithm(repo),
        refs=list_refs(git, "refs/heads/", "refs/tags/", _REMOTES),
        stashes=stash_commits(git),
        settings=_settings(git),
        shallow=admin_files.read_small(repo.common_dir, "shallow"),
        is_embedded=os.path.isdir(os.path.join(git.work_tree, ".git")),
    )


class Packer:
    """`keep` takes a pack and returns its blob's id. A pack of more than `most_bytes` is an error."""

    def __init__(self, git: Git, keep: Callable[[bytes], str], most_bytes: float) -> None:
        self._git = git.using(GIT_NO_LAZY_FETCH="1")
        self._keep = keep
        self._most_bytes = most_bytes

    def copy(self, described: NestedCopy, saved: Checkpoint, last: NestedCopy | None) -> NestedCopy:
        copy = replace(
            described,
            checkpoint_ref=saved.ref,
            checkpoint=saved.commit,
            is_dirty=bool(saved.changes),
            has_own_commits=saved.has_nested_work or self._are_unpublished(described.own_tips, described),
        )
        return self._with_work(self._with_history(copy, last), last)

    def _with_history(self, copy: NestedCopy, last: NestedCopy | None) -> NestedCopy:
        """Add the commits. A submodule that is as its remote has it needs none, and a large one only its own."""
        packed_before = self._still_there(last.tips) if last and last.history_packs else []
        if last and packed_before:
            earlier_packs = last.history_packs
            needs_remote = last.needs_remote
        elif copy.has_work or copy.is_embedded or self._are_unpublished(copy.tips, copy):
            earlier_packs = []
            needs_remote = bool(_remote_tips(copy)) and not self._is_small_and_complete(copy)
        else:
            return copy
        published = _remote_tips(copy) if needs_remote else []
        pack = self._pack([*copy.tips, *_excluding(packed_before + published)])
        return replace(copy, history_packs=earlier_packs + pack, needs_remote=needs_remote)

    def _with_work(self, copy: NestedCopy, last: NestedCopy | None) -> NestedCopy:
        """Add the checkpoint. Now and then its packs begin anew, which lets go of versions that it no longer holds."""
        known = [*copy.tips, *_trees_of(copy.head)]
        earlier_packs = []
        if last and last.head == copy.head and len(last.work_packs) < _MOST_WORK_PACKS:
            parents = [f"{last.checkpoint}^{number}" for number in range(2, 6)]
            known += [last.checkpoint, *_trees_of(last.checkpoint, *parents)]
            earlier_packs = last.work_packs
        pack = self._pack([copy.checkpoint, *_excluding(self._still_there(known))])
        return replace(copy, work_packs=earlier_packs + pack)

    def _pack(self, revisions: list[str]) -> list[str]:
        """Return the id of a pack with these revisions' objects, or nothing if they have none."""
        listing = as_lines(revisions)
        size = int(self._git.text("rev-list", "--objects", "--disk-usage", "--stdin", input=listing)) if listing else 0
        if size > self._most_bytes:
            raise LoopctlError(f"what no remote has of it is larger than {self._most_bytes / MIB:g} MiB")
        if not size:
            return []
        return [self._keep(self._git.run("pack-objects", "--revs", "--stdout", "--quiet", input=listing))]

    def _are_unpublished(self, tips: list[str], copy: NestedCopy) -> bool:
        """Tell whether any of these leads to a commit that no remote has."""
        revisions = [*tips, *_excluding(_remote_tips(copy))]
        return bool(tips and self._git.run("rev-list", "-1", "--stdin", input=as_lines(revisions)))

    def _still_there(self, revisions: list[str]) -> list[str]:
        return [object_id for object_id in self._git.resolve(revisions) if object_id]

    def _is_small_and_complete(self, copy: NestedCopy) -> bool:
        if any(key.endswith(".promisor") for key, _value in copy.settings):
            return False
        counts = dict(line.split(": ", 1) for line in self._git.text("count-objects", "-v").split("\n"))
        kibibytes = int(counts["size"]) + int(counts["size-pack"])
        return "alternate" not in counts and kibibytes * 1024 <= _SMALL_REPOSITORY_BYTES


def _settings(git: Git) -> list[list[str]]:
    listing = git.start("config", "--local", "-z", "--get-regexp", SETTINGS).finish(check=False)
    settings = []
    for setting in split_fields(listing):
        key, _, value = setting.partition("\n")
        settings.append([key, _CREDENTIALS_IN_URL.sub(r"\1", value)])
    return settings


def _remote_tips(copy: NestedCopy) -> list[str]:
    return [commit for ref, commit in copy.refs.items() if ref.startswith(_REMOTES)]


def _trees_of(*commits: str) -> list[str]:
    """git leaves out the files of an excluded commit only if it is a parent, but always those of an excluded tree."""
    return [f"{commit}^{{tree}}" for commit in commits if commit]


def _excluding(object_ids: list[str]) -> list[str]:
    return [f"^{object_id}" for object_id in object_ids]
