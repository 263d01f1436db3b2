"""Run the git program. Hooks come through here, so it uses posix_spawn: importing subprocess costs more than git."""

import os
import select
import time

from loopctl.errors import LoopctlError

TIMEOUT_SECONDS = 1800.0

_SIGKILL, _SIGPIPE, _SIGTERM, _SIGXFSZ = 9, 13, 15, 25  # The same everywhere, and `signal` would import enum.
_TAKE_THE_USERS_LOCKS = ("config", "branch")

# A git hook inherits these, and they would beat `-C` or change what a path means.
_INHERITED = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "COMMON_DIR", "INDEX_FILE", "OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES"),
        *("IMPLICIT_WORK_TREE", "PREFIX", "NAMESPACE", "GRAFT_FILE", "SHALLOW_FILE", "QUARANTINE_PATH", "CONFIG"),
        *("LITERAL_PATHSPECS", "GLOB_PATHSPECS", "NOGLOB_PATHSPECS", "ICASE_PATHSPECS", "REFLOG_ACTION"),
    )
)


class GitError(LoopctlError):
    kind = "git"

    def __init__(self, command: str, stderr: str) -> None:
        self.disk_full = any(sign in stderr for sign in ("No space left", "quota exceeded", "Out of diskspace"))
        hint = f"{'Free some disk space' if self.disk_full else 'Mend that'}, then run the command again."
        if any(sign in stderr for sign in ("not a git repository", "index file smaller", "index file corrupt")):
            hint = "If git's own files are damaged, run `loopctl recover`."
        super().__init__(f"`git {command}` failed: {stderr}", hint)
        self.stderr = stderr


def clean_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _INHERITED}


def run_git(cwd: str, *args: str, input: bytes = b"", env: dict[str, str] | None = None) -> bytes:
    """`env` adds to the clean environment."""
    environment = {**clean_environment(), "GIT_OPTIONAL_LOCKS": "0", **(env or {})}
    return GitProcess(cwd, args, environment, sheltered=args[0] in _TAKE_THE_USERS_LOCKS).finish(input)


def try_git(cwd: str, *args: str) -> str | None:
    try:
        return os.fsdecode(run_git(cwd, *args)).strip()
    except GitError:
        return None


class GitProcess:
    """Starts at once and is collected by `finish`, so that independent commands overlap.

    `hold` is a lock's descriptor: the child keeps the lock if we are killed, so nobody works beside an orphan.
    `sheltered` gives it a process group of its own, so that a kill of ours can't leave git's lock files behind.
    """

    def __init__(
        self, cwd: str, args: tuple[str, ...], env: dict[str, str], hold: int | None = None, sheltered: bool = False
    ) -> None:
        self.command = next((word for word in args if word[:1].isalpha() and "=" not in word), "")
        self.exit_code: int | None = None
        self.stdout = self.stderr = b""
        (child_in, self._in), (self._out, child_out), (self._err, child_err) = os.pipe(), os.pipe(), os.pipe()
        self._open = {self._in, self._out, self._err}
        passed = [child_in, child_out, child_err, *([] if hold is None else [hold])]
        actions = [(os.POSIX_SPAWN_DUP2, source, target) for target, source in enumerate(passed)]
        try:
            argv, signals = ["git", "-C", cwd, *args], (_SIGPIPE, _SIGXFSZ)
            if sheltered:
                self.pid = os.posix_spawnp("git", argv, env, file_actions=actions, setsigdef=signals, setpgroup=0)
            else:
                self.pid = os.posix_spawnp("git", argv, env, file_actions=actions, setsigdef=signals)
        except (OSError, ValueError) as error:
            self._close(*self._open)
            if isinstance(error, FileNotFoundError):
                raise LoopctlError("git is not on PATH", "Install git, then run the command again.") from None
            raise GitError(self.command, str(error)) from None
        finally:
            for descriptor in passed[:3]:
                os.close(descriptor)

    def __enter__(self) -> "GitProcess":
        return self

    def __exit__(self, *exception: object) -> None:
        self.abandon()

    def finish(self, input: bytes = b"", *, check: bool = True) -> bytes:
        try:
            self._exchange(memoryview(input))
        except BaseException:
            self.abandon()
            raise
        self._reap()
        if check and self.exit_code:
            raise GitError(self.command, os.fsdecode(self.stderr).strip()[-2000:] or f"exit code {self.exit_code}")
        return self.stdout

    def abandon(self) -> None:
        """SIGTERM comes first, because it lets git remove its lock files."""
        if self.exit_code is not None:
            return
        os.kill(self.pid, _SIGTERM)
        self._close(*self._open)
        deadline = time.monotonic() + 2
        while not self._reap(os.WNOHANG):
            if time.monotonic() > deadline:
                os.kill(self.pid, _SIGKILL)
            time.sleep(0.001)

    def _exchange(self, unsent: memoryview) -> None:
        received: dict[int, list[bytes]] = {self._out: [], self._err: []}
        poller = select.poll()
        for descriptor in self._open:
            poller.register(descriptor, select.POLLOUT if descriptor == self._in else select.POLLIN)
        os.set_blocking(self._in, False)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self._open:
            # A daemon that git started may keep a pipe open after git itself has ended.
            ready = poller.poll(200 if self.exit_code is None else 0)
            if not ready and self.exit_code is not None:
                self._close(*self._open)
            elif not ready and not self._reap(os.WNOHANG) and time.monotonic() > deadline:
                raise GitError(self.command, f"no answer in {TIMEOUT_SECONDS:.0f} s")
            for descriptor, _ in ready:
                if descriptor == self._in:
                    unsent = self._send(unsent)
                    more = bool(unsent)
                else:
                    received[descriptor].append(os.read(descriptor, 1 << 16))
                    more = bool(received[descriptor][-1])
                if not more:
                    poller.unregister(descriptor)
                    self._close(descriptor)
        self.stdout, self.stderr = b"".join(received[self._out]), b"".join(received[self._err])

    def _send(self, unsent: memoryview) -> memoryview:
        try:
            return unsent[os.write(self._in, unsent) :]
        except BlockingIOError:
            return unsent
        except BrokenPipeError:
            return unsent[:0]

    def _reap(self, options: int = 0) -> bool:
        if self.exit_code is None:
            pid, status = os.waitpid(self.pid, options)
            if pid:
                self.exit_code = os.waitstatus_to_exitcode(status)
        return self.exit_code is not None

    def _close(self, *descriptors: int) -> None:
        for descriptor in descriptors:
            self._open.remove(descriptor)
            os.close(descriptor)
