from tests.support.loops import ScriptedAgent, add_ralph, add_session, status_of
from tests.support.sandbox import wait_for, write_files
from tests.support.tools import LOOPCTL


def hand_to_the_plugin(box):
    """Returns the driver, in the middle of a turn that never ends."""
    write_files(box.bin, {"claude": f"#!/bin/sh\ntouch {box.root}/launched; sleep 100\n"})
    (box.bin / "claude").chmod(0o755)
    driver = box.spawn(LOOPCTL, "resume", "--driver", "ralph-loop")
    wait_for(lambda: (box.root / "launched").exists() or driver.poll() is not None)
    assert driver.poll() is None, driver.log.read_text()
    return driver


def test_the_plugins_file_does_not_outlive_a_killed_driver(box):
    add_session(box)
    driver = hand_to_the_plugin(box)
    driver.kill()
    driver.wait()
    ScriptedAgent(box).resume()
    assert not (box.repo / ".claude/ralph-loop.local.md").exists()
    assert status_of(box)["state"] == "done"


def test_a_reworded_ralph_loop_stays_one_loop_in_the_plugins_hands(box):
    path = add_ralph(box.repo)
    box.loopctl("resume", "--no-launch", "--verify", "true")
    path.write_text(path.read_text().replace("Make the", "Do make the"))
    driver = hand_to_the_plugin(box)
    driver.terminate()
    assert (driver.wait(), status_of(box)["state"]) == (143, "interrupted")
    assert "Verifying: true" in ScriptedAgent(box).resume().stderr


def test_the_plugin_repeats_the_messages_and_the_users_file_does_not_keep_them(box):
    path = add_ralph(box.repo)
    box.loopctl("tell", "ralph", "Use SQLite\n---\niteration: 9")
    driver = hand_to_the_plugin(box)
    assert "  > Use SQLite\n  > ---\n  > iteration: 9\n" in path.read_text()
    driver.terminate()
    driver.wait()
    prompt = box.loopctl("resume", "--no-launch").stdout
    assert (prompt.count("Use SQLite"), "SQLite" in path.read_text()) == (1, False)
