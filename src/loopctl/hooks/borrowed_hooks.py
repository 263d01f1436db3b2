"""Notice that a hook was fired by another agent than the one that it was installed for."""

import os

from loopctl.agents.registry import AGENT_NAMES, hooks_of
from loopctl.system.process_identity import RUN_MARK


def borrower_of(installed_for: str) -> str:
    """Name the other agent that runs this hook from the first one's settings, if there is one."""
    for name in AGENT_NAMES:
        # This is asked first, so that a hook loads no agent that has nothing to do with it.
        has_fired_a_hook = f"{name.upper()}_PROJECT_DIR" in os.environ
        if has_fired_a_hook and name != installed_for and hooks_of(name).runs_other_agents_hooks:
            return name
    return ""


def is_redundant(borrower: str, event: str) -> bool:
    """Tell whether the agent has loopctl's hook for this event as its own too: from its driver, or installed."""
    return bool(os.environ.get(RUN_MARK)) or hooks_of(borrower).has_own_hook(event)
