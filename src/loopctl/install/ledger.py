"""What files were like before hooks went into them, so that uninstalling can put them back."""

import os
import re
from functools import partial
from typing import Any

from loopctl.git.exclude import exclude, unexclude
from loopctl.git.program import try_git
from loopctl.install.plan import Plan, read_bytes
from loopctl.repository import Repository, is_inside
from loopctl.system.versioned_json import read_cache, write_record

Entry = dict[str, Any]


class Ledger:
    """An entry is written before its file changes, and dropped after the file is back."""

    def __init__(self, plan: Plan, path: str, *, in_checkout: bool) -> None:
        self._plan = plan
        self._repo = plan.repo
        self._path = path
        self._in_checkout = in_checkout
        self.record = read_cache(path)
        self._files: dict[str, Entry] = self.record.setdefault("files", {})

    def paths(self, kind: str) -> list[str]:
        stored = (name for name, entry in self._files.items() if entry["kind"] == kind)
        return [os.path.normpath(os.path.join(self._repo.root, name)) for name in stored]

    def entry(self, path: str) -> Entry:
        return self._files.get(self._key(path), {})

    def update(self, path: str, **facts: Any) -> None:
        if self.entry(path) != (updated := {**self.entry(path), **facts}):
            self._files[self._key(path)] = updated
            self.save()

    def save(self) -> None:
        # A copy, because later planning must not reach the disk before its turn.
        record = {**self.record, "files": dict(self._files)}
        self._plan.add("", partial(write_record, self._path, record))

    def put(self, summary: str, path: str, content: bytes, *, kind: str, **facts: Any) -> None:
        """`facts` describe the file as it is now; they are kept only from the first time."""
        current = read_bytes(path)
        self._plan.sweep(path)
        if not self.entry(path) or current is None:
            new_folders = max(self._new_folders(path), self.entry(path).get("new_folders", 0))
            self.update(path, kind=kind, created=current is None, new_folders=new_folders, **facts)
        if self.entry(path)["created"] and (pattern := self._pattern(path)):
            self._plan.add("", partial(exclude, self._repo, [pattern]))
        if content != current and _is_tracked(path):
            self._plan.notes.append(
                f"git tracks {self._repo.shown(os.path.realpath(path))}, so it shows as modified. "
                "The change is safe to commit: it does nothing in a clone without loopctl."
            )
        self._plan.write(summary, path, content)

    def take_back(self, summary: str, path: str, content: bytes | None) -> None:
        entry = self.entry(path)
        self._plan.sweep(path)
        self._plan.write(summary, path, content)
        if not entry:
            return
        self._plan.add("", partial(_remove_empty_folders, path, entry["new_folders"]))
        if entry["created"] and (pattern := self._pattern(path)):
            self._plan.add("", partial(unexclude, self._repo, [pattern]))
        del self._files[self._key(path)]
        self.save()

    def _key(self, path: str) -> str:
        return self._repo.relative(path) if self._in_checkout else path

    def _new_folders(self, path: str) -> int:
        folder = os.path.dirname(path)
        return 0 if os.path.lexists(folder) else 1 + self._new_folders(folder)

    def _pattern(self, path: str) -> str:
        path = os.path.realpath(path)
        tops = [top for top in self._repo.checkouts() if self._in_checkout and is_inside(path, top)]
        return "/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", os.path.relpath(path, max(tops, key=len))) if tops else ""


def clone_ledger(plan: Plan) -> Ledger:
    return Ledger(plan, clone_ledger_path(plan.repo), in_checkout=True)


def clone_ledger_path(repo: Repository) -> str:
    return repo.data("hooks.json")


def user_ledger(plan: Plan) -> Ledger:
    """For the settings files in the user's home, which several repositories share."""
    return Ledger(plan, user_state("hooks.json"), in_checkout=False)


def user_state(name: str) -> str:
    return os.path.join(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "loopctl", name)


def _is_tracked(path: str) -> bool:
    folder, name = os.path.split(os.path.realpath(path))
    return os.path.exists(path) and bool(try_git(folder, "--literal-pathspecs", "ls-files", "--", name))


def _remove_empty_folders(path: str, count: int) -> None:
    for _ in range(count):
        path = os.path.dirname(path)
        if os.path.isdir(path) and not os.path.islink(path) and not os.listdir(path):
            os.rmdir(path)
