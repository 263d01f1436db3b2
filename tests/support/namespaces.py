"""Keep the tests, and the agents that they launch, off every network but loopback, and their mounts private."""

import ctypes
import fcntl
import os
import socket
import struct
import sys

CLONE_NEWNET, CLONE_NEWNS = 0x40000000, 0x20000
MS_REC, MS_PRIVATE = 0x4000, 0x40000
SIOCSIFFLAGS = 0x8914
IFF_UP = 1
_entered = set()


def enter_loopback_only_namespace():
    """False where the system doesn't permit it: without root, or off Linux."""
    if sys.platform != "linux" or ctypes.CDLL(None).unshare(CLONE_NEWNET) != 0:
        return False
    with socket.socket() as probe:
        fcntl.ioctl(probe, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    _entered.add(_network_namespace())
    return True


def is_in_loopback_only_namespace():
    """Whether this thread's network is the tests' own, so that changing it leaves the machine's alone."""
    return bool(_entered) and _network_namespace() in _entered


def _network_namespace():
    return os.readlink("/proc/thread-self/ns/net")


def enter_private_mount_namespace():
    libc = ctypes.CDLL(None)
    is_new = sys.platform == "linux" and libc.unshare(CLONE_NEWNS) == 0
    return is_new and libc.mount(b"none", b"/", None, MS_REC | MS_PRIVATE, None) == 0
