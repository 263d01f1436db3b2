"""Whole processes, interleaved, medians."""

import statistics
import subprocess
import sys
import time
from dataclasses import dataclass

ROUNDS = 31
WARM_UP_ROUNDS = 2
# A child's peak includes that of whoever started it, so a bare Python does the starting.
PEAK = """
import os, resource, sys
os.waitpid(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
"""


@dataclass
class Job:
    argv: tuple
    cwd: object
    env: dict
    stdin: bytes = b""
    before: object = None
    """Called, untimed, ahead of each run."""

    def run(self, *prefix):
        if self.before:
            self.before()
        began = time.perf_counter()
        result = subprocess.run(
            (*prefix, *self.argv), cwd=self.cwd, env=self.env, input=self.stdin, capture_output=True
        )
        self.milliseconds = (time.perf_counter() - began) * 1000
        assert result.returncode == 0, result.stderr
        return result

    def peak_megabytes(self):
        """Of the largest single process in its tree."""
        return float(self.run(sys.executable, "-I", "-S", "-c", PEAK).stdout.split()[-1])


def medians(rounds, *jobs):
    """Each job's median, in milliseconds. The order rotates, so that none always follows the same one."""
    times = [[] for _ in jobs]
    for number in range(WARM_UP_ROUNDS + rounds):
        for offset in range(len(jobs)):
            job = jobs[index := (number + offset) % len(jobs)]
            job.run()
            times[index].append(job.milliseconds)
    return [statistics.median(each[WARM_UP_ROUNDS:]) for each in times]
