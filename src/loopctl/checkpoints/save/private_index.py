"""Run `git status` on a copy of the user's index, which loopctl is free to refresh and to give an untracked cache."""

import os
import time

from loopctl.checkpoints.stored_format import is_list_of_text
from loopctl.checkpoints.worktree_store import INDEX_FACTS_FILE, INDEX_FILE
from loopctl.git import status
from loopctl.git.plumbing import Git, join_fields
from loopctl.git.program import GitProcess
from loopctl.system.versioned_json import read_cache, write_cache

_REFRESH_SECONDS = 600
_FILE_CLOCK_LAG_SECONDS = 0.05
_SECOND_NS = 10**9
_FINE_CLOCK_TICK_NS = 30_000_000
_COARSE_CLOCK_TICK_NS = 2 * _SECOND_NS

# No file has this signature, so a copy that is marked with it is made again.
_UNSETTLED = "unsettled"

# This finds the tag, mode and path of the entries in `ls-files --stage -v -z`, but for unmarked files and links.
_UNUSUAL_ENTRY = rb"\0(?!H 1[02])(.) (\d+) [^\t]+\t([^\0]+)"


class IndexFacts:
    """What was found in the user's index when it was copied."""

    def __init__(self, signature: str) -> None:
        self.signature = signature
        """The signature of the user's index, which is empty if there was none."""
        self.untracked_cache = True
        """Whether git's cache of untracked files can be trusted in this worktree."""
        self.assume_unchanged: list[str] = []
        self.skip_worktree: list[str] = []
        """The files with that mark that are on disk all the same."""
        self.submodules: list[str] = []
        self.files = 0

    @property
    def original_exists(self) -> bool:
        return bool(self.signature)


class PendingStatus:
    """A status that git may still be reading. Leaving the `with` block ends a git that nobody has waited for."""

    def __init__(self, source: GitProcess | status.Status) -> None:
        self._source = source

    def __enter__(self) -> "PendingStatus":
        return self

    def __exit__(self, *exception: object) -> None:
        if isinstance(self._source, GitProcess):
            self._source.abandon()

    def result(self) -> status.Status:
        if isinstance(self._source, GitProcess):
            return status.Status(self._source)
        return self._source


