"""Machines with a network of their own, each wired to the test's namespace by a link that can be cut."""

import itertools
import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.namespaces import is_in_loopback_only_namespace

# Found at import, because a sandbox replaces this process's PATH.
_SEARCH_PATH = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"])
IP, NSENTER, UNSHARE = (shutil.which(name, path=_SEARCH_PATH) for name in ("ip", "nsenter", "unshare"))
_TEST_MAC, _MACHINE_MAC, _NOBODYS_MAC = "02:00:00:00:00:01", "02:00:00:00:00:02", "02:00:00:00:00:03"
# Each xdist worker enters a namespace of its own, so a number need only be unique in this process.
_subnets = itertools.cycle(range(256))


@pytest.fixture
def network():
    if not is_in_loopback_only_namespace():
        pytest.skip("machines with their own networks need leave to make network namespaces")
    if not (IP and NSENTER and UNSHARE):
        pytest.skip("machines with their own networks need ip, nsenter and unshare")
    with ExitStack() as cleanup:
        yield Network(cleanup)


class Network:
    """The test and every machine reach a server that listens on `address`. Machines don't reach each other."""

    def __init__(self, cleanup):
        self._cleanup = cleanup
        self._subnet = next(_subnets)
        self._hosts = itertools.count(2)
        self.address = f"10.77.{self._subnet}.1"
        _ip(f"address add {self.address}/32 dev lo")
        cleanup.callback(_ip, f"address delete {self.address}/32 dev lo")

    def add_machine(self):
        host = next(self._hosts)
        link = f"veth{self._subnet}-{host}"
        pid = self._hold_new_namespace()
        _ip(f"link add name {link} address {_TEST_MAC} type veth peer name eth0 address {_MACHINE_MAC} netns {pid}")
        self._cleanup.callback(_ip, f"link delete {link}")
        return Machine(pid, link, f"10.77.{self._subnet}.{host}", self.address)

    def _hold_new_namespace(self):
        # cat ends with its input, so the namespace goes even if this process is killed.
        holder = subprocess.Popen([UNSHARE, "--net", "cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._cleanup.enter_context(holder)
        self._cleanup.callback(holder.terminate)
        holder.stdin.write(b"\n")
        assert holder.stdout.readline(), "the namespace could not be made"
        return holder.pid


class Machine:
    """A command runs on it when it follows `prefix`. Only the network is its own: not files, pids or the host name."""

    def __init__(self, pid, link, address, server_address):
        self.prefix = (NSENTER, f"--net=/proc/{pid}/ns/net", "--")
        self.address = address
        self.server_address = server_address
        self._link = link
        _ip(f"link set {link} up")
        _ip(f"route add {address} dev {link} src {server_address}")
        _ip("link set lo up", self.prefix)
        _ip("link set eth0 up", self.prefix)
        _ip(f"address add {address} peer {server_address} dev eth0", self.prefix)
        self.mend()

    def cut(self):
        """Lose every packet in both directions, and tell neither side."""
        # Taking the link down would make a connection fail at once. Frames for nobody are dropped on arrival.
        self._send_frames_to(_NOBODYS_MAC, _NOBODYS_MAC)

    def mend(self):
        self._send_frames_to(_TEST_MAC, _MACHINE_MAC)

    def _send_frames_to(self, test_mac, machine_mac):
        _ip(f"neighbour replace {self.address} lladdr {machine_mac} dev {self._link} nud permanent")
        _ip(f"neighbour replace {self.server_address} lladdr {test_mac} dev eth0 nud permanent", self.prefix)


def _ip(command, prefix=()):
    result = subprocess.run([*prefix, IP, *command.split()], capture_output=True, text=True)
    assert result.returncode == 0, f"ip {command}: {result.stderr}"
