"""A worktree's state at this moment, as changes against HEAD. Entries are as in git/status.py."""

import os
import stat

from loopctl.checkpoints.save import exclusions
from loopctl.checkpoints.save.attachments import OPERATION_FILES, attach
from loopctl.checkpoints.save.blobs import FILTERED, Blobs
from loopctl.checkpoints.save.private_index import PrivateIndex
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.git import sparse, worktree_files
from loopctl.git.plumbing import Git
from loopctl.git.status import ABSENT, GITLINK, SYMLINK
from loopctl.repository import STAGING_PREFIX


class Snapshot:
    def __init__(
        self, place: WorktreeStore, config: Config, git: Git, folder: str, known: dict[str, list[str]]
    ) -> None:
        """`folder` holds the private index, and `known` is an earlier snapshot's `blobs.remembered`."""
        self.git = git
        self._place, self._config = place, config
        self.index = PrivateIndex(git, folder)
        self.status = self.index.read_status()
        if self.status.head and not self.index.facts["signature"]:
            raise place.broken("has no index: its checkout never finished")
        self.head = self.status.head
        attached_to = worktree_files.head_branch(git.git_dir)
        self.branch = attached_to or worktree_files.suspended_branch(git.git_dir)
        self.detached = not attached_to
        self.blobs = Blobs(place.repo, self.index, known)
        self.left_out = dict.fromkeys(self.status.changed_submodules, "a submodule with changes of its own")
        self.left_out |= dict.fromkeys(self.status.unreadable, "can't be read: Permission denied")
        self.tracked: dict[str, str] = {}
        self.untracked: dict[str, str] = {}
        self.exact: dict[str, str] = {}
        """The very bytes of files that git converts as it stores them."""
        self.filtered: list[str] = []
        self._read_files(self._modified_files() | self._new_files())
        self.sparse = sparse.sparse_mode(git)
        names = (*OPERATION_FILES, *([sparse.PATTERNS] if self.sparse else []))
        self.admin = attach(Config(), self.blobs, {name: f"{git.git_dir}/{name}" for name in names}, self.left_out)

    @property
    def changed_paths(self) -> set[str]:
        return {*self.status.staged, *self.status.conflicts, *self.tracked, *self.untracked}

    def manifest(self) -> dict[str, object]:
        """What the trees can't say."""
        return {
            "conflicts": self.status.conflicts,
            "intent_to_add": self.status.intent_to_add,
            "assume_unchanged": self.index.facts["assume_unchanged"],
            "skip_worktree": self.index.facts["skip_worktree"],
            "filtered": sorted(self.filtered),
            "sparse": self.sparse,
            "left_out": self.left_out,
        }

    def content(self) -> list[object]:
        """Equal for two snapshots when there is nothing to choose between them."""
        layers = [self.status.staged, self.tracked, self.untracked, self.exact, self.admin]
        return [self.head, self.branch, self.detached, layers, self.manifest()]

    def _modified_files(self) -> dict[str, os.stat_result]:
        files = {}
        for path, mode in self.status.modified.items():
            state = None if mode == ABSENT else self._look_at(path)
            if mode == GITLINK:
                self.left_out[path] = "a repository of its own"
            elif state and not stat.S_ISDIR(state.st_mode):
                files[path] = state
            elif path not in self.left_out:
                self._note_deletion(path)
        for path in self._intended_secrets():
            if files.pop(path, None):
                self.left_out[path] = exclusions.SECRET
        return files

    def _intended_secrets(self) -> set[str]:
        """`git add -N .` marks secrets along with the rest, and git has none of their content."""
        secrets = {path for path in self.status.intent_to_add if exclusions.looks_secret(self._config, path)}
        return secrets and secrets - self._always_saved("--cached")

    def _always_saved(self, among: str) -> set[str]:
        patterns = [f"--exclude={pattern}" for pattern in self._config.always_save]
        return set(self.index.git.fields("ls-files", among, "--ignored", "-z", *patterns) if patterns else ())

    def _new_files(self) -> dict[str, os.stat_result]:
        config, wanted = self._config, self._always_saved("--others")
        files = {}
        for path in sorted(wanted.union(self.status.untracked)):
            if path.endswith("/"):
                if not self._is_our_worktree(path[:-1]):
                    self.left_out[path] = "a repository of its own"
            elif (state := self._look_at(path)) and not stat.S_ISDIR(state.st_mode):
                if exclusions.git_refuses(path, state):
                    self.left_out[path] = "git refuses this name"
                elif path not in wanted and (why := exclusions.why_left_out(config, path, state)):
                    self.left_out[path] = why
                else:
                    files[path] = state
        overflow = exclusions.over_budget(config, {path: files[path].st_size for path in files.keys() - wanted})
        self.left_out |= exclusions.name_overflow(config, overflow)
        for path in overflow:
            del files[path]
        return files

    def _read_files(self, files: dict[str, os.stat_result]) -> None:
        in_index = any(path.endswith(".gitattributes") for path in self.tracked) or os.path.exists(
            os.path.join(self.git.git_dir, sparse.PATTERNS)
        )
        found = self.blobs.of_files(files, attributes_in_index=in_index)
        self.left_out |= self.blobs.failures
        intended = set(self.status.intent_to_add)
        for path, state in files.items():
            is_tracked = path in self.status.modified and path not in intended
            if path not in found:
                if is_tracked and path not in self.left_out:
                    self._note_deletion(path)
                continue
            stored, exact = found[path]
            # For tracked files git's word counts, because it knows whether this file system has modes and links.
            mode = self.status.modified.get(path) or ("100755" if state.st_mode & stat.S_IXUSR else "100644")
            mode = SYMLINK if stat.S_ISLNK(state.st_mode) else mode
            (self.tracked if is_tracked else self.untracked)[path] = f"{mode} {stored}"
            if exact == FILTERED:
                self.filtered.append(path)
            elif exact != stored:
                self.exact[path] = f"{mode} {exact}"

    def _note_deletion(self, path: str) -> None:
        # In a conflict between a file and a folder, deleting the file's path would delete the folder.
        if path not in self.status.conflicts or not any(other.startswith(f"{path}/") for other in self.status.staged):
            self.tracked[path] = ""

    def _look_at(self, path: str) -> os.stat_result | None:
        try:
            state = os.lstat(os.path.join(self._place.path, path))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            self.left_out[path] = f"can't be read: {error.strerror}"
            return None
        if stat.S_IFMT(state.st_mode) in (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR):
            return state
        self.left_out[path] = "not a regular file"
        return None

    def _is_our_worktree(self, path: str) -> bool:
        folder = os.path.join(self._place.path, path)
        return os.path.basename(path).startswith(STAGING_PREFIX) or bool(
            worktree_files.git_dir_of(self._place.repo, folder)
        )
