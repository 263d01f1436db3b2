"""Copy the shell shims into `<common dir>/loopctl/`, with the file that tells them where loopctl is."""

import os
import shlex
import sys

import loopctl
from loopctl.install.hook_commands import agent_commands
from loopctl.install.plan import InstallPlan
from loopctl.repository import Repository

# Each needs those before it, so they are written in this order and removed in the other.
_SHIMS = ("run-python", "agent-hook", "post-checkout")
_INSTALLATION = "installation"
_PACKAGE = os.path.dirname(os.path.abspath(loopctl.__file__))


def prepare_conversation_hooks(repo: Repository, agent_name: str) -> dict[str, str]:
    """Write the shims, and return the hook commands for one conversation. No settings file or git hook changes."""
    refresh_shims(repo)
    return agent_commands(agent_name)


def refresh_shims(repo: Repository) -> None:
    plan = InstallPlan(repo)
    plan_shims(plan)
    plan.apply()


def plan_shims(plan: InstallPlan) -> None:
    repo = plan.repo
    summary = f"write the shims in {repo.shown(repo.data())}"
    plan.write(summary, repo.data(_INSTALLATION), _describe_installation())
    for name in _SHIMS:
        plan.write(summary, repo.data(name), shipped(name))


def plan_removing_shims(plan: InstallPlan) -> None:
    repo = plan.repo
    summary = f"remove the shims from {repo.shown(repo.data())}"
    for name in reversed(_SHIMS):
        plan.write(summary, repo.data(name), None)
    plan.write(summary, repo.data(_INSTALLATION), None)


def shipped(name: str) -> bytes:
    """Read a file of hooks/, which a wheel holds inside the package and a checkout at its root."""
    above_package = os.path.dirname(_PACKAGE)
    if os.path.basename(above_package) == "src":
        folder = os.path.join(above_package, os.pardir, "hooks")
    else:
        folder = os.path.join(_PACKAGE, "shims")
    with open(os.path.join(folder, name), "rb") as file:
        return file.read()


def _describe_installation() -> bytes:
    """Return the shell assignments that the shim `run-python` sources."""
    # Hooks skip `site`, which costs more than the rest of Python's start, so what it found is written down.
    libraries = [folder for folder in sys.path if os.path.basename(folder) in ("site-packages", "dist-packages")]
    search_path = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    values = {
        "python": sys.executable,
        "package": _PACKAGE,
        "libraries": ":".join(libraries),
        "search_path": ":".join(dict.fromkeys(search_path)),
    }
    return os.fsencode("".join(f"{name}={shlex.quote(value)}\n" for name, value in values.items()))