class PrivateIndex:
    def __init__(self, git: Git, folder: str) -> None:
        self.users_git = git
        """git with the user's own index."""
        self.file = os.path.join(folder, INDEX_FILE)
        self.git = git.using(GIT_INDEX_FILE=self.file)
        self._original = os.path.join(git.git_dir, "index")
        self._draft = f"{self.file}.new"
        self._facts_file = os.path.join(folder, INDEX_FACTS_FILE)
        self.facts = _read_facts(self._facts_file) or IndexFacts(_UNSETTLED)

    def start_status(self, *, enter_submodules: bool = True) -> PendingStatus:
        """Bring the copy up to date if it needs that, and have git begin to read the worktree's status."""
        original = _state_of(self._original)
        copy = _state_of(self.file)
        found = None
        if copy is None or _signature(original) != self.facts.signature or _is_from_the_future(copy):
            found = self._copy_original()
        elif _needs_refresh(copy, original):
            found = self._refresh_copy()
        if found is None or self.facts.submodules:
            ignored = "none" if enter_submodules else "dirty"
            return PendingStatus(self._start_git_status(self.git, ignore_submodules=ignored))
        return PendingStatus(found)

    def start_status_by_content(self, *, enter_submodules: bool = True) -> PendingStatus:
        """Begin a status for which git reads every file, and trusts no size or time."""
        self._copy_original()
        if os.path.exists(self.file):
            # git reads each file that is newer than the index.
            os.utime(self.file, (1, 1))
        ignored = "none" if enter_submodules else "dirty"
        return PendingStatus(self._start_git_status(self.git, ignore_submodules=ignored))

    def _copy_original(self) -> status.Status | None:
        """Make the copy anew. Return the status read on the way, unless marks may have hidden edits from it."""
        _remove(self._draft, f"{self._draft}.lock", self.file)
        self.facts = IndexFacts(copy_index(self._original, self._draft))
        git = self.git.using(GIT_INDEX_FILE=self._draft)
        scan = _Scan(self._draft)
        with self._start_refreshing(git) as running:
            _survey(git, self.facts)
            found = self._finish_refreshing(running)
        _clear_marks(git, self.facts)
        self._adopt_draft(scan, facts_changed=True)
        if self.facts.assume_unchanged or self.facts.skip_worktree:
            return None
        return found

    def _refresh_copy(self) -> status.Status:
        _remove(self._draft, f"{self._draft}.lock")
        os.rename(self.file, self._draft)
        scan = _Scan(self._draft)
        with self._start_refreshing(self.git.using(GIT_INDEX_FILE=self._draft)) as running:
            found = self._finish_refreshing(running)
        self._adopt_draft(scan, facts_changed=bool(found.unreadable))
        return found

    def _start_refreshing(self, git: Git) -> GitProcess:
        # Optional locks let `status` rewrite the index. It would rewrite submodules' too, so it must not enter them.
        return self._start_git_status(git.using(GIT_OPTIONAL_LOCKS="1"), ignore_submodules="dirty")

    def _finish_refreshing(self, running: GitProcess) -> status.Status:
        found = status.Status(running)
        if found.unreadable:
            self.facts.untracked_cache = False  # It would remember such a folder as empty.
        return found

    def _adopt_draft(self, scan: "_Scan", *, facts_changed: bool) -> None:
        """Give the draft the copy's name. This comes last, so that a kill leaves no copy that is trusted too far."""
        draft = _state_of(self._draft)
        if draft is None:
            return
        if stat_signature(draft) != scan.signature_before:
            # git trusts what is older than the index, so it must not look newer than the scan that filled it.
            os.utime(self._draft, (scan.began, scan.began))
        if facts_changed:
            _write_facts(self._facts_file, self.facts)
        os.rename(self._draft, self.file)

    def _start_git_status(self, git: Git, *, ignore_submodules: str) -> GitProcess:
        return git.start(
            *("-c", f"core.untrackedCache={self.facts.untracked_cache}"),
            *("-c", "status.showUntrackedFiles=all"),
            *("-c", "index.skipHash=true"),
            *status.ARGUMENTS,
            f"--ignore-submodules={ignore_submodules}",
        )


class _Scan:
    """The moment just before git scans the worktree to refresh an index."""

    def __init__(self, index_file: str) -> None:
        self.signature_before = _signature(_state_of(index_file))
        self.began = time.time() - _FILE_CLOCK_LAG_SECONDS


def copy_index(source: str, target: str) -> str:
    """Copy an index, and return the source's signature, or "" if there is no source.

    The copy keeps the mtime, or git would miss an edit that was made in the same second.
    """
    _remove(target, f"{target}.lock")
    try:
        original = open(source, "rb")  # noqa: SIM115
    except FileNotFoundError:
        return ""
    with original, open(target, "wb") as copy:
        now = time.time_ns()
        state = os.fstat(original.fileno())
        while chunk := original.read(1 << 20):
            copy.write(chunk)
    os.utime(target, ns=(state.st_mtime_ns, state.st_mtime_ns))
    return stat_signature(state) if is_settled(state, now) else _UNSETTLED


def stat_signature(state: os.stat_result) -> str:
    return f"{state.st_mtime_ns} {state.st_ctime_ns} {state.st_size} {state.st_ino} {state.st_mode}"


def is_settled(state: os.stat_result, now_ns: int) -> bool:
    """Tell whether any later write would change the signature. File clocks tick every few ms, or on old systems 2 s."""
    changed = max(state.st_mtime_ns, state.st_ctime_ns)
    has_fractions_of_seconds = changed % _SECOND_NS != 0
    tick = _FINE_CLOCK_TICK_NS if has_fractions_of_seconds else _COARSE_CLOCK_TICK_NS
    return now_ns - changed > tick


