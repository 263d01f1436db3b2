"""Scenarios with a remote, and a second clone. The command runs in `box.repo`."""

import json
import shutil

from tests.crashes.faults import run_with_fault
from tests.crashes.scenarios import Scenario, is_saved
from tests.support.clones import card_of, clone, published_files, remote_refs, start, with_remote
from tests.support.loops import COMMIT, ScriptedAgent, worktree_of
from tests.support.sandbox import read_tree, write_files
from tests.support.uncommitted_work import cli_json

VERIFY = "test -f auth.txt"
TAKE_UP = ("resume", "auth", "--no-launch", "--accept-commands")


def leave_work(box, worktree, text):
    write_files(worktree, {"draft.txt": text, "staged.txt": text})
    box.git("add", "staged.txt", cwd=worktree)


def half_done_loop(box):
    """It has done the first task of three."""
    start(box, ScriptedAgent(box, {"task": COMMIT}), "auth", "--verify", VERIFY, "--max-turns=1", expect=None)
    leave_work(box, worktree_of(box, "auth"), "first")


def idea(box):
    worktree = box.add_worktree("idea")
    box.commit({"one.txt": "committed"}, cwd=worktree)
    leave_work(box, worktree, "first")
    return worktree


def work_in(box, worktree):
    status = box.git("status", "--porcelain=v2", "--branch", cwd=worktree)
    return read_tree(worktree), status


def parcel_of(box, remote):
    return box.git("--git-dir", remote, "rev-parse", f"{remote_refs(box, remote)[0]}^1")


def assert_state_has_its_verify_command(box):
    if (box.repo / ".claude/task-harness/sessions/auth.json").exists():
        [record] = box.repo.glob(".git/loopctl/loops/*/record.json")
        assert VERIFY in record.read_text()


def hand_off(box, remote, target, worktree):
    before = work_in(box, worktree)

    def untouched():
        assert work_in(box, worktree) == before

    def published_once(seen):
        untouched()
        [ref] = remote_refs(box, remote)
        name = ref.rpartition("/")[2].rpartition("-")[0]
        assert {"draft.txt", "staged.txt"} <= set(published_files(box, remote, name))
        assert card_of(box, remote, name)["term"] == 0

    return Scenario(("handoff", target), untouched, published_once)


def hand_off_loop(box):
    half_done_loop(box)
    return hand_off(box, with_remote(box), "auth", worktree_of(box, "auth"))


def hand_off_worktree(box):
    return hand_off(box, with_remote(box), "loop/idea", idea(box))


def take_up(box, remote, other):
    """The loop must end up as `other` has handed it off."""
    worktree = worktree_of(box, "auth")
    sent, parcel = work_in(other, worktree_of(other, "auth")), parcel_of(box, remote)

    def whole_or_not_used():
        assert_state_has_its_verify_command(box)
        links = box.repo.glob(".git/loopctl/loops/*/remote.json")
        if any(json.loads(link.read_text())["arriving"] for link in links):
            assert run_with_fault(box, ("handoff", "auth")).code != 0
            assert run_with_fault(box, ("resume", "auth", "--offline", "--no-launch")).code != 0
            assert parcel_of(box, remote) == parcel

    def arrived(seen):
        assert work_in(box, worktree) == sent
        assert_state_has_its_verify_command(box)
        [loop] = cli_json(box, "status")["loops"]
        assert loop["id"] == "auth"
        assert box.git("--git-dir", remote, "show", f"{parcel_of(box, remote)}^1^4:draft.txt") == sent_draft
        assert card_of(box, remote, "auth")["progress"] == progress

    sent_draft = (worktree_of(other, "auth") / "draft.txt").read_text()
    progress = card_of(box, remote, "auth")["progress"]
    return Scenario(TAKE_UP, whole_or_not_used, arrived, leaving_branches=("loop/auth",))


def take_up_in_fresh_clone(box):
    remote = with_remote(box)
    other = clone(box, "other", remote)
    half_done_loop(other)
    other.loopctl("handoff", "auth")
    return take_up(box, remote, other)


def go_back_to_changed_worktree(box):
    remote = with_remote(box)
    half_done_loop(box)
    box.loopctl("handoff", "auth")
    other = clone(box, "other", remote)
    other.loopctl(*TAKE_UP)
    other.commit({"there.txt": "committed there"}, cwd=worktree_of(other, "auth"))
    leave_work(other, worktree_of(other, "auth"), "second")
    other.loopctl("handoff", "auth")
    box.commit({"here.txt": "committed here"}, cwd=worktree_of(box, "auth"))
    write_files(worktree_of(box, "auth"), {"draft.txt": "edited here"})
    scenario = take_up(box, remote, other)
    arrived = scenario.after_rerun

    def both_are_kept(seen):
        arrived(seen)
        assert is_saved(box, "committed here")
        pinned = [saved["id"] for saved in cli_json(box, "checkpoints", "auth")["checkpoints"] if saved["pinned"]]
        assert "edited here" in [box.git("show", f"{saved}^4:draft.txt") for saved in pinned]

    scenario.after_rerun = both_are_kept
    return scenario


def recover_branch(box):
    remote = with_remote(box)
    other = clone(box, "other", remote)
    sent = work_in(other, idea(other))
    other.loopctl("handoff", "loop/idea")
    shutil.rmtree(other.repo)

    def arrived(seen):
        assert work_in(box, worktree_of(box, "idea")) == sent

    return Scenario(("recover", "loop/idea"), after_rerun=arrived)


SCENARIOS = {
    "hand off a loop": hand_off_loop,
    "hand off a worktree": hand_off_worktree,
    "take up in a fresh clone": take_up_in_fresh_clone,
    "go back to a changed worktree": go_back_to_changed_worktree,
    "recover a branch": recover_branch,
}
