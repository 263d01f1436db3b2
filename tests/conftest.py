import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support.case_insensitive_box import case_insensitive_box, case_insensitive_folder  # noqa: E402, F401
from tests.support.detached import detached  # noqa: E402, F401
from tests.support.gitea import gitea  # noqa: E402, F401
from tests.support.namespaces import enter_loopback_only_namespace, enter_private_mount_namespace  # noqa: E402
from tests.support.networks import network  # noqa: E402, F401
from tests.support.real_agents import real_agent  # noqa: E402, F401
from tests.support.sandbox import Sandbox  # noqa: E402
from tests.support.tools import link_system_programs, old_git  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--picture", type=Path, help="Save the README's picture as this file.")
    parser.addoption(
        "--git", metavar="VERSION", help="use this git from .tools, such as 2.34, in place of the system's"
    )


def pytest_configure(config):
    # Under nohup, every program that a test starts would inherit the ignoring of a closed terminal.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    enter_loopback_only_namespace()
    config.may_mount = enter_private_mount_namespace()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "real_agent" in item.fixturenames or item.path.parent.name == "crashes":
            item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A skip is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def system_programs(tmp_path_factory, pytestconfig):
    programs = link_system_programs(tmp_path_factory.mktemp("programs"))
    if version := pytestconfig.getoption("--git"):
        (programs / "git").unlink()
        (programs / "git").symlink_to(old_git(version))
    return programs


@pytest.fixture
def empty_box(tmp_path, system_programs, monkeypatch):
    """A sandbox with no repository yet. This process takes its environment too, for in-process calls."""
    sandbox = Sandbox(tmp_path, system_programs)
    for name in os.environ.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in sandbox.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    yield sandbox
    sandbox.close()


@pytest.fixture
def box(empty_box):
    """A sandbox with a repository of one commit at `box.repo`."""
    return empty_box.init()


@pytest.fixture(params=["system-git", "current-git"])
def box_with_each_git(empty_box, request):
    if request.param == "current-git":
        empty_box.use_current_git()
    return empty_box.init()
