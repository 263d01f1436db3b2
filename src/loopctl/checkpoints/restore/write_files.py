"""Put a checkpoint's parts in place: files on disk, marks in the index, and git's own state."""

import os
import tempfile

from loopctl.checkpoints.model import Extras
from loopctl.checkpoints.save.exclusions import prefixes
from loopctl.git import sparse
from loopctl.git.index import set_entries
from loopctl.git.objects import read_blobs
from loopctl.git.plumbing import Git, join_fields
from loopctl.git.status import GITLINK, id_of
from loopctl.system.atomic_files import write_atomic


def write_files(git: Git, files: dict[str, str], verbatim: dict[str, str]) -> None:
    """Replaces whatever is in the way, so the caller makes sure that it is saved. An empty entry deletes."""
    for path in (path for path, entry in files.items() if not entry):
        _delete(git.work_tree, path)
    if not (present := {path: entry for path, entry in files.items() if entry and not entry.startswith(GITLINK)}):
        return
    with tempfile.TemporaryDirectory(prefix="loopctl-") as folder:
        scratch = git.using(GIT_INDEX_FILE=os.path.join(folder, "index"))
        set_entries(scratch, present)
        # The attributes go first, because they say how the other files are written.
        for paths in ([path for path in present if path.endswith(".gitattributes")], list(present)):
            if paths:
                scratch.run("checkout-index", "--force", "-z", "--stdin", input=join_fields(paths))
    _undo_conversions(git, {path: entry for path, entry in verbatim.items() if path in present}, present)


def set_marks(git: Git, extras: Extras) -> None:
    """Intent-to-add, assume-unchanged and skip-worktree, for the paths that they still fit."""
    if not extras.has_marks:
        return
    listed = git.fields("ls-files", "--stage", "-z")
    stages = {path: header[-1] for header, _, path in (line.partition("\t") for line in listed)}
    mark_intended(git, [path for path in extras.intent_to_add if path not in stages])
    for flag, flagged in (("--assume-unchanged", extras.assume_unchanged), ("--skip-worktree", extras.skip_worktree)):
        if paths := join_fields([path for path in flagged if stages.get(path) == "0"]):
            git.run("update-index", flag, "-z", "--stdin", input=paths)


def mark_intended(git: Git, paths: list[str]) -> None:
    if present := join_fields([path for path in paths if is_file_at(git.work_tree, path)]):
        adding = ("add", "--intent-to-add", "--force", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul")
        git.run("--literal-pathspecs", *adding, input=present)


def restore_sparse_mode(git: Git, extras: Extras) -> None:
    _write_into_git_dir(git, {name: entry for name, entry in extras.admin.items() if name == sparse.PATTERNS})
    sparse.set_sparse_mode(git, extras.sparse)


def restore_operation(git: Git, extras: Extras) -> bool:
    """Whether there was an unfinished merge, rebase or the like."""
    _write_into_git_dir(git, files := {name: entry for name, entry in extras.admin.items() if name != sparse.PATTERNS})
    return bool(files)


def is_file_at(top: str, path: str) -> bool:
    """A file or link that is reached through real folders only."""
    *folders, file = (os.path.join(top, prefix) for prefix in prefixes(path))
    return not any(map(os.path.islink, folders)) and (os.path.islink(file) or os.path.isfile(file))


def _write_into_git_dir(git: Git, entries: dict[str, str]) -> None:
    for name, content in zip(entries, read_blobs(git, list(map(id_of, entries.values()))), strict=True):
        write_atomic(os.path.join(git.git_dir, name), content, durable=False)


def _delete(top: str, path: str) -> None:
    if not is_file_at(top, path):
        return
    os.unlink(os.path.join(top, path))
    for folder in reversed(prefixes(path)[:-1]):
        try:
            if os.path.samefile(os.path.join(top, folder), os.curdir):
                return
            os.rmdir(os.path.join(top, folder))
        except OSError:
            return


def _undo_conversions(git: Git, verbatim: dict[str, str], written: dict[str, str]) -> None:
    if not verbatim:
        return
    listing = "".join(f"{id_of(entry)}\n" for entry in verbatim.values()).encode()
    sizes = map(int, git.text("cat-file", "--batch-check=%(objectsize)", input=listing).split())
    converted = [
        path
        for path, size in zip(verbatim, sizes, strict=True)
        if is_file_at(git.work_tree, path)
        and (verbatim[path] != written[path] or os.lstat(os.path.join(git.work_tree, path)).st_size != size)
    ]
    for path, content in zip(converted, read_blobs(git, [id_of(verbatim[path]) for path in converted]), strict=True):
        with open(os.open(os.path.join(git.work_tree, path), os.O_WRONLY | os.O_TRUNC | os.O_NOFOLLOW), "wb") as file:
            file.write(content)
