"""Run a command in a forked process, and strike at its Nth write or program start."""

import contextlib
import os
import signal
import sys
import traceback
from types import SimpleNamespace

import pygit2  # noqa: F401  Imported once, not in each trial.

from loopctl.cli.app import build_app
from loopctl.cli.main import run
from loopctl.system.atomic_files import DRAFT_SUFFIX

build_app()

CRASHED = 99
_CHANGES = {"os.rename", "os.remove", "os.rmdir", "os.symlink", "os.link", "os.chmod", "os.utime", "os.truncate"}
_STARTS = {"os.posix_spawn", "subprocess.Popen"}
_GITS_THAT_CHANGE_NO_STATE = {
    *("cat-file", "check-attr", "check-ignore", "check-ref-format", "config", "diff-index", "diff-tree"),
    *("for-each-ref", "grep", "hash-object", "log", "ls-files", "ls-tree", "merge-base", "rev-list", "rev-parse"),
    *("status", "version"),
}
_CACHES = ("cache.json", "index.json", "index.new", "last-save.json", "newest.json", "record.copy.json")


def kill(box, event, arguments):
    """With its git processes. A file that was being opened is left empty, as if the kill came just after."""
    if event == "open":
        with contextlib.suppress(OSError):
            os.close(os.open(arguments[0], arguments[2], 0o644))
    os.killpg(0, signal.SIGKILL)


def fill_disk(box, event, arguments):
    """The sandbox is a small file system of its own, so git and libgit2 meet a really full disk too."""
    with contextlib.suppress(OSError), open(box.root / "filler", "wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 18))


def is_point(event, arguments):
    if event == "open":
        path, _, flags = arguments
        if isinstance(path, int) or not flags & (os.O_WRONLY | os.O_RDWR) or str(path).startswith(("/dev", "/proc")):
            return False
        return "/locks/" not in str(path) and "/logs/" not in str(path)
    return event in _CHANGES | _STARTS or (event == "os.mkdir" and not os.path.isdir(arguments[0]))


def is_change(event, arguments):
    """For a long command, leave out the points at which a kill leaves much the same as at the next one."""
    if event in _STARTS:
        return not _GITS_THAT_CHANGE_NO_STATE.intersection(arguments[1])
    if event not in ("open", "os.rename", "os.remove"):
        return False
    path = str(arguments[1] if event == "os.rename" else arguments[0])
    is_part_of_tree_removal = not os.path.isabs(path)
    if is_part_of_tree_removal or path.endswith((DRAFT_SUFFIX, *_CACHES)):
        return False
    return is_point(event, arguments)


def run_with_fault(box, arguments, fault=None, point=0, counts=is_point):
    """Returns `code`, `output`, and `struck`: what the command was doing at the fault, if it got that far."""
    (output, child_output), (report, child_report) = os.pipe(), os.pipe()
    if not (pid := os.fork()):
        code = CRASHED
        try:
            os.setsid()
            os.chdir(box.repo)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            with open(child_output, "w", buffering=1) as sys.stdout, open(os.devnull) as sys.stdin:
                sys.stderr = sys.stdout
                if fault:
                    sys.addaudithook(_striker(box, fault, point, counts, child_report))
                try:
                    code = run(list(map(str, arguments)))
                except BaseException:
                    traceback.print_exc()
        finally:
            os._exit(code)
    os.close(child_output)
    os.close(child_report)
    with open(output) as printed, open(report) as reported:
        text, struck = printed.read(), reported.read()
    return SimpleNamespace(code=os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), output=text, struck=struck)


def _striker(box, fault, point, counts, report):
    left, pid = point, os.getpid()

    def hook(event, arguments):
        nonlocal left
        if left > 0 and os.getpid() == pid and counts(event, arguments) and not (left := left - 1):
            what = arguments[1][-6:] if event in _STARTS else arguments[:2]
            os.write(report, f"{event} {what}"[:1000].encode())
            fault(box, event, arguments)

    return hook
