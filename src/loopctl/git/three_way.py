"""Tell whether one version of a file holds a change already. An entry is as in `git/status.py`."""

import os
import tempfile

from loopctl.git.objects import read_blobs
from loopctl.git.plumbing import Git
from loopctl.git.status import id_of, is_regular, mode_of


def holds_change(git: Git, version: str, before: str, after: str) -> bool:
    """Whether merging the change from `before` to `after` into `version` would be clean and would alter nothing."""
    if after in (version, before):
        return True
    if not all(is_regular(entry) for entry in (version, before, after)):
        return False
    if mode_of(after) not in (mode_of(version), mode_of(before)):
        return False
    if id_of(after) in (id_of(version), id_of(before)):
        return True
    if id_of(version) == id_of(before):
        return False
    texts = list(read_blobs(git, [id_of(version), id_of(before), id_of(after)]))
    return _merged_text(git, texts) == texts[0]


def _merged_text(git: Git, texts: list[bytes]) -> bytes | None:
    """Return None for a conflict or a binary file. No merge driver has a say, since one may simply keep our side."""
    with tempfile.TemporaryDirectory(prefix="loopctl-") as folder:
        paths = [os.path.join(folder, name) for name in ("ours", "base", "theirs")]
        for path, text in zip(paths, texts, strict=True):
            with open(path, "wb") as file:
                file.write(text)
        merge = git.start("merge-file", "--stdout", "--quiet", *paths)
        merged = merge.finish(check=False)
    return merged if merge.exit_code == 0 else None
