"""Choose the files of the user's checkout that a worktree is to be lent, within bounds. Nothing here writes."""

import os
import stat
from collections.abc import Iterator
from enum import Enum, auto

from loopctl.checkpoints.save.exclusions import MIB, looks_secret
from loopctl.config import Config
from loopctl.git.folders import is_real_folder
from loopctl.git.relative_paths import prefixes
from loopctl.worktrees.furnish.file_kinds import (
    has_secret_name,
    is_document,
    is_for_reading,
    is_illustration,
    is_private_folder,
)
from loopctl.worktrees.furnish.users_checkout import UsersCheckout

FILES_IN_A_FOLDER = 200
MIB_IN_A_FOLDER = 20
_FILES_IN_ALL = 1000
_MIB_IN_ALL = 100

INSTALLED_FOLDERS = ("node_modules", ".venv", "venv", "vendor")
_BUILT_FOLDERS = ("build", "dist", "target", "out", "coverage", "__pycache__", ".next", ".tox", ".cache", ".gradle")


class Need(Enum):
    """Why a file is wanted. The less sure it is that the work needs the file, the less is lent."""

    MENTIONED = auto()
    """Prose names it, which may be to say where the work goes, or to forbid it."""
    COMMAND = auto()
    """A verify or setup command names it."""
    TOOL = auto()
    """The plan's tool or git's hooks are known to need it."""


class Refusal(Enum):
    """Why a file or folder that a worktree lacks is not lent."""

    SECRET = auto()
    NOT_FOR_READING = auto()
    TOO_LARGE = auto()
    GENERATED = auto()
    LEADS_OUT = auto()
    UNREADABLE = auto()
    NOT_IGNORED = auto()


