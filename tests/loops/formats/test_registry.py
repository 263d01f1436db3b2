"""A format is one package and one line of the registry: nothing else in the source knows it."""

import os
import re
from pathlib import Path

import pytest

import loopctl
from loopctl.loops.formats.registry import FORMATS, excluded_folders, formats_in, loop_class
from tests.support.loops import add_phases, add_ralph, add_session

SOURCE = Path(loopctl.__file__).parent
MAY_NAME_A_FORMAT = ("loops/formats/registry.py", "driver/modes/ralph_plugin.py", "driver/plugin_silencing.py")
ADDERS = {
    "tasks": add_session,
    "phases": lambda box: add_phases(box, worktree=False),
    "ralph": lambda box: add_ralph(box.repo),
}


def mention_of(name):
    """Match the ways to name a format in code. Its bare name won't do, since `tasks` is also a word and a JSON key."""
    patterns = (
        rf"formats[./]{name}\b",
        rf"formats import .*\b{name}\b",
        rf"\b{FORMATS[name].class_name}\b",
        rf"{re.escape(FORMATS[name].place)}\b",
        rf"(?i:format|loop_class)\w*[ =!(\[]+(in \(.*)?[\"']{name}[\"']",
    )
    return re.compile("|".join(patterns))


@pytest.mark.parametrize(
    ("line", "is_mention"),
    [
        ("from loopctl.loops.formats.phases.loop import x", True),
        ("from loopctl.loops.formats import registry, phases", True),
        ("isinstance(loop, PhasesLoop)", True),
        ('os.path.join(root, ".claude/loop/state.yaml")', True),
        ('if record.format == "phases":', True),
        ('if loop.format in ("tasks", "phases"):', True),
        ('loop_class("phases")', True),
        ('typer.Option("--phases")', False),
        ('".claude/loopctl.toml"', False),
    ],
)
def test_what_counts_as_naming_a_format(line, is_mention):
    assert bool(mention_of("phases").search(line)) == is_mention


@pytest.mark.parametrize("name", FORMATS)
def test_no_format_is_named_outside_its_package(name):
    mention = mention_of(name)
    naming = []
    for path in SOURCE.rglob("*.py"):
        relative = path.relative_to(SOURCE).as_posix()
        if relative in MAY_NAME_A_FORMAT or relative.startswith(f"loops/formats/{name}/"):
            continue
        if mention.search(path.read_text()):
            naming.append(relative)
    assert naming == []


def test_every_package_is_registered():
    packages = {path.parent.name for path in (SOURCE / "loops/formats").glob("*/__init__.py")}
    assert packages == set(FORMATS)


@pytest.mark.parametrize("name", FORMATS)
def test_the_registry_looks_where_the_format_does(box, name):
    path = ADDERS[name](box)
    assert formats_in(str(box.repo)) == [name]
    assert loop_class(name).format == name
    assert loop_class(name).state_files(str(box.repo)) == [os.fspath(path)]


def test_the_folders_kept_out_of_git_status():
    assert excluded_folders() == [".claude/task-harness/sessions", ".claude/loop"]
