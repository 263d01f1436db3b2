from tests.support.loops import (
    add_phases,
    add_session,
    on_terminal,
    phases_worktree,
)


def test_with_several_loops_a_script_gets_the_list_and_a_terminal_a_picker(box):
    add_session(box, "alpha")
    add_session(box, "finished", status="completed")
    add_phases(box)
    listing = box.loopctl("resume", "--dry-run", expect=2).stderr
    assert ("alpha" in listing, "dark-mode" in listing, "finished" in listing) == (True, True, False)
    assert box.json("resume", "--dry-run", cwd=phases_worktree(box))["id"] == "dark-mode"
    picker = on_terminal(box, "resume", "--dry-run")
    picker.expect("Which loop")
    picker.sendline("2")
    assert "Session:      dark-mode" in picker.read()


def test_completion_offers_loop_ids(box):
    add_phases(box)
    env = {"_LOOPCTL_COMPLETE": "complete_bash", "COMP_WORDS": "loopctl resume da", "COMP_CWORD": "2"}
    assert box.loopctl(env=env).stdout == "dark-mode\n"
