"""Record what files were like before hooks went into them, so that uninstalling can put them back."""

import os
import re
from functools import partial
from types import UnionType
from typing import Any

from loopctl.git.exclude import exclude, unexclude
from loopctl.git.program import try_git
from loopctl.install.plan import InstallPlan, read_bytes
from loopctl.repository import Repository, is_inside
from loopctl.system.versioned_json import DamagedRecordError, read_record, write_record

Entry = dict[str, Any]
"""What is recorded of one file."""

# These are the keys that this version reads. Any other is kept as it is, and so is an entry of an unknown kind.
_LEDGER_TYPES: dict[str, type | UnionType] = {
    "files": dict,  # Each file's entry, by its path.
    "agents": list,  # The agents that have hooks for this clone.
    "id": str,  # What the user's ledger knows this clone by.
}
_ENTRY_TYPES: dict[str, type | UnionType] = {
    "kind": str,  # What we put into the file, such as an agent's hooks.
    "created": bool,  # Whether we made the file.
    "new_folders": int,  # How many folders we made for it.
    "blank": str | None,  # Its text, if that was only white space.
    "empty": dict,  # How its empty JSON containers were spelled.
    "digests": list,  # The contents that we wrote, by which a user's edit shows.
    "users": dict,  # The clones that need a shared file.
}

_WAY_OUT = (
    "Put back a good copy. Or delete it and run `loopctl install-hooks` again, with each --agent that you use; "
    "`loopctl uninstall-hooks` then removes the hooks, but not the files that loopctl made for them."
)
_SPECIAL_IN_A_PATTERN = re.compile(r"[][*?\\ ]")


class Ledger:
    """Plans changes to files together with their entries.

    An entry is written before its file changes, and dropped after the file is back.
    """

    def __init__(self, plan: InstallPlan, path: str, *, in_checkout: bool) -> None:
        self._plan = plan
        self._repo = plan.repo
        self._path = path
        self._in_checkout = in_checkout
        self.record = read_ledger(path)
        self._files: dict[str, Entry] = self.record.setdefault("files", {})

    def paths(self, kind: str) -> list[str]:
        keys = [key for key, entry in self._files.items() if entry.get("kind") == kind]
        return [os.path.normpath(os.path.join(self._repo.root, key)) for key in keys]

    def entry(self, path: str) -> Entry:
        return self._files.get(self._key(path), {})

    def update(self, path: str, **facts: Any) -> None:
        updated = {**self.entry(path), **facts}
        if updated != self.entry(path):
            self._files[self._key(path)] = updated
            self.save()

    def save(self) -> None:
        # The plan gets a copy, because what is planned later must not reach the disk before its turn.
        record = {**self.record, "files": dict(self._files)}
        self._plan.add("", partial(write_record, self._path, record))

    def put(self, summary: str, path: str, content: bytes, *, kind: str, **facts: Any) -> None:
        """Plan to write a file. `facts` describe it as it is now, and are kept only from the first time."""
        current = read_bytes(path)
        self._plan.sweep(path)
        if not self.entry(path) or current is None:
            new_folders = max(_count_missing_folders(path), self.entry(path).get("new_folders", 0))
            self.update(path, kind=kind, created=current is None, new_folders=new_folders, **facts)
        pattern = self._exclude_pattern(path)
        if pattern:
            self._plan.add("", partial(exclude, self._repo, [pattern]))
        if content != current and _is_tracked(path):
            self._plan.notes.append(
                f"git tracks {self._repo.shown(os.path.realpath(path))}, so it shows as modified. "
                "The change is safe to commit: it does nothing in a clone without loopctl."
            )
        self._plan.write(summary, path, content)

    def take_back(self, summary: str, path: str, content: bytes | None) -> None:
        """Plan to leave a file with this content, or to remove it for None, and to undo the rest of `put`."""
        entry = self.entry(path)
        self._plan.sweep(path)
        self._plan.write(summary, path, content)
        if not entry:
            return
        self._plan.add("", partial(_remove_empty_folders, path, entry.get("new_folders", 0)))
        pattern = self._exclude_pattern(path)
        if pattern:
            self._plan.add("", partial(unexclude, self._repo, [pattern]))
        del self._files[self._key(path)]
        self.save()

    def _key(self, path: str) -> str:
        return self._repo.relative(path) if self._in_checkout else path

    def _exclude_pattern(self, path: str) -> str:
        """Return the line for info/exclude that hides a file which we made in a checkout, and "" for any other."""
        if not self._in_checkout or not self.entry(path).get("created"):
            return ""
        path = os.path.realpath(path)
        checkouts = [checkout for checkout in self._repo.checkouts() if is_inside(path, checkout)]
        if not checkouts:
            return ""
        innermost = max(checkouts, key=len)
        return "/" + _SPECIAL_IN_A_PATTERN.sub(r"\\\g<0>", os.path.relpath(path, innermost))


def clone_ledger(plan: InstallPlan) -> Ledger:
    return Ledger(plan, clone_ledger_path(plan.repo), in_checkout=True)


def clone_ledger_path(repo: Repository) -> str:
    return repo.data("hooks.json")


def user_ledger(plan: InstallPlan) -> Ledger:
    """Open the ledger of the settings files in the user's home, which several repositories share."""
    return Ledger(plan, user_ledger_path(), in_checkout=False)


def user_ledger_path() -> str:
    return user_state("hooks.json")


def user_state(name: str) -> str:
    """Return the path of a file in loopctl's folder for the state that belongs to no repository."""
    state_home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.join(state_home, "loopctl", name)


def read_ledger(path: str) -> dict[str, Any]:
    """Return a ledger's keys. Raises DamagedRecordError, with the way out, if uninstalling could not rely on them."""
    try:
        record = read_record(path)
    except DamagedRecordError as error:
        raise DamagedRecordError(path, error.cause, _WAY_OUT) from None
    _check_types(path, record, _LEDGER_TYPES)
    for key, entry in record.get("files", {}).items():
        if not isinstance(entry, dict):
            raise DamagedRecordError(path, f"the entry for {key} has the wrong type", _WAY_OUT)
        _check_types(path, entry, _ENTRY_TYPES)
    return record


def _check_types(path: str, values: dict[str, Any], types: dict[str, type | UnionType]) -> None:
    for key, expected in types.items():
        if key in values and not isinstance(values[key], expected):
            raise DamagedRecordError(path, f"`{key}` has the wrong type", _WAY_OUT)


def _is_tracked(path: str) -> bool:
    if not os.path.exists(path):
        return False
    folder, name = os.path.split(os.path.realpath(path))
    return bool(try_git(folder, "--literal-pathspecs", "ls-files", "--", name))


def _count_missing_folders(path: str) -> int:
    count = 0
    folder = os.path.dirname(path)
    while folder and not os.path.lexists(folder):
        count += 1
        folder = os.path.dirname(folder)
    return count


def _remove_empty_folders(path: str, count: int) -> None:
    """Remove those of the `count` folders above `path` that are empty."""
    folder = path
    for _ in range(count):
        folder = os.path.dirname(folder)
        if os.path.isdir(folder) and not os.path.islink(folder) and not os.listdir(folder):
            os.rmdir(folder)
