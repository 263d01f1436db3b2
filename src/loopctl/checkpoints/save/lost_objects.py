"""Let a save go on although objects that it would build on are missing from the repository."""

from loopctl.git.plumbing import Git
from loopctl.git.program import GitError
from loopctl.git.status import GITLINK, Status, id_of, mode_of


def name_unwritable_entries(git: Git, status: Status) -> None:
    """Have each staged file whose content git has lost read from the disk, since it would fail the whole commit."""
    staged = {path: entry for path, entry in status.staged.items() if entry and not entry.startswith(GITLINK)}
    found = git.resolve([id_of(entry) for entry in staged.values()])
    for (path, entry), blob in zip(staged.items(), found, strict=True):
        if not blob:
            del status.staged[path]
            status.modified.setdefault(path, mode_of(entry))
            status.unwritable.append(path)


def is_complete(git: Git, checkpoint: str) -> bool:
    """Tell whether the repository has every object that a checkpoint adds to its commit."""
    try:
        git.using(GIT_NO_LAZY_FETCH="1").run("rev-list", "--objects", "--quiet", checkpoint, f"^{checkpoint}^1")
    except GitError:
        return False
    return True