class Selection:
    """Paths are from the top of the checkout, and have no link on the way to them."""

    def __init__(self, checkout: UsersCheckout, config: Config) -> None:
        self.checkout = checkout
        self.files: dict[str, int] = {}
        """Each chosen file with its size."""
        self.refused: dict[str, Refusal] = {}
        self.withheld: set[str] = set()
        """The refused files that a command would bring by naming them."""
        self._config = config

    def add_file(self, path: str, need: Need = Need.TOOL) -> None:
        if path in self.files or self.checkout.is_private(path) or not self.checkout.differs(path):
            return
        if generated := self.generated_folder_around(path):
            self.refused[f"{generated}/"] = Refusal.GENERATED
        elif refusal := self._refusal_of(path):
            self.refused[path] = refusal
        elif need is Need.MENTIONED and (refusal := self._refusal_of_mention(path)):
            self.refused[path] = refusal
            self.withheld.add(path)
        else:
            self.files[path] = self._size(path)
            self.refused.pop(path, None)
            self.withheld.discard(path)

    def add_folder(self, folder: str, need: Need = Need.TOOL) -> None:
        """Choose all that is wanted of a folder and that the worktree would lack, or none of it."""
        if self.checkout.is_private(folder):
            return
        if generated := self.generated_folder_around(folder):
            self.refused[f"{generated}/"] = Refusal.GENERATED
        elif need is Need.MENTIONED and self._is_in_private_folder(f"{folder}/"):
            self.refused[f"{folder}/"] = Refusal.SECRET
        else:
            self.refused.pop(f"{folder}/", None)
            self.add_group(f"{folder}/", self._wanted_in(folder, need), need)

    def add_group(self, name: str, paths: Iterator[str], need: Need) -> None:
        wanted = []
        size = 0
        for path in paths:
            wanted.append(path)
            size += self._size(path)
            if len(wanted) > FILES_IN_A_FOLDER or size > MIB_IN_A_FOLDER * MIB:
                self.refused[name] = Refusal.TOO_LARGE
                return
        for path in wanted:
            # A command that names a folder is no reason to lend a secret that lies in there.
            if need is Need.COMMAND and has_secret_name(path) and path not in self.files:
                self.refused[path] = Refusal.SECRET
            else:
                self.add_file(path, need)

    def generated_folder_around(self, path: str) -> str:
        """Return the installed or built folder that the path is in, if any. A part of one would pass for all."""
        return next((folder for folder in prefixes(path) if self._is_generated(folder)), "")

    def _is_generated(self, folder: str) -> bool:
        name = os.path.basename(folder)
        full_path = self.checkout.full_path(folder)
        if name == "node_modules" or os.path.exists(os.path.join(full_path, "pyvenv.cfg")):
            return True
        has_such_a_name = name in INSTALLED_FOLDERS or name in _BUILT_FOLDERS
        return has_such_a_name and is_real_folder(full_path) and self.checkout.is_ignored_folder(folder)

    def _wanted_in(self, folder: str, need: Need) -> Iterator[str]:
        """`src/` is named as the place to work in or to check, so the user's unfinished code there stays behind."""
        if self.checkout.is_ignored_folder(folder):
            return (path for path in self._files_below(folder) if self.checkout.is_ignored(path))
        lacking = (path for path in self._files_below(folder) if self._is_uncommitted_or_ignored_document(path))
        if need is not Need.TOOL and self.checkout.is_in_base(folder):
            return filter(is_document, lacking)
        if need is not Need.MENTIONED:
            return lacking
        return (path for path in lacking if is_document(path) or is_illustration(path))

    def _is_uncommitted_or_ignored_document(self, path: str) -> bool:
        """Among the project's files, the ignored ones are mostly build output, so of those only documents count."""
        return path in self.checkout.uncommitted or (self.checkout.is_ignored(path) and is_document(path))

    def _files_below(self, folder: str) -> Iterator[str]:
        for parent, folders, files in os.walk(self.checkout.full_path(folder)):
            inner = os.path.relpath(parent, self.checkout.top)
            folders[:] = [name for name in sorted(folders) if self._is_worth_entering(f"{inner}/{name}")]
            yield from (f"{inner}/{name}" for name in sorted(files))

    def _is_worth_entering(self, folder: str) -> bool:
        is_tools_cache = os.path.exists(self.checkout.full_path(f"{folder}/CACHEDIR.TAG"))
        return not (is_tools_cache or self.checkout.is_private(folder) or self._is_generated(folder))

    def _refusal_of_mention(self, path: str) -> Refusal | None:
        if has_secret_name(path) or self._is_in_private_folder(path):
            return Refusal.SECRET
        # What a link leads to is judged by its own path.
        is_link = os.path.islink(self.checkout.full_path(path))
        if self.checkout.is_ignored(path) and not is_link and not is_for_reading(path):
            return Refusal.NOT_FOR_READING
        return None

    def _is_in_private_folder(self, path: str) -> bool:
        """A committed folder of such a name, as `src/private/` may be, is part of the project."""
        folders = [folder for folder in prefixes(path)[:-1] if is_private_folder(folder)]
        return not all(map(self.checkout.is_in_base, folders))

    def _refusal_of(self, path: str) -> Refusal | None:
        full_path = self.checkout.full_path(path)
        if looks_secret(self._config, path):
            return Refusal.SECRET
        if os.path.islink(full_path):
            return None if _stays_inside(path, os.readlink(full_path)) else Refusal.LEADS_OUT
        if not os.path.isfile(full_path) or not os.access(full_path, os.R_OK):
            return Refusal.UNREADABLE
        size = self._size(path)
        is_full = len(self.files) >= _FILES_IN_ALL or sum(self.files.values()) + size > _MIB_IN_ALL * MIB
        if is_full or size > self._config.max_file_mib * MIB:
            return Refusal.TOO_LARGE
        return None

    def _size(self, path: str) -> int:
        try:
            state = os.lstat(self.checkout.full_path(path))
        except OSError:
            return 0
        return state.st_size if stat.S_ISREG(state.st_mode) else 0


def leads_out(path: str) -> bool:
    """Tell whether a path from the top of a checkout leaves it, going by its spelling."""
    return os.path.isabs(path) or os.path.normpath(path).split("/")[0] == os.pardir


def _stays_inside(link: str, target: str) -> bool:
    return not leads_out(os.path.join(os.path.dirname(link), target))
