"""Put a checkpoint's parts in place: files on disk, marks in the index, and git's own state."""

import os
import tempfile
from collections.abc import Container

from loopctl.checkpoints.model import Extras
from loopctl.git import sparse
from loopctl.git.index import set_entries
from loopctl.git.lfs import read_pointers
from loopctl.git.objects import blob_sizes, index_conflicts, index_entries, read_blobs
from loopctl.git.plumbing import Git, join_fields
from loopctl.git.program import GitError
from loopctl.git.relative_paths import is_file_at, is_free_for_folder, prefixes, stays_inside
from loopctl.git.status import GITLINK, id_of
from loopctl.system.atomic_files import write_atomic


def write_files(git: Git, files: dict[str, str], verbatim: dict[str, str]) -> dict[str, str]:
    """Check out these entries, and give the files in `verbatim` their very bytes. An empty entry deletes its file.

    This replaces whatever is in the way, so the caller makes sure that it is saved. It returns each path that failed,
    with the reason. A file that was at such a path may be gone.
    """
    to_write = {}
    failures = {}
    for path, entry in files.items():
        if not stays_inside(path):
            failures[path] = "it leads out of the worktree"
        elif not entry:
            try:
                _delete(git.work_tree, path)
            except PermissionError as error:
                failures[path] = f"can't be deleted: {error.strerror}"
        elif not entry.startswith(GITLINK):
            to_write[path] = entry
    if not to_write:
        return failures
    failures |= _check_out(git, to_write)
    written = {path: entry for path, entry in to_write.items() if path not in failures}
    _undo_conversions(git, {path: entry for path, entry in verbatim.items() if path in written}, written)
    return failures


def write_index_files(git: Git, paths: Container[str] | None = None) -> dict[str, str]:
    """Write the index's files, or only these, one by one if need be. Return those that failed, with the reason.

    A file whose LFS content is lost gets its pointer, or it would look deleted and an agent would commit that.
    """
    entries = {path: entry for path, entry in index_entries(git).items() if paths is None or path in paths}
    failures = write_files(git, entries, {})
    pointers = read_pointers(git, [id_of(entries[path]) for path in failures])
    for path, entry in entries.items():
        full_path = os.path.join(git.work_tree, path)
        if entry.startswith(GITLINK) and is_free_for_folder(git.work_tree, path):
            os.makedirs(full_path, exist_ok=True)
        elif path in failures and id_of(entry) in pointers:
            write_atomic(full_path, pointers[id_of(entry)], durable=False)
            failures[path] = "its LFS content is missing, so it holds the pointer; see `git lfs pull`"
            set_entries(git, {path: entry})  # The index must forget the size of the content.
    return failures


def set_marks(git: Git, extras: Extras) -> None:
    """Set the intent-to-add, assume-unchanged and skip-worktree marks, on the paths that they still fit."""
    if not extras.has_marks:
        return
    unconflicted = index_entries(git)
    in_index = {*unconflicted, *index_conflicts(git)}
    mark_intended(git, [path for path in extras.intent_to_add if path not in in_index])
    _set_flag(git, "--assume-unchanged", [path for path in extras.assume_unchanged if path in unconflicted])
    _set_flag(git, "--skip-worktree", [path for path in extras.skip_worktree if path in unconflicted])


def mark_intended(git: Git, paths: list[str]) -> None:
    on_disk = [path for path in paths if is_file_at(git.work_tree, path)]
    if on_disk:
        options = ("--intent-to-add", "--force", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul")
        git.run("--literal-pathspecs", "add", *options, input=join_fields(on_disk))


def restore_sparse_mode(git: Git, extras: Extras) -> None:
    if sparse.PATTERNS in extras.admin:
        _write_into_git_dir(git, {sparse.PATTERNS: extras.admin[sparse.PATTERNS]})
    sparse.set_sparse_mode(git, extras.sparse)


def restore_operation(git: Git, extras: Extras) -> bool:
    """Put back git's files of an unfinished merge, rebase or the like, and return whether there was one."""
    files = {name: entry for name, entry in extras.admin.items() if name != sparse.PATTERNS}
    _write_into_git_dir(git, files)
    return bool(files)


def _check_out(git: Git, entries: dict[str, str]) -> dict[str, str]:
    with tempfile.TemporaryDirectory(prefix="loopctl-") as folder:
        scratch = git.using(GIT_INDEX_FILE=os.path.join(folder, "index"))
        set_entries(scratch, entries)
        # The attributes go first, because they say how the other files are written.
        _check_out_those_that_work(scratch, [path for path in entries if path.endswith(".gitattributes")])
        return _check_out_those_that_work(scratch, list(entries))


def _check_out_those_that_work(git: Git, paths: list[str]) -> dict[str, str]:
    """One file that fails can stop git, so the list is halved until that file is alone."""
    if not paths:
        return {}
    try:
        git.run("checkout-index", "--force", "-z", "--stdin", input=join_fields(paths))
    except GitError as error:
        if error.disk_full:
            raise
        if len(paths) == 1:
            return {paths[0]: f"git can't write it: {error.last_line}"}
        middle = len(paths) // 2
        return _check_out_those_that_work(git, paths[:middle]) | _check_out_those_that_work(git, paths[middle:])
    return {}


def _set_flag(git: Git, flag: str, paths: list[str]) -> None:
    if paths:
        git.run("update-index", flag, "-z", "--stdin", input=join_fields(paths))


def _write_into_git_dir(git: Git, entries: dict[str, str]) -> None:
    contents = read_blobs(git, [id_of(entry) for entry in entries.values()])
    for name, content in zip(entries, contents, strict=True):
        write_atomic(os.path.join(git.git_dir, name), content, durable=False)


def _delete(top: str, path: str) -> None:
    """Delete a file and the folders that this empties, short of the one that the user stands in."""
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
    """Write the very bytes of each file that git converted, as it stored the file or just now as it checked it out."""
    if not verbatim:
        return
    converted = []
    sizes = blob_sizes(git, [id_of(entry) for entry in verbatim.values()])
    for path, entry in verbatim.items():
        size = sizes.get(id_of(entry))
        if size is None or not is_file_at(git.work_tree, path):
            continue
        converted_when_stored = verbatim[path] != written[path]
        if converted_when_stored or os.lstat(os.path.join(git.work_tree, path)).st_size != size:
            converted.append(path)
    contents = read_blobs(git, [id_of(verbatim[path]) for path in converted])
    for path, content in zip(converted, contents, strict=True):
        with open(os.open(os.path.join(git.work_tree, path), os.O_WRONLY | os.O_TRUNC | os.O_NOFOLLOW), "wb") as file:
            file.write(content)
