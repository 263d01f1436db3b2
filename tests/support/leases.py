"""Ways to trouble a remote or a driver, and to see what became of a lease."""

from contextlib import contextmanager, suppress

import psutil

from tests.support.clones import card_of, published_files, remote_git
from tests.support.git_servers import serve_with_daemon
from tests.support.hooks import write_script
from tests.support.loops import COMMIT
from tests.support.sandbox import wait_for

ONE_TASK = "- [ ] one\n"
TWO_TASKS = "- [ ] one\n- [ ] two\n"
DRAFT_UNTIL_GO = f'echo draft > draft.txt; touch "$FLAGS/working"; await go; {COMMIT}'


def served_remote(box, host="127.0.0.1"):
    """Return a bare copy of the repository, and the URL at which `git daemon` serves it."""
    bare = box.root / "served/remote.git"
    box.git("clone", "-q", "--bare", box.repo, bare)
    return bare, f"{serve_with_daemon(box, bare.parent, host)}/remote.git"


@contextmanager
def out_of_reach(bare):
    away = bare.rename(bare.with_name("away.git"))
    try:
        yield
    finally:
        away.rename(bare)


def add_hook(bare, name, script):
    write_script(bare / "hooks" / name, f"#!/bin/sh\n{script}\n")
    return bare / "hooks" / name


def log_pushes(bare, log):
    """Have each commit that the remote accepts added to the log, as `published COMMIT`."""
    log.touch()
    add_hook(bare, "post-receive", f"read old new ref; echo published $new >> {log}")


def wait_until_published(box, bare, name, path):
    wait_for(lambda: path in published_files(box, bare, name))


def commit_of(box, bare, name):
    return remote_git(box, bare, "rev-parse", card_of(box, bare, name)["ref"])


def wait_for_renewals(box, bare, name, count=1):
    for _ in range(count):
        before = commit_of(box, bare, name)
        wait_for(lambda before=before: commit_of(box, bare, name) != before)


def wait_for_line(process, text):
    wait_for(lambda: text in process.log.read_text() or process.poll() is not None)
    assert text in process.log.read_text()


def exit_code_of(process):
    code = process.wait(150)
    assert "Traceback (most recent" not in process.log.read_text(), process.log.read_text()
    return code


def is_paused(pid):
    return psutil.Process(pid).status() == psutil.STATUS_STOPPED


def freeze(process):
    """Stop a process and all below it, as a machine's sleep does, and return them."""
    root = psutil.Process(process.pid)
    root.suspend()
    frozen = [root]
    while new := [child for child in root.children(recursive=True) if child not in frozen]:
        for child in new:
            with suppress(psutil.NoSuchProcess):
                child.suspend()
        frozen += new
    return frozen


@contextmanager
def asleep(process):
    frozen = freeze(process)
    try:
        yield
    finally:
        for each in reversed(frozen):
            with suppress(psutil.NoSuchProcess):
                each.resume()


def kill_with_children(process):
    for each in freeze(process):
        with suppress(psutil.NoSuchProcess):
            each.kill()
    process.wait()


def pinned_text(box, name, path):
    """Return the file as the loop's one pinned checkpoint has it."""
    [pinned] = [saved for saved in box.json("checkpoints", name)["checkpoints"] if saved["pinned"]]
    return box.git("show", f"{pinned['id']}^4:{path}")
