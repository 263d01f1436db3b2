"""Write blobs, commits and refs with one process. It rebuilds only the trees of folders that changed."""

import os
import time

from loopctl.git.plumbing import Git, quote_path
from loopctl.git.program import GitError

# Commits are built on this name, which is reset before the end and so never becomes a ref.
_WORKBENCH = "refs/loopctl/workbench"


class FastImport:
    """Starts git at once, so that its start-up overlaps ours. Nothing is written before `finish`."""

    def __init__(self, git: Git) -> None:
        self._git_dir = git.git_dir
        # With loose objects, unlike with a pack for each checkpoint, the user's git stays as fast as it was.
        settings = ("-c", "fastimport.unpackLimit=500", "-c", "core.ignoreCase=false")
        self._process = git.start(*settings, "fast-import", "--quiet", "--force", sheltered=True)
        self._stream = [b"feature done\n"]
        self._marks = 0

    def __enter__(self) -> "FastImport":
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.abandon()

    def blob(self, content: bytes) -> None:
        self._stream += (b"blob\ndata %d\n" % len(content), content, b"\n")

    def commit(self, message: str, parents: list[str], *layers: dict[str, str], inherit: bool = True) -> str:
        """Each layer changes the first parent's tree in turn. Returns a mark that stands for the commit."""
        self._marks += 1
        text = message.encode()
        self._add(f"reset {_WORKBENCH}", f"commit {_WORKBENCH}", f"mark :{self._marks}")
        self._add(f"committer loopctl <loopctl> {int(time.time())} +0000", f"data {len(text)}")
        self._stream += (text, b"\n")
        self._add(*(f"{'merge' if place else 'from'} {parent}" for place, parent in enumerate(parents)))
        if not inherit:
            self._add("deleteall")
        for layer in layers:
            # Deletions come first, because a file may take the place of a folder.
            self._add(*(f"D {quote_path(path)}" for path, entry in layer.items() if not entry))
            self._add(*(f"M {entry} {quote_path(path)}" for path, entry in layer.items() if entry))
        return f":{self._marks}"

    def finish(self, mark: str, refs: dict[str, str]) -> str:
        """Objects reach the disk before refs do. Returns the id of the commit `mark`."""
        self._add("", f"reset {_WORKBENCH}", "")
        for ref, target in refs.items():
            self._add(f"reset {ref}", f"from {target}", "")
        self._add(f"get-mark {mark}", "done")
        try:
            return self._process.finish(b"".join(self._stream)).decode().strip()
        except GitError:
            if os.path.exists(report := os.path.join(self._git_dir, f"fast_import_crash_{self._process.pid}")):
                os.unlink(report)
            raise

    def _add(self, *lines: str) -> None:
        self._stream.append(os.fsencode("".join(f"{line}\n" for line in lines)))
