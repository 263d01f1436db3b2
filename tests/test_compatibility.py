"""Whatever a release offered must still be there. Additions are fine.

fixtures/released/ has a folder for each release, written by tests/support/released_interface.py.
"""

import json
import shlex
import shutil
import sys
from importlib.metadata import entry_points
from pathlib import Path

import pytest

import loopctl
from tests.support import released_interface
from tests.support.hooks import add_loop, checkpointed, write_script
from tests.support.json_scenario import JsonScenario
from tests.support.loops import SESSION_ID, ScriptedAgent, add_session
from tests.support.released_interface import RELEASED, SHIMS
from tests.support.sandbox import read_tree, write_files

RELEASES = {path.parent.name: json.loads(path.read_text()) for path in sorted(RELEASED.glob("*/interface.json"))}
each_release = pytest.mark.parametrize("version", RELEASES)


def lost(released, present, path=""):
    """Return a line for each key, list item or value of `released` that `present` lacks or has changed."""
    if isinstance(released, dict):
        lines = []
        for key, value in released.items():
            if key in present:
                lines += lost(value, present[key], f"{path}/{key}")
            else:
                lines.append(f"{path}/{key} is gone")
        return lines
    if isinstance(released, list):
        return [f"{path}: {item} is gone" for item in released if item not in present]
    if released != present:
        return [f"{path} was {released!r} and is {present!r}"]
    return []


def assert_nothing_lost(**present):
    assert RELEASES
    for version, interface in RELEASES.items():
        assert lost({part: interface[part] for part in present}, present, version) == []


@pytest.mark.parametrize(
    ("present", "expected"),
    [
        ({"flags": ["-y", "--new"], "days": 30, "new": 1}, []),
        ({"flags": [], "days": 30}, ["/flags: -y is gone"]),
        ({"flags": ["-y"]}, ["/days is gone"]),
        ({"flags": ["-y"], "days": 7}, ["/days was 30 and is 7"]),
    ],
)
def test_the_comparison_allows_only_additions(present, expected):
    assert lost({"flags": ["-y"], "days": 30}, present) == expected


def test_commands_flags_and_arguments(box):
    assert_nothing_lost(commands=released_interface.list_commands(box, sys.executable))


def test_error_kinds_keep_their_exit_codes(box):
    assert_nothing_lost(error_kinds=released_interface.list_error_kinds(box, sys.executable))


def test_settings_keep_their_defaults(box):
    assert_nothing_lost(settings=released_interface.list_settings(box))


def test_installed_hook_commands_are_spelled_the_same(box):
    assert_nothing_lost(hook_commands=released_interface.list_hook_commands(box))


def test_json_keys_exit_codes_and_record_keys(box):
    scenario = JsonScenario(box).play()
    # That restore must skip a file. The first release called this a success, which was a wrong result.
    assert scenario.exit_codes["restore"] == "1"
    exit_codes = scenario.exit_codes | {"restore": "0"}
    assert_nothing_lost(json_keys=scenario.json_keys, exit_codes=exit_codes, record_keys=scenario.record_keys)


def test_the_ways_to_start_loopctl(box):
    [script] = entry_points(group="console_scripts", name="loopctl")
    assert script.value == "loopctl.cli.main:main"
    for launch in (("-m", "loopctl"), ("-c", "from loopctl.cli.main import main; main()")):
        assert box.run(sys.executable, *launch, "--version").stdout == f"loopctl {loopctl.__version__}\n"


def test_an_older_resume_all_can_start_this_version_for_a_loop(box):
    add_session(box)
    driver = ScriptedAgent(box, {"task:5": ["hang last-task", "promise"]}).resume_until("last-task")
    driver.terminate()
    driver.wait(30)
    assert box.json("resume", f"--unattended={SESSION_ID}")["outcome"] == "done"


def install_released_shims(box, version, package=None):
    """Lay out the files that this release installed, as they are once its package has been upgraded in place."""
    data = box.repo / ".git/loopctl"
    installation = {
        "python": sys.executable,
        "package": str(package or Path(loopctl.__file__).parent),
        "libraries": ":".join(folder for folder in sys.path if folder.endswith("site-packages")),
        "search_path": box.env["PATH"],
    }
    write_files(data, {"installation": "".join(f"{key}={shlex.quote(value)}\n" for key, value in installation.items())})
    write_files(data, {name: (RELEASED / version / "shims" / name).read_bytes() for name in SHIMS})


def assert_released_shims_ran_cleanly(box, version):
    data = box.repo / ".git/loopctl"
    assert [path.read_text() for path in (data / "hooks.log", data / "hook-failure") if path.exists()] == []
    for name in SHIMS:
        assert (data / name).read_bytes() == (RELEASED / version / "shims" / name).read_bytes()


def fire(box, command, worktree):
    box.run("/bin/sh", "-c", command, cwd=worktree, input=json.dumps({"session_id": "talk", "cwd": str(worktree)}))


@each_release
@pytest.mark.parametrize("agent", released_interface.AGENT_SETTINGS)
def test_released_shims_save_a_checkpoint_at_each_event(box, version, agent):
    worktree = box.add_worktree()
    install_released_shims(box, version)
    for event, [command] in RELEASES[version]["hook_commands"][agent].items():
        shutil.rmtree(box.repo / ".git/loopctl/throttle", ignore_errors=True)
        write_files(worktree, {"draft.txt": event})
        fire(box, command, worktree)
        assert event in checkpointed(box, "draft.txt")
    assert_released_shims_ran_cleanly(box, version)


@each_release
@pytest.mark.parametrize("place", ["file", "config", "manager"])
def test_released_shims_recover_a_worktree_at_checkout(box, version, place):
    worktree = add_loop(box)
    box.loopctl("checkpoint", cwd=worktree)
    files = read_tree(worktree)
    install_released_shims(box, version)
    if place == "file":
        script = (RELEASED / version / "shims/git-hook").read_text()
    else:
        # From a hook file, the command runs as git 2.54 would run it from the config: with the arguments appended.
        [command] = RELEASES[version]["hook_commands"]["git"][place]
        script = f'#!/bin/sh\n{command} "$@"\n'
    write_script(box.repo / ".git/hooks/post-checkout", script)

    shutil.rmtree(worktree)
    box.git("switch", "--detach", "HEAD")
    assert read_tree(worktree) == files
    assert_released_shims_ran_cleanly(box, version)


@each_release
def test_released_shims_relink_after_an_upgrade_moved_the_package(box, version):
    install_released_shims(box, version, package=box.root / "gone")
    write_files(box.repo, {"draft.txt": "draft"})
    [command] = RELEASES[version]["hook_commands"]["claude"]["Stop"]
    fire(box, command, box.repo)
    assert checkpointed(box, "draft.txt") == {"draft"}
    assert str(Path(loopctl.__file__).parent) in (box.repo / ".git/loopctl/installation").read_text()
