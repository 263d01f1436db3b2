"""`git status` on a copy of the user's index, which we may refresh and give an untracked cache."""

import os
import time

from loopctl.git import status
from loopctl.git.plumbing import Git, join_fields
from loopctl.system.versioned_json import read_cache, write_cache

_REFRESH_SECONDS = 600


class PrivateIndex:
    def __init__(self, git: Git, folder: str) -> None:
        self.file = os.path.join(folder, "index")
        self.git = git.using(GIT_INDEX_FILE=self.file)
        self._original = os.path.join(git.git_dir, "index")
        self._facts_file = os.path.join(folder, "index.json")
        self.facts = read_cache(self._facts_file)
        """What `_survey` found when the copy was made."""

    def read_status(self) -> status.Status:
        signature, written = _signature(self._original)
        copied = _signature(self.file)[1]
        found = None
        if signature != self.facts.get("signature") or not copied:
            found = self._refresh(from_original=True)
        elif int(copied) <= int(written) or not 0 <= time.time() - copied < _REFRESH_SECONDS:
            # Until it is rewritten in a later second, git distrusts the copy and reads every file.
            found = self._refresh(from_original=False)
        if found is None or self.facts["submodules"]:
            found = status.Status(self.git.start(*self._status_arguments(), "--ignore-submodules=none"))
        return found

    def _refresh(self, *, from_original: bool) -> status.Status | None:
        """Works under another name, so that a kill never leaves a copy that is trusted too far."""
        draft = f"{self.file}.new"
        _remove(draft, f"{draft}.lock")
        git = self.git.using(GIT_INDEX_FILE=draft)
        if from_original:
            _remove(self.file)
            self.facts = {"signature": copy_index(self._original, draft), "untracked_cache": True}
        else:
            os.rename(self.file, draft)
        before, began = _signature(draft)[0], time.time() - 0.05
        # Submodules are not entered here: with optional locks on, git would rewrite their indexes.
        with git.using(GIT_OPTIONAL_LOCKS="1").start(*self._status_arguments(), "--ignore-submodules=dirty") as running:
            if from_original:
                self._survey(git)
            found = status.Status(running)
        if found.unreadable:
            self.facts["untracked_cache"] = False  # It would remember such a folder as empty.
        had_hidden_edits = from_original and self._unhide_edits(git)
        if os.path.exists(draft):
            if _signature(draft)[0] != before:
                # git trusts what is older than the index, so it must not look newer than the scan that filled it.
                os.utime(draft, (began, began))
            if from_original or found.unreadable:
                write_cache(self._facts_file, self.facts)
            os.rename(draft, self.file)
        return None if had_hidden_edits else found

    def _status_arguments(self) -> tuple[str, ...]:
        cache = f"core.untrackedCache={self.facts['untracked_cache']}"
        return ("-c", cache, "-c", "status.showUntrackedFiles=all", "-c", "index.skipHash=true", *status.ARGUMENTS)

    def _survey(self, git: Git) -> None:
        import re

        listing = b"\0" + git.run("ls-files", "--stage", "-v", "-z")
        found: dict[str, list[str]] = {"assume_unchanged": [], "skip_worktree": [], "submodules": []}
        folders: dict[str, bool] = {}
        for tag, mode, name in re.findall(rb"\0(?!H 1[02])(.) (\d+) [^\t]+\t([^\0]+)", listing):
            path = os.path.join(git.work_tree, name := os.fsdecode(name))
            if mode.decode() == status.GITLINK:
                found["submodules"].append(name)
                continue
            if tag == b"h":
                found["assume_unchanged"].append(name)
            if (folder := os.path.dirname(path)) not in folders:
                folders[folder] = os.path.isdir(folder)
            if tag in b"Ss" and folders[folder] and os.path.lexists(path):
                found["skip_worktree"].append(name)
                found["assume_unchanged"] += [name] * (tag == b"s")
        trusted = git.ask("config", "--type=bool-or-str", "core.untrackedCache") != "false"
        self.facts.update(found, files=listing.count(b"\0") - 1, untracked_cache=trusted)

    def _unhide_edits(self, git: Git) -> bool:
        """These flags hide edits from `status`, and an edit is work all the same."""
        flagged = [flag for flag in ("assume_unchanged", "skip_worktree") if self.facts[flag]]
        for flag in flagged:
            git.run(
                "update-index", f"--no-{flag.replace('_', '-')}", "-z", "--stdin", input=join_fields(self.facts[flag])
            )
        return bool(flagged)


def copy_index(source: str, target: str) -> str:
    """Keeps the mtime, or git would miss an edit made in the same second. Returns a signature of the source."""
    _remove(target, f"{target}.lock")
    try:
        original = open(source, "rb")  # noqa: SIM115
    except FileNotFoundError:
        return ""
    with original, open(target, "wb") as copy:
        now, state = time.time_ns(), os.fstat(original.fileno())
        while chunk := original.read(1 << 20):
            copy.write(chunk)
    os.utime(target, ns=(state.st_mtime_ns, state.st_mtime_ns))
    return stat_signature(state) if is_settled(state, now) else "unsettled"


def stat_signature(state: os.stat_result) -> str:
    return f"{state.st_mtime_ns} {state.st_ctime_ns} {state.st_size} {state.st_ino} {state.st_mode}"


def is_settled(state: os.stat_result, now_ns: int) -> bool:
    """Whether any later write would change the signature. File clocks tick every few ms, or on old systems 2 s."""
    changed = max(state.st_mtime_ns, state.st_ctime_ns)
    return now_ns - changed > (30_000_000 if changed % 10**9 else 2 * 10**9)


def _signature(path: str) -> tuple[str, float]:
    try:
        state = os.stat(path)
    except FileNotFoundError:
        return "", 0.0
    return stat_signature(state), state.st_mtime


def _remove(*paths: str) -> None:
    for path in paths:
        if os.path.lexists(path):
            os.unlink(path)
