"""State that was lost between runs comes back from checkpoints."""

import shutil

import pytest

from tests.support.loops import (
    SESSION_ID,
    ScriptedAgent,
    add_phases,
    add_ralph,
    add_session,
    phases_worktree,
    session_folder,
    status_of,
)
from tests.support.sandbox import read_tree, write_files


def test_one_resume_undoes_the_loss_of_everything(box_with_each_git):
    box = box_with_each_git
    add_phases(box)
    worktree = phases_worktree(box)
    box.commit({"gone.txt": "1", "old-name.txt": "2", "both.txt": "3"}, cwd=worktree)
    write_files(worktree, {"both.txt": "staged", "image.bin": bytes(range(256)), "run.sh": "#!/bin/sh\n"})
    box.git("add", "both.txt", cwd=worktree)
    box.git("mv", "old-name.txt", "new-name.txt", cwd=worktree)
    write_files(worktree, {"both.txt": "unstaged", "src/new.py": "untracked"})
    (worktree / "gone.txt").unlink()
    (worktree / "run.sh").chmod(0o755)
    (worktree / "link").symlink_to("README.md")

    def everything():
        return (
            read_tree(worktree),
            box.git("status", "--porcelain=v2", "-b", cwd=worktree),
            read_tree(session_folder(box)),
        )

    before, position = everything(), box.json("resume", "--dry-run")["report"]
    box.loopctl("checkpoint", cwd=worktree)
    shutil.rmtree(worktree)
    for command in ("worktree prune", "branch -D loop/dark-mode", "clean -ffdx", "gc -q --prune=now"):
        box.git(*command.split())

    assert (status_of(box)["state"], status_of(box)["next"]) == ("ended", "loopctl resume dark-mode")
    assert "No loop session found" in box.loopctl("resume", expect=1).stderr
    assert box.json("resume", "--all")["loops"] == []
    assert box.json("resume", "dark-mode", "--no-launch")["report"] == position
    assert everything() == before


@pytest.mark.parametrize("damage", [b"", b"status: buil"])
@pytest.mark.parametrize(("add", "loop_id"), [(add_phases, "dark-mode"), (add_session, SESSION_ID)])
def test_a_corrupt_state_is_restored_only_by_id_and_its_copy_kept(box, add, loop_id, damage):
    path = add(box)
    box.loopctl("resume", "--no-launch")
    path.write_bytes(damage)
    box.loopctl("checkpoint", cwd=status_of(box)["worktree"])
    assert status_of(box)["state"] == "corrupt"
    assert f"loopctl resume {loop_id}" in box.loopctl("resume", expect=1).stderr
    assert path.read_bytes() == damage
    ScriptedAgent(box).resume(loop_id)
    assert path.with_name(f"{path.name}.damaged").read_bytes().strip() == damage


def test_a_missing_session_directory_is_restored(box):
    add_phases(box)
    box.loopctl("resume", "--no-launch")
    documents = read_tree(session_folder(box))
    shutil.rmtree(session_folder(box))
    box.loopctl("checkpoint", cwd=phases_worktree(box))
    assert "session directory is missing" in status_of(box)["why"]
    assert "Resuming from: Build" in box.loopctl("resume", "--no-launch").stdout
    assert read_tree(session_folder(box)) == documents


def test_a_loop_that_a_second_one_overwrote_is_listed_and_both_resume(box):
    add_ralph(box.repo, "The first prompt")
    box.loopctl("checkpoint")
    add_ralph(box.repo, "The second prompt")
    second, first = box.json("status")["loops"]
    assert (second["id"], first["state"]) == ("ralph", "ended")
    agent = ScriptedAgent(box)
    agent.resume(first["id"])
    [second] = [loop for loop in box.json("status")["loops"] if loop["state"] == "ended"]
    agent.resume(second["id"])
    assert [turn["prompt"].partition("\n")[0] for turn in agent.turns] == ["The first prompt", "The second prompt"]


def test_a_ralph_loop_comes_back_with_the_worktree_that_held_its_file(box):
    worktree = box.add_worktree("a")
    add_ralph(worktree, iteration=7)
    write_files(worktree, {"work.txt": "half"})
    box.loopctl("checkpoint", cwd=worktree)
    shutil.rmtree(worktree)
    agent = ScriptedAgent(box, {"*": "grep -q half work.txt && promise"})
    assert "Resuming from: iteration 7" in agent.resume("ralph-loop-a").stdout


def test_a_committed_copy_in_another_worktree_does_not_stand_in_for_lost_state(box):
    path = add_session(box)
    box.git("add", "-f", ".claude")
    box.git("commit", "-qm", "By accident")
    box.add_worktree()
    box.loopctl("set", "tasks.2.status=complete", "tasks.3.status=complete")
    path.unlink()
    agent = ScriptedAgent(box)
    agent.resume(SESSION_ID)
    assert [(turn["step"], turn["cwd"]) for turn in agent.turns] == [("task:5", str(box.repo))]
