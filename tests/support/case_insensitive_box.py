"""A sandbox whose repository lies on a file system that ignores case."""

import ctypes.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.sandbox import wait_for

SERVER = Path(__file__).with_name("case_insensitive_fs.py")


@pytest.fixture
def case_insensitive_folder(tmp_path, request):
    """An empty folder in which neither the case nor the Unicode form of a name matters."""
    folder = tmp_path.resolve() / "volume"
    folder.mkdir()
    if (tmp_path / "VOLUME").exists():
        yield folder  # The machine's own file system is one.
        return
    if not (request.config.may_mount and os.path.exists("/dev/fuse") and ctypes.util.find_library("fuse")):
        pytest.skip("a file system that ignores case needs libfuse 2, /dev/fuse and leave to mount")
    backing = tmp_path / "backing"
    backing.mkdir()
    with subprocess.Popen([sys.executable, SERVER, backing, folder], stdin=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: folder.is_mount() or server.poll() is not None)
            assert server.poll() is None, "the file system could not be mounted"
            yield folder
        finally:
            server.terminate()  # It unmounts on its way out.


@pytest.fixture
def case_insensitive_box(case_insensitive_folder, empty_box):
    """Like `box`, with the repository at `volume/code/repo`. Everything below `volume` ignores case."""
    empty_box.repo = case_insensitive_folder / "code/repo"
    return empty_box.init()
