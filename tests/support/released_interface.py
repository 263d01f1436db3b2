"""List everything in an installed loopctl that scripts, settings files and hooks can depend on.

To add a release to fixtures/released/, install it in an environment of its own and run:

    python -m tests.support.released_interface THAT_ENVIRONMENT/bin/python

The installation is used from outside, so the same code lists an old release and the present source.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from tests.support.hooks import write_script
from tests.support.json_scenario import JsonScenario
from tests.support.sandbox import Sandbox, write_files
from tests.support.tools import FIXTURES, link_system_programs

RELEASED = FIXTURES / "released"
SHIMS = ("run-python", "agent-hook", "post-checkout")
AGENT_SETTINGS = {
    "claude": "repo/.claude/settings.local.json",
    "codex": "home/.codex/hooks.json",
    "gemini": "home/.gemini/settings.json",
}

# Help leaves out hidden flags, so this catches the parser that the entry point builds, and reads that.
_LIST_COMMANDS = """
import json, sys, typer
from loopctl.cli.main import main

def spellings(command):
    positions = [each for each in command.params if each.param_type_name == "argument"]
    found = []
    for number, argument in enumerate(positions, 1):
        found.append(f"argument {number}")
        if not argument.required:
            found.append(f"argument {number} may be left out")
        if argument.nargs == -1:
            found.append(f"argument {number} may be repeated")
    for option in command.params:
        if option in positions:
            continue
        for name in option.opts:
            found.append(name if option.is_flag else f"{name} VALUE")
            found += [f"{name} {choice}" for choice in getattr(option.type, "choices", ())]
            if option.multiple:
                found.append(f"{name} may be repeated")
    return found

def print_commands(app, *arguments, **options):
    root = typer.main.get_command(app)
    print(json.dumps({name: spellings(each) for name, each in {"loopctl": root, **root.commands}.items()}))

typer.Typer.__call__ = print_commands
sys.argv = ["loopctl", "--help"]
main()
"""

# Some errors are hard to bring about, so the classes are asked, in whichever module they are.
_LIST_ERROR_KINDS = """
import importlib, json, pkgutil, loopctl

codes = {}
for found in pkgutil.walk_packages(loopctl.__path__, "loopctl."):
    if found.name != "loopctl.__main__":
        for value in vars(importlib.import_module(found.name)).values():
            if isinstance(value, type) and issubclass(value, Exception) and "kind" in vars(value):
                codes[value.kind] = value.exit_code
if "interrupted" in codes:
    codes["interrupted"] = "128 + the signal"  # The class can't say, but the scenario checks one.
print(json.dumps(codes))
"""


def use_installation(box, python):
    """Put the `loopctl` beside that Python first on the sandbox's PATH."""
    box.install(Path(python).with_name("loopctl"))


def list_commands(box, python):
    return json.loads(box.run(python, "-c", _LIST_COMMANDS).stdout)


def list_error_kinds(box, python):
    return json.loads(box.run(python, "-c", _LIST_ERROR_KINDS).stdout)


def list_settings(box):
    return json.loads(box.run("loopctl", "config", "--json").stdout)["settings"]


def list_hook_commands(box):
    """Install every hook, and return the commands that went into other programs' files."""
    box.run("loopctl", "install-hooks", *(f"--agent={agent}" for agent in AGENT_SETTINGS))
    commands = {agent: _commands_by_event(box.root / path) for agent, path in AGENT_SETTINGS.items()}
    commands["git"] = {"config": [box.git("config", "hook.loopctl.command")], "manager": [_line_for_husky(box)]}
    return commands


def _commands_by_event(settings_file):
    commands = {}
    for event, groups in json.loads(settings_file.read_text())["hooks"].items():
        commands[event] = [hook["command"] for group in groups for hook in group["hooks"]]
    return commands


def _line_for_husky(box):
    """Install again as husky's user with an old git on PATH, since only then does a hook manager get a line."""
    write_script(box.root / "old/git", "#!/bin/sh\necho git version 2.40.0\n")
    write_files(box.repo, {".husky/_/h": "# husky\n"})
    box.git("config", "core.hooksPath", ".husky/_")
    box.run("loopctl", "install-hooks", env={"PATH": f"{box.env['PATH']}:{box.root / 'old'}"})
    return (box.repo / ".husky/post-checkout").read_text().strip()


def _add_release(python, scratch):
    programs = link_system_programs(scratch / "programs")
    box = Sandbox(scratch / "hooks", programs).init()
    use_installation(box, python)
    scenario_box = Sandbox(scratch / "scenario", programs).init()
    use_installation(scenario_box, python)
    try:
        scenario = JsonScenario(scenario_box).play()
    finally:
        scenario_box.close()
    assert not scenario.lists_never_filled(), f"The scenario must fill these too: {scenario.lists_never_filled()}"
    interface = {
        "commands": list_commands(box, python),
        "error_kinds": list_error_kinds(box, python),
        "settings": list_settings(box),
        "hook_commands": list_hook_commands(box),
        "exit_codes": scenario.exit_codes,
        "json_keys": scenario.json_keys,
        "record_keys": scenario.record_keys,
    }

    folder = RELEASED / box.run("loopctl", "--version").stdout.split()[-1]
    (folder / "shims").mkdir(parents=True)  # This fails for a release that is listed, whose list must never change.
    (folder / "interface.json").write_text(json.dumps(interface, indent=1) + "\n")
    for name in SHIMS:
        shutil.copyfile(box.repo / ".git/loopctl" / name, folder / "shims" / name)
    shutil.copyfile(box.repo / ".git/hooks/post-checkout", folder / "shims/git-hook")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="released-") as scratch:
        _add_release(Path(sys.argv[1]).absolute(), Path(scratch))
