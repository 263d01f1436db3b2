"""The newest saved copy of each loop's files. It has a ref of its own, which retention never drops."""

from loopctl.checkpoints.stored_format import LOOP_REFS
from loopctl.git.objects import list_tree, read_blobs
from loopctl.git.plumbing import Git
from loopctl.git.refs import change_refs, ref_exists
from loopctl.git.status import id_of
from loopctl.repository import Repository


def read_loop_files(repo: Repository, key: str) -> dict[str, bytes]:
    """Return the content of each saved file, by "name" or "name/sub/file"."""
    entries = loop_entries(repo, key)
    contents = read_blobs(Git(repo.common_dir), [id_of(entry) for entry in entries.values()])
    return dict(zip(entries, contents, strict=True))


def loop_entries(repo: Repository, key: str) -> dict[str, str]:
    git = Git(repo.common_dir)
    ref = LOOP_REFS + key
    if not ref_exists(repo, git, ref):
        return {}
    return list_tree(git, ref)


def forget_loop_files(repo: Repository, key: str) -> None:
    change_refs(repo, Git(repo.common_dir), {LOOP_REFS + key: ""})
