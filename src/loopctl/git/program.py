"""Run the git program. Hooks come through here, so it uses posix_spawn: importing subprocess costs more than git."""

import os
import select
import time

from loopctl.errors import LoopctlError

TIMEOUT_SECONDS = 1800.0

# These numbers are the same everywhere, and `signal` would import enum.
_SIGKILL = 9
_SIGPIPE = 13
_SIGTERM = 15
_SIGXFSZ = 25
_IGNORED_BY_PYTHON = (_SIGPIPE, _SIGXFSZ)

_GRACE_SECONDS = 2.0
_POLL_MILLISECONDS = 200
_READ_BYTES = 64 * 1024
_STDERR_SHOWN = 2000
_FULL_BELOW_BYTES = 256 * 1024

_TAKE_THE_USERS_LOCKS = ("config", "branch")
_SIGNS_OF_A_FULL_DISK = ("No space left", "quota exceeded", "Out of diskspace")
_SIGNS_OF_DAMAGE = ("not a git repository", "index file smaller", "index file corrupt")

# A git hook inherits these, and they would beat `-C` or change what a path means.
_INHERITED = {
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GLOB_PATHSPECS",
    "GIT_GRAFT_FILE",
    "GIT_ICASE_PATHSPECS",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REFLOG_ACTION",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
}


class GitError(LoopctlError):
    kind = "git"

    def __init__(self, command: str, stderr: str, *, disk_full: bool = False) -> None:
        stderr = stderr.replace("\n\t", "\n  ")  # git indents its lists with tabs, which would be shown escaped.
        self.stderr = stderr
        self.disk_full = disk_full or any(sign in stderr for sign in _SIGNS_OF_A_FULL_DISK)
        if any(sign in stderr for sign in _SIGNS_OF_DAMAGE):
            hint = "If git's own files are damaged, run `loopctl recover`."
        elif self.disk_full:
            hint = "Free some disk space, then run the command again."
        else:
            hint = "Mend that, then run the command again."
        super().__init__(f"`git {command}` failed: {stderr}", hint)

    @property
    def last_line(self) -> str:
        return self.stderr.rpartition("\n")[2]


class GitTimeoutError(GitError):
    pass


def clean_environment() -> dict[str, str]:
    """Return our environment without the variables that would point git somewhere else."""
    return {name: value for name, value in os.environ.items() if name not in _INHERITED}


def run_git(cwd: str, *args: str, input: bytes = b"", env: dict[str, str] | None = None) -> bytes:
    """Run git as the user would in that folder, and return its output. `env` adds to the clean environment."""
    environment = clean_environment()
    environment["GIT_OPTIONAL_LOCKS"] = "0"
    if env:
        environment.update(env)
    return GitProcess(cwd, args, environment, sheltered=args[0] in _TAKE_THE_USERS_LOCKS).finish(input)


def try_git(cwd: str, *args: str) -> str | None:
    """Return git's output as stripped text, or None if it fails."""
    try:
        return os.fsdecode(run_git(cwd, *args)).strip()
    except GitError:
        return None


