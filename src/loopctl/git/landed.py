"""Tell whether a branch's work is in another branch, by a merge, a squash or a rebase.

Branches are deleted on this word, so every doubt counts as "no". Patch IDs can't serve: they ignore white space, and
change with the lines around an edit.
"""

from collections import Counter
from itertools import islice

from loopctl.git.branch_work import BranchWork, FileChange
from loopctl.git.objects import read_blobs
from loopctl.git.plumbing import Git
from loopctl.git.program import GitError
from loopctl.git.status import id_of, is_regular
from loopctl.repository import Repository

_MOST_PATHS_AS_ARGUMENTS = 500
_FILES_TO_SIFT_BY = 8
_MOST_COMMITS_EXAMINED = 300
"""Examining one costs a few processes. Few get that far, since they are sifted first."""


def landed_at(repo: Repository, tip: str, base_tip: str) -> str:
    """Return a commit in the history of `base_tip` that holds all the work of `tip`, or nothing if none does.

    That is `tip` itself after a true merge. After a squash or a rebase, it is the first at which all was in.
    """
    if not tip or not base_tip:
        return ""
    try:
        return _landed_at(Git(repo.common_dir).using(GIT_LITERAL_PATHSPECS="1"), tip, base_tip)
    except GitError:
        return ""


def _landed_at(git: Git, tip: str, base_tip: str) -> str:
    if git.is_ancestor(tip, base_tip):
        return tip
    fork = git.ask("merge-base", tip, base_tip)
    if not fork:
        return ""
    work = BranchWork(git, fork, tip)
    if not work.changes:
        return fork if _only_joins_landed_work(git, tip, fork) else ""

    commits = _commits_touching(git, work.paths, fork, base_tip)
    edits = (change for change in work.changes if _can_sift_by(change))
    for change in islice(edits, _FILES_TO_SIFT_BY):
        commits = _sift(git, commits, change)
    for commit in commits[:_MOST_COMMITS_EXAMINED]:
        if work.is_all_in(commit):
            return commit
    return ""


def _only_joins_landed_work(git: Git, tip: str, fork: str) -> bool:
    """Tell a branch that took in the base after its squash from one whose commits cancel out and are nowhere else."""
    parents = git.text("rev-parse", f"{tip}^@").split()
    return len(parents) > 1 and all(_landed_at(git, parent, fork) for parent in parents)


def _commits_touching(git: Git, paths: list[str], fork: str, base_tip: str) -> list[str]:
    """List the base's commits since the fork that may have changed one of the paths, the oldest first."""
    limit = paths if len(paths) <= _MOST_PATHS_AS_ARGUMENTS else []
    order = ("--ancestry-path", "--full-history", "--topo-order", "--reverse")
    return git.text("rev-list", *order, f"{fork}..{base_tip}", "--", *limit).split()


def _can_sift_by(change: FileChange) -> bool:
    # git reads the names to look up line by line.
    return is_regular(change.after) and id_of(change.before) != id_of(change.after) and change.path.isprintable()


def _sift(git: Git, commits: list[str], change: FileChange) -> list[str]:
    """Drop the commits whose version of one file plainly lacks the change, without a process for each."""
    versions = git.resolve([f"{commit}:{change.path}" for commit in commits])
    before = id_of(change.before) if is_regular(change.before) else ""
    after = id_of(change.after)
    others = list(set(versions) - {"", before, after})
    likely = {after}
    if others:
        likely |= _versions_with_edited_lines(git, others, before, after)
    return [commit for commit, version in zip(commits, versions, strict=True) if version in likely]


def _versions_with_edited_lines(git: Git, versions: list[str], before: str, after: str) -> set[str]:
    """Return those that have every line which the edit adds or, if it adds none, fewer of one that it removes."""
    [new_text] = read_blobs(git, [after])
    [old_text] = read_blobs(git, [before]) if before else [b""]
    old_lines, new_lines = Counter(old_text.splitlines()), Counter(new_text.splitlines())
    added, removed = new_lines - old_lines, old_lines - new_lines

    def shows_edit(text: bytes) -> bool:
        if added:
            return all(line in text for line in added)
        lines = Counter(text.splitlines())
        return not removed or any(lines[line] < old_lines[line] for line in removed)

    texts = read_blobs(git, versions)
    return {version for version, text in zip(versions, texts, strict=True) if shows_edit(text)}


def newest_landed(repo: Repository, tip: str, base_tip: str, began_at: str) -> str:
    """Return the branch's newest commit whose work was squashed or rebased into the base, or nothing if none was.

    Of a long branch only the latest commits are tried, and `began_at`.
    """
    git = Git(repo.common_dir)
    touched_by_base = _paths_touched(git, f"{tip}..{base_tip}")
    if touched_by_base.isdisjoint(_paths_touched(git, f"{base_tip}..{tip}")):
        return ""
    commits = git.text("rev-list", "--first-parent", f"{base_tip}..{tip}").split()
    candidates = commits[:_MOST_COMMITS_EXAMINED]
    if began_at in commits[_MOST_COMMITS_EXAMINED:]:
        candidates.append(began_at)
    return next((commit for commit in candidates if landed_at(repo, commit, base_tip)), "")


def _paths_touched(git: Git, revisions: str) -> set[str]:
    listing = git.fields(
        "log", "--format=", "--name-only", "--no-renames", "--no-show-signature", "-z", revisions, "--"
    )
    return {path.lstrip("\n") for path in listing}
