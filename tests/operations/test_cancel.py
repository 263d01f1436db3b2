import shutil
import signal

import pytest

from loopctl.system.process_identity import identify
from tests.support.loops import (
    TREE,
    ScriptedAgent,
    add_phases,
    add_session,
    once,
    status_of,
    tree_of,
)
from tests.support.sandbox import wait_for
from tests.support.tools import LOOPCTL


def test_cancel_ends_a_verify_or_setup_command_and_completes_nothing(box):
    agent = ScriptedAgent(box)
    for name in ("verify", "setup"):
        command = f"touch {box.root}/{name}; sleep 100"
        driver = box.spawn(LOOPCTL, "start", "Do", "--name", name, agent.flag, f"--{name}", command)
        wait_for((box.root / name).exists)
        box.loopctl("cancel", name)
        assert (driver.wait(), status_of(box, name)["progress"]) == (5, "0/1 tasks")


def test_cancel_stops_a_driver_that_was_still_repairing(box):
    box.commit({".gitattributes": "README.md filter=slow\n"})
    agent = ScriptedAgent(box, {"*": "hang turn"})
    box.loopctl("start", "Do", "--name", "x", "--no-launch")
    shutil.rmtree(box.repo / ".claude/worktrees/loop-x")
    wait = f"touch {box.root}/repairing; until grep -rq cancelled {box.repo}/.claude/task-harness; do sleep 0.1; done"
    box.git("config", "filter.slow.smudge", f"{once(box, wait)}; cat")
    driver = box.spawn(LOOPCTL, "resume", agent.flag)
    wait_for((box.root / "repairing").exists)
    box.loopctl("cancel")
    assert driver.wait() != -signal.SIGKILL
    assert status_of(box)["state"] == "cancelled"


@pytest.mark.parametrize(("add", "word"), [(add_session, '"cancelled"'), (add_phases, "status: cancelled")])
def test_cancel_stops_a_live_driver(box, add, word):
    path = add(box)
    agent = ScriptedAgent(box, {"*": TREE})
    driver = agent.resume_until("tree")
    assert "stopped its driver" in box.loopctl("cancel").stdout
    assert driver.wait() == 5
    assert [pid for pid in tree_of(agent) if identify(pid)] == []
    assert word in path.read_text()
    assert status_of(box)["state"] == "cancelled"
