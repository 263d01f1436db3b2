"""Write blobs, commits and refs with one `git fast-import`, which builds only the trees of folders that changed."""

import os
import time

from loopctl.git.plumbing import WITHOUT_FLUSH, Git, quote_path

# Commits are built on this name, which is reset before the end and so never becomes a ref.
_WORKBENCH = "refs/loopctl/workbench"

# With loose objects, unlike with a pack for each checkpoint, the user's git stays as fast as it was.
_SETTINGS = ("-c", "fastimport.unpackLimit=500", "-c", "core.ignoreCase=false")


class FastImport:
    """A stream for git, which starts at once so that its start-up overlaps ours. Nothing is written before `finish`."""

    def __init__(self, git: Git) -> None:
        self._git_dir = git.git_dir
        self._process = git.start(*_SETTINGS, *WITHOUT_FLUSH, "fast-import", "--quiet", "--force", sheltered=True)
        self._stream = [b"feature done\n"]
        self._commits = 0

    def __enter__(self) -> "FastImport":
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.abandon()
        if self._process.exit_code:
            self._remove_crash_report()

    def blob(self, content: bytes) -> None:
        self._add_lines("blob")
        self._add_data(content)

    def commit(self, message: str, parents: list[str], *layers: dict[str, str], inherit: bool = True) -> str:
        """Add a commit, and return the mark that stands for it.

        Each layer maps paths to entries, and changes the tree in turn. The tree starts as the first parent's, or
        empty without `inherit`.
        """
        self._commits += 1
        mark = f":{self._commits}"
        self._add_lines(
            f"reset {_WORKBENCH}",
            f"commit {_WORKBENCH}",
            f"mark {mark}",
            f"committer loopctl <loopctl> {int(time.time())} +0000",
        )
        self._add_data(message.encode())
        if parents:
            first, *others = parents
            self._add_lines(f"from {first}")
            for parent in others:
                self._add_lines(f"merge {parent}")
        if not inherit:
            self._add_lines("deleteall")
        for layer in layers:
            self._add_layer(layer)
        return mark

    def finish(self, mark: str, refs: dict[str, str]) -> str:
        """Write the objects and then move the refs. Return the id of the commit `mark`."""
        self._add_lines("", f"reset {_WORKBENCH}", "")
        for ref, target in refs.items():
            self._add_lines(f"reset {ref}", f"from {target}", "")
        self._add_lines(f"get-mark {mark}", "done")
        return self._process.finish(b"".join(self._stream)).decode().strip()

    def _remove_crash_report(self) -> None:
        crash_report = os.path.join(self._git_dir, f"fast_import_crash_{self._process.pid}")
        if os.path.exists(crash_report):
            os.unlink(crash_report)

    def _add_layer(self, layer: dict[str, str]) -> None:
        deletions = [f"D {quote_path(path)}" for path, entry in layer.items() if not entry]
        changes = [f"M {entry} {quote_path(path)}" for path, entry in layer.items() if entry]
        # Deletions come first, because a file may take the place of a folder.
        self._add_lines(*deletions, *changes)

    def _add_data(self, data: bytes) -> None:
        self._stream += (b"data %d\n" % len(data), data, b"\n")

    def _add_lines(self, *lines: str) -> None:
        self._stream.append(os.fsencode("".join(f"{line}\n" for line in lines)))
