"""Tell which of the work that left a worktree was committed or stashed, and so was not thrown away."""

from loopctl.checkpoints.losses.line_edits import Edit, read_texts
from loopctl.checkpoints.losses.model import Loss
from loopctl.git.admin_files import is_object_id, read_small
from loopctl.git.objects import committed_versions, diff_trees
from loopctl.git.plumbing import Git
from loopctl.git.refs import stash_commits

_AUTOSTASH_FILES = ("MERGE_AUTOSTASH", "rebase-merge/autostash", "rebase-apply/autostash")


def committed_or_stashed(git: Git, loss: Loss) -> set[str]:
    """Return the paths whose lost version a commit or a stash holds now. `git` is the worktree's.

    A file may have been edited once more after the checkpoint, so a version that holds all its edits counts too.
    """
    work = {path: file for path, file in loss.files.items() if file.held_work}
    if not work:
        return set()
    versions = _versions_since(git, loss.before.base)
    held = {path for path, file in work.items() if (path, file.lost) in versions}

    candidates = [(path, entry) for path, entry in versions if entry and path in work and path not in held]
    texts = read_texts(git, [version for path, entry in candidates for version in (entry, *work[path])])
    for path, entry in candidates:
        file = work[path]
        is_text = all(version in texts for version in (file.committed, file.lost, entry))
        if is_text and Edit(texts[file.committed], texts[file.lost]).is_wholly_in(texts[entry]):
            held.add(path)
    return held


def _versions_since(git: Git, base: str) -> set[tuple[str, str]]:
    autostashes = [read_small(git.git_dir, name) for name in _AUTOSTASH_FILES]
    stashes = [*stash_commits(git), *filter(is_object_id, autostashes)]
    head = ["HEAD"] if git.commit_of("HEAD") else []
    versions = committed_versions(git, "--branches", "--tags", "--remotes", *head, *stashes, f"^{base}")
    # That covers a stash's index and untracked files. The stash itself is a merge, which shows no changes of its own.
    for stash in stashes:
        versions |= {(path, entry) for path, (_, entry) in diff_trees(git, f"{stash}^1", stash).items()}
    return versions
