"""macOS's ways with processes and disks, simulated on real processes where loopctl meets psutil and the platform."""

import errno
import fcntl
import os
import sys

import psutil
import pytest

from loopctl.agents import process_pattern
from loopctl.driver.lease import Lease
from loopctl.system import process_identity
from loopctl.system.atomic_files import write_atomic
from loopctl.system.process_tree import end_processes, run_mark_of
from tests.support.hooks import write_script
from tests.support.loops import add_session, only_entry
from tests.support.sandbox import wait_for
from tests.support.uncommitted_work import repo_of

F_FULLFSYNC = 51
each_stray_error = pytest.mark.parametrize(
    "error", [SystemError("returned a result with an error set"), OSError(0, "")]
)


@pytest.fixture
def without_proc(monkeypatch):
    monkeypatch.setattr(process_pattern, "has_proc_folder", lambda: False)
    monkeypatch.setattr(process_identity, "_start_from_proc", process_identity._start_from_psutil)


@pytest.fixture
def sleeper(box):
    return box.spawn("sleep", "100", env={"LOOPCTL_RUN": f"mark-{os.getpid()}"})


def make_fail(monkeypatch, method, error, times):
    real = getattr(psutil.Process, method)

    def failing(process):
        nonlocal times
        times -= 1
        if times >= 0:
            raise error
        return real(process)

    monkeypatch.setattr(psutil.Process, method, failing)


@each_stray_error
def test_a_passing_error_hides_no_process(without_proc, sleeper, monkeypatch, error):
    identity = process_identity.identify(sleeper.pid)
    for method in ("cmdline", "environ", "status"):
        make_fail(monkeypatch, method, error, times=1)
    assert process_pattern.parent_and_command_line(sleeper.pid) == (os.getpid(), ["sleep", "100"])
    assert run_mark_of(sleeper.pid) == f"mark-{os.getpid()}"
    assert process_identity.is_alive(identity)


@each_stray_error
def test_a_process_that_stays_unreadable_still_has_a_parent_and_is_ended(without_proc, sleeper, monkeypatch, error):
    for method in ("cmdline", "environ"):
        make_fail(monkeypatch, method, error, times=sys.maxsize)
    assert process_pattern.parent_and_command_line(sleeper.pid) == (os.getpid(), [])
    assert end_processes(f"mark-{os.getpid()}", process_identity.identify(sleeper.pid)) == 1
    assert sleeper.wait(60) < 0


def test_a_process_keeps_its_identity_when_the_boot_time_moves(without_proc, sleeper, monkeypatch):
    identity = process_identity.identify(sleeper.pid)
    started, booted = psutil.Process(sleeper.pid).create_time(), psutil.boot_time()
    monkeypatch.setattr(psutil._psplatform, "boot_time", lambda: booted + 30)
    assert psutil.Process(sleeper.pid).create_time() != started
    assert process_identity.is_alive(identity)
    sleeper.kill()
    wait_for(lambda: not process_identity.is_alive(identity))  # It is a zombie until it is waited for.


@pytest.mark.parametrize("is_supported", [True, False])
def test_a_file_is_flushed_from_the_disks_cache_before_it_takes_its_place(tmp_path, monkeypatch, is_supported):
    target, calls = tmp_path / "file", []

    def full_sync(descriptor, command):
        assert command == F_FULLFSYNC
        if not is_supported:
            raise OSError(errno.ENOTSUP, "Operation not supported")
        calls.append(("full", target.exists()))

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", full_sync)
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append(("plain", target.exists())))
    write_atomic(str(target), b"data")
    kind = "full" if is_supported else "plain"
    assert calls == [(kind, False), (kind, True)]


def test_caffeinate_runs_for_as_long_as_the_loop_is_held(box, monkeypatch):
    add_session(box)
    said = box.root / "caffeinate"
    write_script(
        box.bin / "caffeinate", f'#!/bin/sh\necho "$$ $*" > {said}.new; mv {said}.new {said}; exec sleep 100\n'
    )
    lease = Lease(repo_of(box), only_entry(box))
    monkeypatch.setattr(sys, "platform", "darwin")
    with lease:
        wait_for(said.exists)
        pid, *arguments = said.read_text().split()
        assert arguments == ["-i", "-w", str(os.getpid())]
        assert psutil.pid_exists(int(pid))
        lease.give_up()
        assert not psutil.pid_exists(int(pid))
