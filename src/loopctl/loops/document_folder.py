"""A loop's folder of documents. Writes wait in memory until `flush`, so that a plan can be made without any."""

import os

from loopctl.errors import BadFileError
from loopctl.loops.default_places import list_folder
from loopctl.repository import is_inside
from loopctl.system.atomic_files import write_atomic
from loopctl.system.text_files import MAX_BYTES, TextFile


class Documents:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.unwritten: dict[str, bytes] = {}

    def read(self, name: str) -> str:
        """Return a document's text, which is empty for a missing or blank one."""
        data = self.read_bytes(name)
        try:
            return TextFile(name, data).text.strip()
        except BadFileError:
            return data.decode("utf-8", "replace").strip()

    def read_bytes(self, name: str) -> bytes:
        if name in self.unwritten:
            return self.unwritten[name]
        path = self._path(name)
        if not os.path.isfile(path):
            return b""
        with open(path, "rb") as file:
            return file.read(MAX_BYTES)

    def names_in(self, subfolder: str) -> list[str]:
        unwritten = {os.path.basename(name) for name in self.unwritten if os.path.dirname(name) == subfolder}
        return sorted(unwritten.union(list_folder(self._path(subfolder))))

    def write(self, name: str, data: bytes) -> None:
        if data != self.read_bytes(name):
            self.unwritten[name] = data

    def write_keeping_old(self, name: str, data: bytes) -> None:
        """Write a document, and move what stood there to `NAME.1`, `NAME.2` and so on."""
        old = self.read_bytes(name)
        if old.strip() and old != data:
            self.write(self._name_to_keep(name, old), old)
        self.write(name, data)

    def flush(self) -> None:
        for name, data in self.unwritten.items():
            write_atomic(self._path(name), data)
        self.unwritten.clear()

    def _name_to_keep(self, name: str, old: bytes) -> str:
        """Return the first numbered name that is free, or that holds this content already."""
        number = 1
        while self.read_bytes(f"{name}.{number}") not in (b"", old):
            number += 1
        return f"{name}.{number}"

    def _path(self, name: str) -> str:
        # A clone can bring links along, and what is read here goes into a prompt. So only the folders above
        # the loop's own may be links to elsewhere.
        parent, folder_name = os.path.split(self.folder)
        boundary = os.path.join(os.path.realpath(parent), folder_name)
        path = os.path.join(self.folder, name)
        if not is_inside(os.path.realpath(path), boundary):
            raise BadFileError(path, "leads outside the loop's folder", hint="Replace the link with a copy.")
        return path
