"""The programs that `make tools` installs, and the PATH that tests see."""

import os
import shutil
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
FIXTURES = PROJECT / "fixtures"
TOOLS = PROJECT / ".tools"
LOOPCTL = Path(sys.executable).with_name("loopctl")
AGENT_PROGRAMS = {"claude", "codex", "gemini", "copilot", "opencode"}
# gh would use the machine's login, and systemd-inhibit would take a real lock over the system bus.
_REACH_THE_MACHINE = {"gh", "systemd-inhibit"}


def npm_tool(name):
    return _installed(TOOLS / "npm/node_modules/.bin" / name, "npm")


def conda_tool(name):
    return _installed(TOOLS / "conda/bin" / name, "micromamba")


def old_git(version):
    return _installed(TOOLS / f"git-{version}/bin/git", "micromamba")


def gitea_program():
    return _installed(TOOLS / "gitea/bin/gitea", "micromamba")


def _installed(path, installer):
    if not path.exists():
        pytest.skip(f"{path.name} is not in .tools; `make tools` needs {installer} for it")
    return path


def link_system_programs(folder):
    """Fill `folder` with the system's programs, less any agent: a test must never launch the machine's own."""
    folder.mkdir(parents=True, exist_ok=True)
    programs = {entry.name: entry.path for system in ("/bin", "/usr/bin") for entry in os.scandir(system)}
    programs |= {name: path for name in ("git", "node") if (path := shutil.which(name))}
    programs |= {"loopctl": LOOPCTL}
    for name, path in programs.items():
        if name not in AGENT_PROGRAMS | _REACH_THE_MACHINE:
            (folder / name).symlink_to(path)
    return folder
