"""Fire the installed hooks as an agent or git would, and see what comes of it."""

import json
import os
import subprocess
import tempfile

from loopctl.agents.registry import AGENT_NAMES, hooks_of
from loopctl.git.program import clean_environment, try_git
from loopctl.hooks.failure_guard import PROBE

_WAIT_SECONDS = 60
_NO_BRANCH_CHANGED = "0"


def fire_agent_hook(command: str, checkout: str) -> bool:
    """Run an agent's hook command, and tell whether it saved. It records no conversation, and moves no loop."""
    payload = json.dumps({"cwd": checkout})
    return _probe(["/bin/sh", "-c", command], checkout, stdin=payload) == ["saved"]


def fire_git_hook(checkout: str, head: str) -> bool:
    """Run post-checkout, and tell whether ours ran. Other hooks run too, so they are told that nothing changed."""
    argv = [*_post_checkout_command(checkout), head, head, _NO_BRANCH_CHANGED]
    return bool(_probe(argv, checkout))


def _post_checkout_command(checkout: str) -> list[str]:
    builtins = try_git(checkout, "--list-cmds=builtins") or ""
    if "hook" in builtins.split():  # git has had it since 2.36.
        return ["git", "hook", "run", "post-checkout", "--"]
    hook = try_git(checkout, "rev-parse", "--git-path", "hooks/post-checkout") or ""
    return ["/bin/sh", "-c", '"$0" "$@"', os.path.join(checkout, hook)]


def _probe(argv: list[str], checkout: str, stdin: str = "") -> list[str]:
    """Run a command, and return what the hooks that it fired have reported."""
    with tempfile.NamedTemporaryFile("r", prefix="loopctl-probe-") as answers:
        try:
            subprocess.run(
                argv,
                cwd=checkout,
                env={**clean_environment(), **_project_variables(checkout), PROBE: answers.name},
                input=stdin.encode(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_WAIT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return []
        return answers.read().split()


def _project_variables(checkout: str) -> dict[str, str]:
    """Name the checkout as each agent does to its hooks, in place of any project that this process inherited."""
    variables = [hooks_of(name).project_variable for name in AGENT_NAMES]
    return {variable: checkout for variable in variables if variable}