def _needs_refresh(copy: os.stat_result, original: os.stat_result | None) -> bool:
    if original and int(copy.st_mtime) <= int(original.st_mtime):
        return True  # Until it is rewritten in a later second, git distrusts the copy and reads every file.
    return time.time() - copy.st_mtime >= _REFRESH_SECONDS


def _is_from_the_future(copy: os.stat_result) -> bool:
    """After the clock was set back, git would trust such an index over files that changed a moment ago."""
    return copy.st_mtime > time.time()


def _survey(git: Git, facts: IndexFacts) -> None:
    """Fill in the facts from a fresh copy of the index."""
    import re

    listing = b"\0" + git.run("ls-files", "--stage", "-v", "-z")
    facts.files = listing.count(b"\0") - 1
    # A sparse checkout lacks whole folders, and one look at each spares a look at each of their files.
    folder_exists: dict[str, bool] = {}

    def is_on_disk(name: str) -> bool:
        path = os.path.join(git.work_tree, name)
        folder = os.path.dirname(path)
        if folder not in folder_exists:
            folder_exists[folder] = os.path.isdir(folder)
        return folder_exists[folder] and os.path.lexists(path)

    # The tag is h for assume-unchanged, S for skip-worktree, and s for both.
    for tag, mode, raw_name in re.findall(_UNUSUAL_ENTRY, listing):
        name = os.fsdecode(raw_name)
        if mode.decode() == status.GITLINK:
            facts.submodules.append(name)
        elif tag == b"h":
            facts.assume_unchanged.append(name)
        elif tag in (b"S", b"s") and is_on_disk(name):
            facts.skip_worktree.append(name)
            if tag == b"s":
                facts.assume_unchanged.append(name)
    facts.untracked_cache = git.ask("config", "--type=bool-or-str", "core.untrackedCache") != "false"


def _clear_marks(git: Git, facts: IndexFacts) -> None:
    """Take off the marks that hide edits from `status`, since an edit is work all the same."""
    if facts.assume_unchanged:
        git.run("update-index", "--no-assume-unchanged", "-z", "--stdin", input=join_fields(facts.assume_unchanged))
    if facts.skip_worktree:
        git.run("update-index", "--no-skip-worktree", "-z", "--stdin", input=join_fields(facts.skip_worktree))


def _read_facts(file: str) -> IndexFacts | None:
    """Return None if the cache is absent or damaged."""
    cache = read_cache(file)
    is_sound = (
        isinstance(cache.get("signature"), str)
        and isinstance(cache.get("untracked_cache"), bool)
        and is_list_of_text(cache.get("assume_unchanged"))
        and is_list_of_text(cache.get("skip_worktree"))
        and is_list_of_text(cache.get("submodules"))
        and isinstance(cache.get("files"), int)
    )
    if not is_sound:
        return None
    facts = IndexFacts(cache["signature"])
    facts.untracked_cache = cache["untracked_cache"]
    facts.assume_unchanged = cache["assume_unchanged"]
    facts.skip_worktree = cache["skip_worktree"]
    facts.submodules = cache["submodules"]
    facts.files = cache["files"]
    return facts


def _write_facts(file: str, facts: IndexFacts) -> None:
    cache = {
        "signature": facts.signature,
        "untracked_cache": facts.untracked_cache,
        "assume_unchanged": facts.assume_unchanged,
        "skip_worktree": facts.skip_worktree,
        "submodules": facts.submodules,
        "files": facts.files,
    }
    write_cache(file, cache)


def _state_of(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def _signature(state: os.stat_result | None) -> str:
    return stat_signature(state) if state else ""


def _remove(*paths: str) -> None:
    for path in paths:
        if os.path.lexists(path):
            os.unlink(path)
