"""loopctl as users install it: outside the checkout, from a wheel and from a git URL."""

import shutil
import subprocess
import sys

import pytest

from tests.support.tools import PROJECT, TOOLS

SOURCES = ("pyproject.toml", "README.md", "src", "hooks")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo_and_its_hooks(box, source):
    pip = (sys.executable, "-m", "pip")
    offline = ("--quiet", "--no-index", "--find-links", TOOLS / "wheels")
    copy, venv = box.root / "source", box.root / "an environment"
    copy.mkdir()
    subprocess.run(["cp", "-R", *SOURCES, ".gitignore", copy], cwd=PROJECT, check=True)
    for command in ("init -q", "add -A", "commit -qm Source"):
        box.git(*command.split(), cwd=copy)
    package = f"git+file://{copy}"
    if source == "wheel":
        box.run(*pip, "wheel", *offline, "--no-deps", "--wheel-dir", box.root, copy)
        [package] = box.root.glob("loopctl-*.whl")
    box.run(sys.executable, "-m", "venv", "--without-pip", venv)
    box.run(*pip, "--python", venv / "bin/python", "install", *offline, "--no-compile", package)
    shutil.rmtree(copy)

    loopctl = venv / "bin/loopctl"
    story = box.run(loopctl, "demo", cwd=box.home).stdout
    assert all(text in story for text in ("?? notes.txt", "Found my half-written", "Demo passed"))
    assert not list((box.root / "tmp").iterdir())
    box.run(loopctl, "install-hooks")
    assert "FAIL" not in box.run(loopctl, "doctor").stdout
