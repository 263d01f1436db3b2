"""Detached drivers for tests, which end each one that they started."""

import os
import signal
from contextlib import suppress

import pytest

from loopctl.system.process_identity import identify, is_alive, pid_of
from tests.support.loops import status_of
from tests.support.sandbox import wait_for


class Detached:
    def __init__(self, box):
        self.box = box
        self.processes = []

    def run(self, command, *arguments, **options):
        """Run the command with -d, and return its JSON."""
        result = self.box.json(command, "-d", *arguments, **options)
        if "pid" in result:
            self.adopt(result["pid"])
        return result

    def adopt(self, pid):
        self.processes.append(identify(pid))

    def wait_until_all_have_ended(self):
        wait_for(lambda: not any(map(is_alive, self.processes)))

    def close(self):
        for process in filter(is_alive, self.processes):
            with suppress(ProcessLookupError):
                os.kill(pid_of(process), signal.SIGTERM)
        self.wait_until_all_have_ended()


@pytest.fixture
def detached(box):
    drivers = Detached(box)
    yield drivers
    drivers.close()


def wait_for_state(box, loop_id, state):
    def status_if_reached():
        status = status_of(box, loop_id)
        return status if status["state"] == state else None

    return wait_for(status_if_reached)
