"""Fire the installed hooks as an agent or git would, and see what comes of it."""

import json
import os
import subprocess
import tempfile

from loopctl.git.program import clean_environment, try_git
from loopctl.hooks.guard import PROBE

_WAIT_SECONDS = 60


def fire_agent_hook(command: str, checkout: str) -> bool:
    """Whether it saved a checkpoint. It records no conversation, and moves no loop."""
    payload = json.dumps({"cwd": checkout})
    return _answers(["/bin/sh", "-c", command], checkout, payload) == ["saved"]


def fire_git_hook(checkout: str, head: str) -> bool:
    """Whether ours ran. Other post-checkout hooks run too, so they are told that no branch has changed."""
    run = ["git", "hook", "run", "post-checkout", "--"]
    if "hook" not in (try_git(checkout, "--list-cmds=builtins") or "").split():  # Before git 2.36.
        hook = os.path.join(checkout, try_git(checkout, "rev-parse", "--git-path", "hooks/post-checkout") or "")
        run = ["/bin/sh", "-c", '"$0" "$@"', hook]
    return bool(_answers([*run, head, head, "0"], checkout, ""))


def _answers(argv: list[str], checkout: str, stdin: str) -> list[str]:
    with tempfile.NamedTemporaryFile("r", prefix="loopctl-probe-") as answers:
        env = {**clean_environment(), PROBE: answers.name, "CLAUDE_PROJECT_DIR": checkout}
        try:
            quiet = subprocess.DEVNULL
            subprocess.run(
                argv, cwd=checkout, env=env, input=stdin.encode(), stdout=quiet, stderr=quiet, timeout=_WAIT_SECONDS
            )
        except subprocess.TimeoutExpired:
            return []
        return answers.read().split()
