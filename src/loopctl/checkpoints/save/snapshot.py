"""Read a worktree's state at this moment, as changes against HEAD. Entries are as in git/status.py."""

import os
import stat

from loopctl.checkpoints.save import exclusions
from loopctl.checkpoints.save.attachments import attach
from loopctl.checkpoints.save.blobs import FILTERED, Blobs, FileBlobs, Files, hex_digest
from loopctl.checkpoints.save.lent_files import lent_for_work
from loopctl.checkpoints.stored_format import OPERATION_FILES
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.git import admin_files, sparse
from loopctl.git.status import ABSENT, GITLINK, SYMLINK, Status
from loopctl.repository import STAGING_PREFIX
from loopctl.system.versioned_json import to_json


class Nested:
    """A copy of a repository inside the worktree. checkpoints/nested_copy.py says what its blobs hold."""

    def __init__(self, blobs: list[str], *, is_dirty: bool, has_work: bool) -> None:
        self.blobs = blobs
        self.description = blobs[0]
        self.is_dirty = is_dirty
        self.has_work = has_work
        """Whether it has uncommitted work, or commits that no remote has."""


class Snapshot:
    """Making one reads the files that `status` names."""

    def __init__(self, store: WorktreeStore, config: Config, status: Status, blobs: Blobs) -> None:
        index = blobs.index
        git = index.users_git
        self.store = store
        self.git = git
        self._config = config
        self.index = index
        self.status = status
        self.head = self.status.head
        if self.head and not self.index.facts.original_exists:
            raise store.broken("has no index: its checkout never finished")
        attached_to = admin_files.head_branch(git.git_dir)
        self.branch = attached_to or admin_files.suspended_branch(git.git_dir)
        self.detached = not attached_to

        self.blobs = blobs
        self.nested_paths = self._populated_submodules()
        """Each repository inside the worktree, and whether it may have uncommitted work."""
        self.nested: dict[str, Nested] = {}
        """Their copies, which a save adds and a preview does without."""
        self.nested_memory: dict[str, object] = {}
        """What the next save needs to know of them."""
        self.left_out = dict.fromkeys(self.status.unreadable, "can't be read: Permission denied")
        self.left_out |= {f"{path} as staged": "git has lost its content" for path in status.unwritable}
        self.tracked: dict[str, str] = {}
        """The tracked files that differ from the index."""
        self.untracked: dict[str, str] = {}
        self.exact: dict[str, str] = {}
        """The very bytes of files that git converts as it stores them."""
        self.filtered: list[str] = []
        self._lent = lent_for_work(store)
        self._deleted_loans = sorted(path for path in self._lent if not os.path.lexists(f"{store.path}/{path}"))
        self._read_files(self._modified_files() | self._new_files())

        self.sparse = sparse.sparse_mode(git)
        self.admin = self._read_git_dir_files()

    @property
    def changed_paths(self) -> set[str]:
        dirty_repositories = [path for path, nested in self.nested.items() if nested.is_dirty]
        return {*self.status.staged, *self.status.conflicts, *self.tracked, *self.untracked, *dirty_repositories}

    @property
    def has_nested_work(self) -> bool:
        return any(nested.has_work for nested in self.nested.values())

    def manifest(self) -> dict[str, object]:
        """Return what a checkpoint's trees can't say."""
        manifest: dict[str, object] = {
            "conflicts": self.status.conflicts,
            "intent_to_add": self.status.intent_to_add,
            "assume_unchanged": self.index.facts.assume_unchanged,
            "skip_worktree": self.index.facts.skip_worktree,
            "filtered": sorted(self.filtered),
            "sparse": self.sparse,
            "left_out": self.left_out,
        }
        if self.nested:
            manifest["nested"] = {path: nested.description for path, nested in self.nested.items()}
        if self._deleted_loans:
            manifest["deleted_loans"] = self._deleted_loans
        return manifest

    def digest(self) -> str:
        """Return a text that is equal for two snapshots when there is nothing to choose between them."""
        # Stored checkpoints hold this digest, so the shape of what it is taken from must stay.
        layers = [self.status.staged, self.tracked, self.untracked, self.exact, self.admin]
        content = [self.head, self.branch, self.detached, layers, self.manifest()]
        return hex_digest("sha1", to_json(content, sort_keys=True).encode())

    def _populated_submodules(self) -> dict[str, bool]:
        changed = set(self.status.changed_submodules)
        return {path: path in changed for path in self.index.facts.submodules if self._is_nested_repository(path)}

    def _is_nested_repository(self, path: str) -> bool:
        """A worktree of this repository is none, since it has checkpoints of its own."""
        from loopctl.git.nested import is_populated

        folder = os.path.join(self.store.path, path)
        is_being_built = os.path.basename(folder).startswith(STAGING_PREFIX)
        if is_being_built or admin_files.git_dir_of(self.store.repo, folder):
            return False
        return is_populated(self.store.path, path)

    def _note_nested_repository(self, path: str) -> None:
        if self._is_nested_repository(path):
            self.nested_paths[path] = True

    def _modified_files(self) -> Files:
        """Return the tracked files that must be read, and note those that were deleted or can't be saved."""
        files = {}
        for path, mode in self.status.modified.items():
            state = None if mode == ABSENT else self._look_at(path)
            if mode == GITLINK:
                self._note_nested_repository(path)
            elif state:
                files[path] = state
            elif path not in self.left_out:
                self._note_deletion(path)
        for path in self._intended_secrets():
            if path in files:
                del files[path]
                self.left_out[path] = exclusions.SECRET
        return files

    def _intended_secrets(self) -> set[str]:
        """Return the secrets that `git add -N .` marked along with the rest. git has none of their content."""
        secrets = {path for path in self.status.intent_to_add if exclusions.looks_secret(self._config, path)}
        if not secrets:
            return set()
        return secrets - self._always_saved(among="--cached")

    def _always_saved(self, among: str) -> set[str]:
        """Return the files that match the `always_save` setting, among those that this option of ls-files lists."""
        patterns = [f"--exclude={pattern}" for pattern in self._config.always_save]
        if not patterns:
            return set()
        return set(self.index.git.fields("ls-files", among, "--ignored", "-z", *patterns))

    def _ignored_loans(self) -> set[str]:
        """Return the lent files that `status` can't see. A task may be to edit one."""
        unseen = self._lent.difference(self._deleted_loans, self.status.untracked, self.status.modified)
        if not unseen:
            return set()
        listed = self.index.git.fields("--literal-pathspecs", "ls-files", "--others", "-z", "--", *unseen)
        return unseen.intersection(listed)

    def _new_files(self) -> Files:
        """Return the untracked files that must be read, and note those that are left out."""
        always_saved = self._always_saved(among="--others")
        files = {}
        for path in sorted(always_saved.union(self.status.untracked, self._ignored_loans())):
            if path.endswith("/"):
                self._note_nested_repository(path.removesuffix("/"))
                continue
            state = self._look_at(path)
            if state is None:
                continue
            why = self._why_left_out(path, state, is_always_saved=path in always_saved)
            if why:
                self.left_out[path] = why
            else:
                files[path] = state
        sizes = {path: state.st_size for path, state in files.items() if path not in always_saved}
        overflow = exclusions.over_budget(self._config, sizes)
        self.left_out |= exclusions.name_overflow(self._config, overflow)
        for path in overflow:
            del files[path]
        return files

    def _why_left_out(self, path: str, state: os.stat_result, *, is_always_saved: bool) -> str:
        if exclusions.git_refuses(path, state):
            return "git refuses this name"
        if is_always_saved:
            return ""
        return exclusions.why_left_out(self._config, path, state)

    def _read_files(self, files: Files) -> None:
        found = self.blobs.of_files(files, attributes_in_index=self._may_lack_attributes_files())
        self.left_out |= self.blobs.failures
        intended = set(self.status.intent_to_add)
        for path, state in files.items():
            is_tracked = path in self.status.modified and path not in intended
            if path in found:
                self._note_file(path, state, found[path], is_tracked=is_tracked)
            elif is_tracked and path not in self.left_out:
                self._note_deletion(path)  # It has vanished since git looked.

    def _may_lack_attributes_files(self) -> bool:
        """Tell whether a .gitattributes may be in the index and not on disk: deleted, or outside a sparse checkout."""
        if any(path.endswith(".gitattributes") for path in self.tracked):
            return True
        return os.path.exists(os.path.join(self.git.git_dir, sparse.PATTERNS))

    def _note_file(self, path: str, state: os.stat_result, blobs: FileBlobs, *, is_tracked: bool) -> None:
        mode = self._mode_of(path, state)
        layer = self.tracked if is_tracked else self.untracked
        layer[path] = f"{mode} {blobs.stored}"
        if blobs.exact == FILTERED:
            self.filtered.append(path)
        elif blobs.exact != blobs.stored:
            self.exact[path] = f"{mode} {blobs.exact}"

    def _mode_of(self, path: str, state: os.stat_result) -> str:
        if stat.S_ISLNK(state.st_mode):
            return SYMLINK
        if path in self.status.modified:
            # For tracked files git's word counts, because it knows whether this file system has modes and links.
            return self.status.modified[path]
        return "100755" if state.st_mode & stat.S_IXUSR else "100644"

    def _note_deletion(self, path: str) -> None:
        # In a conflict between a file and a folder, deleting the file's path would delete the folder.
        if path in self.status.conflicts and any(other.startswith(f"{path}/") for other in self.status.staged):
            return
        self.tracked[path] = ""

    def _look_at(self, path: str) -> os.stat_result | None:
        """Return the state of the file or link at this path. Anything else but a folder is noted as left out."""
        try:
            state = os.lstat(os.path.join(self.store.path, path))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            self.left_out[path] = exclusions.why_unreadable(error)
            return None
        if stat.S_ISREG(state.st_mode) or stat.S_ISLNK(state.st_mode):
            return state
        if not stat.S_ISDIR(state.st_mode):
            self.left_out[path] = exclusions.NOT_A_FILE
        return None

    def _read_git_dir_files(self) -> dict[str, str]:
        names = list(OPERATION_FILES)
        if self.sparse:
            names.append(sparse.PATTERNS)
        sources = {name: f"{self.git.git_dir}/{name}" for name in names}
        # The user's rules are for the user's files, so git's own get the defaults.
        return attach(Config(), self.blobs, sources, self.left_out)
