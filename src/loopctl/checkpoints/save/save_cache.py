"""What one save remembers for the next, so that the next reads only the files that changed."""

import os

from loopctl.checkpoints.save.attachments import LoopCopy
from loopctl.checkpoints.save.blobs import Blobs
from loopctl.checkpoints.save.mass_deletion import Tally
from loopctl.checkpoints.stored_format import is_list_of_text
from loopctl.checkpoints.worktree_store import SAVE_CACHE_FILE, WorktreeStore
from loopctl.system.versioned_json import read_cache, write_cache


class SaveCache:
    """The cache as the last save left it. Any part of it that is damaged counts as absent."""

    def __init__(self, store: WorktreeStore) -> None:
        self._file = store.file(SAVE_CACHE_FILE)
        self._stored = read_cache(self._file)

    def exists(self) -> bool:
        return os.path.exists(self._file)

    def blobs(self) -> dict[str, object]:
        """Return the last save's `Blobs.remembered`. Each entry is checked when it is used."""
        return self._section("blobs")

    def ration(self) -> dict[str, object]:
        return self._section("ration")

    def nested(self) -> dict[str, object]:
        return self._section("nested")

    def loop(self, key: str) -> LoopCopy | None:
        pair = self._section("loops").get(key)
        if not isinstance(pair, list) or len(pair) != 2:
            return None
        on_disk, entries = pair
        if not _is_entries(on_disk) or not _is_entries(entries):
            return None
        return LoopCopy(on_disk, entries, changed=False)

    def tally(self) -> Tally | None:
        tally = self._stored.get("tally")
        if not isinstance(tally, dict) or not isinstance(tally.get("files"), int):
            return None
        if not is_list_of_text(tally.get("present")) or not is_list_of_text(tally.get("deleted")):
            return None
        return Tally(present=tally["present"], deleted=tally["deleted"], files=tally["files"])

    def update(self, blobs: Blobs, loops: dict[str, LoopCopy], nested: dict[str, object], tally: Tally) -> None:
        new = {
            "blobs": blobs.remembered,
            "ration": blobs.ration.to_stored(),
            "nested": nested,
            "loops": {key: [copy.on_disk, copy.entries] for key, copy in loops.items()},
            "tally": {"present": tally.present, "deleted": tally.deleted, "files": tally.files},
        }
        if new != self._stored:
            write_cache(self._file, new)

    def forget_objects(self) -> None:
        """Drop the parts that name git's objects, which may be gone."""
        if self._stored:
            write_cache(self._file, {**self._stored, "blobs": {}, "loops": {}, "nested": {}})

    def _section(self, name: str) -> dict[str, object]:
        section = self._stored.get(name)
        return section if isinstance(section, dict) else {}


def _is_entries(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(entry, str) for entry in value.values())
