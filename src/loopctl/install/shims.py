"""The shims' copies in `<common dir>/loopctl/`, and the file that tells them where loopctl is."""

import os
import shlex
import sys

import loopctl
from loopctl.install.hook_commands import agent_commands
from loopctl.install.plan import Plan
from loopctl.repository import Repository

# Each needs those before it, so they are written in this order and removed in the other.
_SHIMS = ("run-python", "agent-hook", "post-checkout")
_INSTALLATION = "installation"
_PACKAGE = os.path.dirname(os.path.abspath(loopctl.__file__))


def session_hook_commands(repo: Repository, agent_name: str) -> dict[str, str]:
    """The commands that install-hooks installs, made to work without changing a settings file or git hook."""
    refresh_shims(repo)
    return agent_commands(agent_name)


def refresh_shims(repo: Repository) -> None:
    plan = Plan(repo)
    plan_shims(plan)
    plan.apply()


def plan_shims(plan: Plan) -> None:
    summary = f"write the shims in {plan.repo.shown(plan.repo.data())}"
    for name, content in {_INSTALLATION: _installation(), **{name: shipped(name) for name in _SHIMS}}.items():
        plan.write(summary, plan.repo.data(name), content)


def plan_removing_shims(plan: Plan) -> None:
    summary = f"remove the shims from {plan.repo.shown(plan.repo.data())}"
    for name in (*reversed(_SHIMS), _INSTALLATION):
        plan.write(summary, plan.repo.data(name), None)


def shipped(name: str) -> bytes:
    """A file of hooks/, which a wheel holds inside the package and a checkout at its root."""
    in_wheel = os.path.join(_PACKAGE, "shims", name)
    in_checkout = os.path.join(_PACKAGE, os.pardir, os.pardir, "hooks", name)
    is_checkout = os.path.basename(os.path.dirname(_PACKAGE)) == "src"
    with open(in_checkout if is_checkout else in_wheel, "rb") as file:
        return file.read()


def _installation() -> bytes:
    # Hooks skip `site`, which costs more than the rest of Python's start, so what it found is written down.
    libraries = [folder for folder in sys.path if os.path.basename(folder) in ("site-packages", "dist-packages")]
    values = {
        "python": sys.executable,
        "package": _PACKAGE,
        "libraries": ":".join(libraries),
        "search_path": ":".join(dict.fromkeys(filter(os.path.isabs, os.get_exec_path()))),
    }
    return os.fsencode("".join(f"{name}={shlex.quote(value)}\n" for name, value in values.items()))
