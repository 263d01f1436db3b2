import shutil
import subprocess

import pytest

from tests.crashes.faults import fill_disk


@pytest.fixture
def small_disk(tmp_path, request):
    """Also for kills, where it spares the fsyncs: they matter only when the power fails."""
    if not request.config.may_mount:
        if request.getfixturevalue("fault") is fill_disk:
            pytest.skip("filling a disk needs leave to mount one")
        yield
        return
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "loopctl-test", tmp_path], check=True)
    yield
    subprocess.run([shutil.which("umount"), "--lazy", tmp_path], check=True)
