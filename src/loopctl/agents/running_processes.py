"""Find the agents' conversations among this machine's processes."""

import os
from typing import NamedTuple

from loopctl.agents.process_pattern import has_proc_folder, parent_and_command_line
from loopctl.agents.registry import AGENT_NAMES, hooks_of


class AgentProcess(NamedTuple):
    pid: int
    agent: str


def conversations_at_work() -> list[AgentProcess]:
    patterns = {name: hooks_of(name).process for name in AGENT_NAMES}
    found = []
    for pid in _all_pids():
        _, argv = parent_and_command_line(pid)
        for name, pattern in patterns.items():
            if pattern and pattern.is_conversation(argv):
                found.append(AgentProcess(pid, name))
    return found


def _all_pids() -> list[int]:
    if has_proc_folder():
        return [int(name) for name in os.listdir("/proc") if name.isdecimal()]
    import psutil

    return psutil.pids()