class GitProcess:
    """A git that starts at once and is collected by `finish`, so that independent commands overlap.

    `hold` is a lock's descriptor: the child keeps the lock if we are killed, so nobody works beside an orphan.
    `sheltered` gives it a process group of its own, so that a kill of ours can't leave git's lock files behind.
    """

    def __init__(
        self, cwd: str, args: tuple[str, ...], env: dict[str, str], hold: int | None = None, sheltered: bool = False
    ) -> None:
        self.command = _subcommand(args)
        self._cwd = cwd
        self._is_sheltered = sheltered
        self.exit_code: int | None = None
        self.stdout = b""
        self.stderr = b""
        child_in, self._in = os.pipe()
        self._out, child_out = os.pipe()
        self._err, child_err = os.pipe()
        self._open_pipes = {self._in, self._out, self._err}
        passed = [child_in, child_out, child_err]
        if hold is not None:
            passed.append(hold)
        try:
            self.pid = _spawn(["git", "-C", cwd, *args], env, passed, sheltered)
        except (OSError, ValueError) as error:
            self._close_pipes()
            if isinstance(error, FileNotFoundError):
                raise LoopctlError("git is not on PATH", "Install git, then run the command again.") from None
            raise GitError(self.command, str(error)) from None
        finally:
            for descriptor in (child_in, child_out, child_err):
                os.close(descriptor)

    def __enter__(self) -> "GitProcess":
        return self

    def __exit__(self, *exception: object) -> None:
        self.abandon()

    def finish(self, input: bytes = b"", *, check: bool = True, seconds: float = TIMEOUT_SECONDS) -> bytes:
        """Send the input, wait for git to end and return its output. With `check`, a failure raises GitError."""
        try:
            self._exchange(memoryview(input), seconds)
        except BaseException:
            self.abandon()
            raise
        self._reap()
        if check and self.exit_code != 0:
            complaint = os.fsdecode(self.stderr).strip()[-_STDERR_SHOWN:]
            raise GitError(self.command, complaint or f"exit code {self.exit_code}", disk_full=_is_disk_full(self._cwd))
        return self.stdout

    def abandon(self) -> None:
        """End git if it is still running. SIGTERM comes first, because it lets git remove its lock files."""
        if self._is_sheltered and self._in in self._open_pipes:
            # At the end of its input it stops by itself, and only then does fast-import remove its temporary pack.
            self._open_pipes.remove(self._in)
            os.close(self._in)
        if self._is_sheltered:
            self._wait(_GRACE_SECONDS)
        if self.exit_code is None:
            os.kill(self.pid, _SIGTERM)
        self._close_pipes()
        if not self._wait(_GRACE_SECONDS):
            os.kill(self.pid, _SIGKILL)
            self._reap()

    def _wait(self, seconds: float) -> bool:
        """Return whether git ends within this time."""
        deadline = time.monotonic() + seconds
        while not self._reap(os.WNOHANG):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.001)
        return True

    def _exchange(self, unsent: memoryview, seconds: float) -> None:
        """Write and read at the same time until every pipe is closed, so that a full pipe blocks neither side."""
        received: dict[int, list[bytes]] = {self._out: [], self._err: []}
        poller = select.poll()
        poller.register(self._in, select.POLLOUT)
        poller.register(self._out, select.POLLIN)
        poller.register(self._err, select.POLLIN)
        os.set_blocking(self._in, False)
        deadline = time.monotonic() + seconds
        while self._open_pipes:
            ready = poller.poll(_POLL_MILLISECONDS if self.exit_code is None else 0)
            if not ready:
                self._handle_silence(deadline)
            for pipe, _event in ready:
                if pipe == self._in:
                    unsent = self._send(unsent)
                    is_done = not unsent
                else:
                    chunk = os.read(pipe, _READ_BYTES)
                    received[pipe].append(chunk)
                    is_done = not chunk
                if is_done:
                    poller.unregister(pipe)
                    self._open_pipes.remove(pipe)
                    os.close(pipe)
        self.stdout = b"".join(received[self._out])
        self.stderr = b"".join(received[self._err])

    def _handle_silence(self, deadline: float) -> None:
        if self.exit_code is not None:
            # A daemon that git started may keep a pipe open after git itself has ended.
            self._close_pipes()
        elif not self._reap(os.WNOHANG) and time.monotonic() > deadline:
            raise GitTimeoutError(self.command, "it gave no answer in time")

    def _send(self, unsent: memoryview) -> memoryview:
        """Write as much as the pipe takes, and return what is still to send."""
        try:
            written = os.write(self._in, unsent)
        except BlockingIOError:
            return unsent
        except BrokenPipeError:
            return memoryview(b"")
        return unsent[written:]

    def _reap(self, options: int = 0) -> bool:
        """Collect git's exit code, and return whether it has ended."""
        if self.exit_code is None:
            pid, status = os.waitpid(self.pid, options)
            if pid:
                self.exit_code = os.waitstatus_to_exitcode(status)
        return self.exit_code is not None

    def _close_pipes(self) -> None:
        while self._open_pipes:
            os.close(self._open_pipes.pop())


def _is_disk_full(folder: str) -> bool:
    """git often says only that it can't write, and a full disk must not pass for one bad file."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return False
    free_blocks = disk.f_bfree if os.geteuid() == 0 else disk.f_bavail
    return disk.f_blocks > 0 and free_blocks * disk.f_frsize < _FULL_BELOW_BYTES


def _subcommand(args: tuple[str, ...]) -> str:
    """Return the first word that is neither an option nor the setting of a `-c`."""
    for word in args:
        if word[:1].isalpha() and "=" not in word:
            return word
    return ""


def _spawn(argv: list[str], env: dict[str, str], descriptors: list[int], sheltered: bool) -> int:
    """Start git with these descriptors as its 0, 1, 2 and so on, and return its pid."""
    actions = [(os.POSIX_SPAWN_DUP2, source, target) for target, source in enumerate(descriptors)]
    if sheltered:
        return os.posix_spawnp("git", argv, env, file_actions=actions, setsigdef=_IGNORED_BY_PYTHON, setpgroup=0)
    return os.posix_spawnp("git", argv, env, file_actions=actions, setsigdef=_IGNORED_BY_PYTHON)
