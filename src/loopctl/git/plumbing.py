"""git, pinned to one git dir and to settings under which it runs no hook, needs no identity and fsyncs."""

import os

from loopctl.git.program import GitError, GitProcess, clean_environment

_SETTINGS = (
    *("core.fsync=loose-object,reference", "core.fsyncMethod=batch"),
    *("core.safecrlf=false", "core.splitIndex=false", "core.fsmonitor=false", "core.ignoreStat=false"),
    *("core.hooksPath=/dev/null", "hook.reference-transaction.enabled=false"),
    *("hook.post-index-change.enabled=false", "hook.post-checkout.enabled=false"),
    "submodule.recurse=false",
)
_OPTIONS = tuple(word for setting in _SETTINGS for word in ("-c", setting))
_ENVIRONMENT = {
    **{f"GIT_{role}_{field}": "loopctl" for role in ("AUTHOR", "COMMITTER") for field in ("NAME", "EMAIL")},
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "LANGUAGE": "en",
    "LOOPCTL_RECOVERING": "1",  # For a git that can't turn off hooks given in its config.
}


class Git:
    """Naming the git dir keeps git from falling back on the checkout around a broken worktree."""

    def __init__(self, git_dir: str, work_tree: str = "", hold: int | None = None) -> None:
        self.git_dir = git_dir
        self.work_tree = work_tree
        self._hold = hold
        self.env = {**clean_environment(), **_ENVIRONMENT, "GIT_DIR": git_dir}
        if work_tree:
            self.env["GIT_WORK_TREE"] = work_tree

    def using(self, **env: str) -> "Git":
        other = Git.__new__(Git)
        vars(other).update(vars(self), env={**self.env, **env})
        return other

    def start(self, *args: str, sheltered: bool = False) -> GitProcess:
        return GitProcess(self.work_tree or self.git_dir, (*_OPTIONS, *args), self.env, self._hold, sheltered)

    def run(self, *args: str, input: bytes = b"") -> bytes:
        return self.start(*args).finish(input)

    def text(self, *args: str, input: bytes = b"") -> str:
        return os.fsdecode(self.run(*args, input=input)).strip("\n")

    def fields(self, *args: str, input: bytes = b"") -> list[str]:
        """The output of a command that was given `-z`."""
        return split_fields(self.run(*args, input=input))

    def ask(self, *args: str) -> str | None:
        """For the commands that answer "no" with exit code 1, which gives None. Any other failure raises."""
        process = self.start(*args)
        try:
            return os.fsdecode(process.finish()).strip("\n")
        except GitError:
            if process.exit_code == 1:
                return None
            raise

    def commit_of(self, revision: str) -> str:
        """Empty if there is no such commit, or it can't be read."""
        return self.resolve([f"{revision}^{{commit}}"])[0]

    def resolve(self, names: list[str]) -> list[str]:
        """The id of each object that can be read, and "" for the others."""
        if not names:
            return []
        lines = "".join(name.replace("\n", " ") + "\n" for name in names)
        answers = self.text("cat-file", "--batch-check=%(objectname) %(objectsize)", input=os.fsencode(lines))
        return [line.split()[0] if line[-1].isdigit() else "" for line in answers.split("\n")]

    def is_ancestor(self, commit: str, of: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", commit, of) is not None


def split_fields(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def join_fields(fields: list[str]) -> bytes:
    return os.fsencode("".join(f"{field}\0" for field in fields))


def quote_path(path: str) -> str:
    """For the commands that read paths line by line."""
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
