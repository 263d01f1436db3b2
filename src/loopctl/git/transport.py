"""Talk to a git remote with nobody there to help: git asks nothing, and is ended once it falls silent."""

import os
import re
import selectors
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress

from loopctl.errors import LoopctlError
from loopctl.git.plumbing import Git

_NO_QUESTIONS = {
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
# The user's settings for their own pushes would run hooks, publish tags, or ask the server for what it lacks.
_PUSH = (
    *("-c", "push.pushOption=", "-c", "push.negotiate=false", "push", "--progress"),
    *("--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"),
)
# Unpacking small fetches reports no progress, which would pass for silence.
_FETCH = (
    *("-c", "fetch.unpackLimit=1", "-c", "fetch.writeCommitGraph=false", "fetch", "--progress", "--no-filter"),
    *("--no-tags", "--no-prune", "--no-write-fetch-head", "--no-auto-maintenance", "--recurse-submodules=no"),
)
_TICK_SECONDS = 0.1
_GRACE_SECONDS = 2.0
_READ_BYTES = 64 * 1024
_STDERR_BYTES_KEPT_AT_EACH_END = 64 * 1024
# A password may have been typed with a slash in it. Over HTTP a lone name is a token, while ssh's is no secret.
_NAME_AND_PASSWORD = re.compile(r"(://)[^/\s:@\[]*:(?!\d*/)\S*@")
_NAME_IN_HTTP_URL = re.compile(r"(https?://)[^/\s]*@", re.IGNORECASE)
_NO_COMPLAINT = re.compile(
    r"(remote: )?((Enumerating|Counting|Compressing|Writing|Receiving) objects|Resolving deltas|Delta compression"
    r"|Total \d|To |From |error: failed to push|Please make sure you have|and the repository exists|hint:|$)"
    r"|remote:( error:)?$|Warning: Permanently added|warning: redirecting to"
)
_NO_REASON = "git gave no reason"
_SIGNS_OF_NO_LOGIN = ("could not read Username", "could not read Password", "Authentication failed", "(publickey")


class RemoteError(LoopctlError):
    kind = "remote"
    may_have_landed = False
    """Whether a push got as far as sending, so that the ref may have moved although git failed."""


class NoAnswerError(RemoteError):
    """git was ended before it had finished."""


def without_credentials(text: str) -> str:
    return _NAME_IN_HTTP_URL.sub(r"\1", _NAME_AND_PASSWORD.sub(r"\1", text))


class Transport:
    """A git that reports no progress for `patience` seconds is ended, as it is once `gives_up` says so."""

    def __init__(self, git: Git, url: str, patience: float, gives_up: Callable[[], bool] = lambda: False) -> None:
        self._git = git.using(**_NO_QUESTIONS)
        self._url = url
        self._patience = patience
        self._gives_up = gives_up

    def swap(self, ref: str, expected: str, commit: str) -> None:
        """Move the ref only if it is at `expected`. Empty, that means no ref, and an empty `commit` deletes it."""
        self._run(*_PUSH, f"--force-with-lease={ref}:{expected}", "--", self._url, f"{commit}:{ref}")

    def fetch(self, refspec: str, *options: str, settings: tuple[str, ...] = ()) -> None:
        self._run(*settings, *_FETCH, *options, "--", self._url, refspec)

    def fetch_tips(self, start: str, into: str, *, settings: tuple[str, ...] = ()) -> None:
        """Fetch, without its parents, the commit of each ref whose name begins with `start`. There may be none."""
        refspec = f"+{start}*:{into}*"
        try:
            self.fetch(refspec, "--depth=1", settings=settings)
        except RemoteError as error:
            # Some versions of git fail without a word when such a fetch matches nothing.
            if not error.message.endswith(_NO_REASON):
                raise
            if self.has_refs(start, settings=settings):
                self.fetch(refspec, "--depth=1", settings=settings)

    def has_refs(self, start: str, *, settings: tuple[str, ...] = ()) -> bool:
        return any(ref.startswith(start) for ref in self._list(f"{start}*", settings))

    def commit_at(self, ref: str, *, settings: tuple[str, ...] = ()) -> str:
        """Return nothing if the remote has no such ref."""
        return self._list(ref, settings).get(ref, "")

    def _list(self, pattern: str, settings: tuple[str, ...]) -> dict[str, str]:
        commits = {}
        for line in self._run(*settings, "ls-remote", "--", self._url, pattern).splitlines():
            commit, _, ref = line.partition("\t")
            commits[ref] = commit
        return commits

    def _run(self, *args: str) -> str:
        # In a session of its own, ssh finds no terminal to ask on.
        process = subprocess.Popen(
            self._git.command_line(*args),
            env=self._git.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        stdout = bytearray()
        stderr = bytearray()
        with process:
            try:
                has_finished = self._read_to_end(process, stdout, stderr)
            finally:
                _end_group(process)
        if has_finished and process.returncode == 0:
            return os.fsdecode(bytes(stdout))
        error = self._failure(os.fsdecode(bytes(stderr))) if has_finished else self._no_answer()
        error.may_have_landed = b"Writing objects" in stderr
        raise error

    def _read_to_end(self, process: subprocess.Popen[bytes], stdout: bytearray, stderr: bytearray) -> bool:
        """Return False if git is given up on."""
        assert process.stdout and process.stderr
        last_heard = time.monotonic()
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ, stdout)
            selector.register(process.stderr, selectors.EVENT_READ, stderr)
            while selector.get_map():
                has_ended = process.poll() is not None
                ready = selector.select(0 if has_ended else _TICK_SECONDS)
                if has_ended and not ready:
                    break  # ssh's shared connection, or a credential cache, keeps the pipes open.
                for pipe, _event in ready:
                    last_heard = time.monotonic()
                    if chunk := os.read(pipe.fd, _READ_BYTES):
                        pipe.data.extend(chunk)
                    else:
                        selector.unregister(pipe.fileobj)
                del stderr[_STDERR_BYTES_KEPT_AT_EACH_END:-_STDERR_BYTES_KEPT_AT_EACH_END]
                if self._gives_up() or time.monotonic() - last_heard > self._patience:
                    return False
        process.wait()
        return True

    def _no_answer(self) -> NoAnswerError:
        problem = f"{without_credentials(self._url)} gave no answer for {self._patience:.0f} s"
        return NoAnswerError(problem, "Check the connection, then run the command again.")

    def _failure(self, stderr: str) -> RemoteError:
        lines = [line.strip() for line in stderr.splitlines()]
        complaints = [" ".join(line.split()) for line in lines if not _NO_COMPLAINT.match(line)]
        del complaints[3:-1]  # The cause comes first and the verdict last, with advice between them.
        cause = "; ".join(complaints) or _NO_REASON
        return RemoteError(f"{without_credentials(self._url)}: {without_credentials(cause)}", _hint_for(stderr))


def _hint_for(stderr: str) -> str:
    if any(sign in stderr for sign in _SIGNS_OF_NO_LOGIN):
        return "loopctl never asks for a password. Give git a credential helper, or ssh an agent that holds your key."
    if "Host key verification failed" in stderr:
        return "If ssh doesn't know this host yet, connect once by hand, as with `git ls-remote URL`."
    if "shallow update not allowed" in stderr:
        return "This clone is shallow, and the remote lacks its history: `git fetch --unshallow`."
    if ".lock': File exists" in stderr:
        return "If no git is at work on the remote, delete that lock file there. Then run the command again."
    return "Mend that, then run the command again."


def _end_group(process: subprocess.Popen[bytes]) -> None:
    """SIGTERM comes first, because it lets a receiving git on this machine remove its lock files."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, number)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
