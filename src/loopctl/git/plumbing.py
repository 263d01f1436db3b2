"""Run git's plumbing on one git dir, with settings under which it runs no hook, needs no identity and fsyncs."""

import os

from loopctl.git.program import GitError, GitProcess, clean_environment

_SETTINGS = (
    # What git writes must survive a power cut. The method `batch` is quicker, but with it git can fail to move objects
    # into place and still exit 0, as when a gc beside it removes their empty folder.
    "core.fsync=loose-object,reference",
    "core.fsyncMethod=fsync",
    # The user's settings must not hide a change, refuse a file or reach into submodules.
    "core.safecrlf=false",
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "submodule.recurse=false",
    # No hook runs, whether it is a file or stands in the config.
    "core.hooksPath=/dev/null",
    "hook.reference-transaction.enabled=false",
    "hook.post-index-change.enabled=false",
    "hook.post-checkout.enabled=false",
)
_OPTIONS = tuple(word for setting in _SETTINGS for word in ("-c", setting))
WITHOUT_FLUSH = ("-c", "core.fsyncMethod=writeout-only")
"""For a command that writes many objects: each is handed to the disk, and one later `sync_folder` flushes them all."""
_ENVIRONMENT = {
    "GIT_AUTHOR_NAME": "loopctl",
    "GIT_AUTHOR_EMAIL": "loopctl",
    "GIT_COMMITTER_NAME": "loopctl",
    "GIT_COMMITTER_EMAIL": "loopctl",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "LANGUAGE": "en",
    "LOOPCTL_RECOVERING": "1",  # This stops our own hook under a git that can't turn off hooks in its config.
}


class Git:
    """git for one named git dir, so that it can't fall back on the checkout around a broken worktree.

    `hold` is the descriptor of a lock that each git process holds too; see `GitProcess`.
    """

    def __init__(self, git_dir: str, work_tree: str = "", hold: int | None = None) -> None:
        self.git_dir = git_dir
        self.work_tree = work_tree
        self._hold = hold
        self.env = {**clean_environment(), **_ENVIRONMENT, "GIT_DIR": git_dir}
        if work_tree:
            self.env["GIT_WORK_TREE"] = work_tree

    def using(self, **env: str) -> "Git":
        """Return a copy with these variables added to its environment."""
        other = Git.__new__(Git)  # __init__ would read the whole environment again.
        other.git_dir = self.git_dir
        other.work_tree = self.work_tree
        other._hold = self._hold
        other.env = {**self.env, **env}
        return other

    def elsewhere(self, work_tree: str) -> "Git":
        """Return a copy that works on the files in another folder."""
        other = self.using(GIT_WORK_TREE=work_tree)
        other.work_tree = work_tree
        return other

    def start(self, *args: str, sheltered: bool = False) -> GitProcess:
        return GitProcess(self.work_tree or self.git_dir, (*_OPTIONS, *args), self.env, self._hold, sheltered)

    def command_line(self, *args: str) -> list[str]:
        """Return what `start` would run, for a caller that must watch the process itself."""
        return ["git", "-C", self.work_tree or self.git_dir, *_OPTIONS, *args]

    def run(self, *args: str, input: bytes = b"") -> bytes:
        return self.start(*args).finish(input)

    def text(self, *args: str, input: bytes = b"") -> str:
        return os.fsdecode(self.run(*args, input=input)).strip("\n")

    def fields(self, *args: str, input: bytes = b"") -> list[str]:
        """Run a command that was given `-z`, and split its output."""
        return split_fields(self.run(*args, input=input))

    def ask(self, *args: str) -> str | None:
        """Run a command that answers "no" with exit code 1, which gives None. Any other failure raises."""
        process = self.start(*args)
        try:
            return os.fsdecode(process.finish()).strip("\n")
        except GitError:
            if process.exit_code == 1:
                return None
            raise

    def commit_of(self, revision: str) -> str:
        """Return the commit's id, or "" if there is no such commit or it can't be read."""
        [commit] = self.resolve([f"{revision}^{{commit}}"])
        return commit

    def resolve(self, names: list[str]) -> list[str]:
        """Return the id of each object that can be read, and "" for the others."""
        if not names:
            return []
        lines = "".join(name.replace("\n", " ") + "\n" for name in names)
        answers = self.text("cat-file", "--batch-check=%(objectname) %(objectsize)", input=os.fsencode(lines))
        return [_id_if_found(answer) for answer in answers.split("\n")]

    def is_ancestor(self, commit: str, of: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", commit, of) is not None


def _id_if_found(answer: str) -> str:
    # In place of the size, git says "missing" or "ambiguous" of an object that it can't find.
    object_id, _, size = answer.rpartition(" ")
    return object_id if size.isdigit() else ""


def split_fields(output: bytes) -> list[str]:
    """Split git's output into the fields that each end with a NUL."""
    return os.fsdecode(output).split("\0")[:-1]


def join_fields(fields: list[str]) -> bytes:
    return os.fsencode("".join(f"{field}\0" for field in fields))


def as_lines(words: list[str]) -> bytes:
    return os.fsencode("".join(f"{word}\n" for word in words))


def quote_path(path: str) -> str:
    """Quote a path for the commands that read paths line by line."""
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
