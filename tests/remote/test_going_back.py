"""What a machine has of its own, when a loop comes to it or comes back."""

import re
import shutil

import pytest

from tests.support.clones import card_of, clone, everything_in, remote_refs, start, with_remote
from tests.support.leases import out_of_reach
from tests.support.live_plans import DOCS, DRAW, MAIL, PARSE, WORK, PlannedLoop, checklist
from tests.support.loops import ScriptedAgent, status_of, worktree_of
from tests.support.sandbox import read_tree, write_files
from tests.support.travels import BLOCK, EXIT_NEEDS_YOU, blocked_loop, carry_back, carry_worktree, go_on


@pytest.mark.parametrize("plan_there", ["committed", "older", "absent"])
def test_the_plan_is_followed_whatever_the_other_checkout_has(box, plan_there):
    first_version = checklist(PARSE, DRAW) if plan_there == "older" else checklist(PARSE, DRAW, MAIL)
    loop = PlannedLoop(box, first_version, {"task:2": [BLOCK, WORK]}, tracked=plan_there != "absent")
    remote = with_remote(box)
    loop.edit(checklist(PARSE, DRAW, MAIL))
    loop.start(expect=EXIT_NEEDS_YOU)
    other = clone(box, "other", remote)

    other.loopctl("resume", "ferries", "--accept-commands")

    assert loop.tasks_run == [PARSE, DRAW, DRAW, MAIL]
    assert other.git("status", "--porcelain") == ""
    if plan_there != "absent":
        all_done = checklist(PARSE, DRAW, MAIL, ticked=(PARSE, DRAW, MAIL))
        assert other.git("show", "loop/ferries:plan.md") + "\n" == all_done


@pytest.mark.parametrize("added_here", [(), (DOCS,)], ids=["untouched here", "edited here too"])
def test_a_task_that_was_added_elsewhere_outlasts_the_older_plan_here(box, added_here):
    loop = PlannedLoop(box, checklist(PARSE, DRAW), {"*": BLOCK})
    remote = with_remote(box)
    loop.start(expect=EXIT_NEEDS_YOU)
    other = clone(box, "other", remote)
    go_on(other, loop.agent, name="ferries")
    write_files(other.repo, {"plan.md": checklist(PARSE, DRAW, MAIL)})
    go_on(other, loop.agent, name="ferries")
    loop.edit(checklist(PARSE, DRAW, *added_here))

    loop.resume()

    assert loop.tasks_run[3:] == [PARSE, DRAW, *added_here, MAIL]
    assert (box.repo / "plan.md").read_text() == checklist(PARSE, DRAW, *added_here)


def test_messages_told_offline_are_kept_and_withdrawn_ones_are_not(box):
    remote = with_remote(box)
    agent = blocked_loop(box)
    box.loopctl("tell", "auth", "Use MySQL")
    other = clone(box, "other", remote)
    away = remote.rename(box.root / "away.git")
    box.loopctl("tell", "auth", "Mind the tests")
    away.rename(remote)
    go_on(other, agent)
    other.loopctl("tell", "auth", "--forget")
    other.loopctl("tell", "auth", "Use SQLite")

    go_on(box, agent)

    prompt = agent.turns[-1]["prompt"]
    assert ["Use MySQL" in prompt, "Mind the tests" in prompt, "Use SQLite" in prompt] == [False, True, True]


@pytest.mark.parametrize("with_branch", [False, True])
def test_a_loop_comes_back_to_a_deleted_worktree(box, with_branch):
    remote = with_remote(box, always_save=["*.mine"])
    agent = blocked_loop(box, "echo draft > draft; echo mine > notes.mine")
    other = clone(box, "other", remote)
    go_on(other, agent, "git add -A; git commit -qm elsewhere; echo more > more")
    here = worktree_of(box, "auth")
    shutil.rmtree(here)
    if with_branch:
        box.git("worktree", "prune")
        box.git("branch", "-D", "loop/auth")

    go_on(box, agent)

    assert box.git("rev-parse", "loop/auth") == other.git("rev-parse", "loop/auth")
    assert box.git("status", "--porcelain", cwd=here) == "?? more\n?? notes.mine"


def test_nothing_of_the_same_name_is_overwritten(box):
    remote = with_remote(box)
    agent = blocked_loop(box, "echo draft > draft")
    card = card_of(box, remote, "auth")
    other = clone(box, "other", remote)
    remote_id = card["ref"].rpartition("/")[2]

    def refusal():
        result = other.loopctl("resume", remote_id, "--accept-commands", expect=1)
        assert card_of(box, remote, "auth") == card
        return result.stderr

    other.git("branch", "loop")
    assert "branch loop here leaves no room" in refusal()
    assert "leaves no room" in other.loopctl("resume", remote_id, "--dry-run", expect=1).stderr
    other.git("switch", "-q", "loop")
    other.git("branch", "-m", "loop/auth")
    assert "is checked out in" in refusal()
    other.commit({"mine": "mine\n"})
    other.git("switch", "-q", "main")
    assert "has commits that it lacks" in refusal()
    other.git("branch", "-m", "loop/auth", "mine")
    write_files(worktree_of(other, "auth"), {"mine": "mine\n"})
    assert "is in its way" in refusal()
    assert list(read_tree(worktree_of(other, "auth"))) == ["mine"]
    shutil.rmtree(worktree_of(other, "auth"))
    other.loopctl("remote", "unset")
    start(other, agent, "auth", expect=EXIT_NEEDS_YOU)
    with_remote(other, remote)
    assert "this clone's own auth is in its place" in refusal()


def test_two_loops_of_one_name_are_told_apart_by_their_ids(box):
    remote = with_remote(box)
    agent = blocked_loop(box, "echo first > draft")
    [first] = remote_refs(box, remote)
    first_id = first.rpartition("/")[2]
    blocked_loop(clone(box, "second", remote), "echo second > draft")
    third = clone(box, "third", remote)

    assert first_id in third.loopctl("resume", "auth", expect=2).stderr
    go_on(third, agent, name=first_id)

    assert (worktree_of(third, "auth") / "draft").read_text() == "first\n"


def test_fetching_leaves_local_checkpoints_and_fetch_head_alone(box):
    remote = with_remote(box)
    agent = ScriptedAgent(box, {"*": f"echo draft > draft; {BLOCK}"})
    start(box, agent, "auth", expect=EXIT_NEEDS_YOU)
    other = clone(box, "other", remote)
    for key, value in {"fetch.prune": "true", "fetch.pruneTags": "true"}.items():
        other.git("config", key, value)
    other.git("fetch", "-q")
    other.git("config", "--add", "remote.origin.fetch", "+refs/loopctl/*:refs/loopctl/*")
    write_files(other.repo, {"own": "own\n"})
    other.loopctl("checkpoint")
    own = other.git("for-each-ref", "refs/loopctl/checkpoints")
    fetch_head = (other.repo / ".git/FETCH_HEAD").read_text()

    other.loopctl("status", "--remote")
    go_on(other, agent)

    assert own in other.git("for-each-ref", "refs/loopctl/checkpoints")
    assert (other.repo / ".git/FETCH_HEAD").read_text() == fetch_head
    oldest = other.json("checkpoints", "auth")["checkpoints"][-1]
    assert oldest["reason"] == f"from {card_of(box, remote, 'auth')['machine']}"


@pytest.mark.parametrize("work_there", ["true", "git add -A; git commit -qm elsewhere; echo new > new"])
def test_undo_and_restore_find_nothing_amiss_after_a_return(box, work_there):
    here = box.add_worktree()
    write_files(here, {"draft": "draft\n", "notes.mine": "mine\n"})
    other, there = carry_worktree(box, here, always_save=["*.mine"])
    other.run("sh", "-c", work_there, cwd=there)
    carry_back(other, box)
    returned = read_tree(here)

    box.loopctl("undo", "--yes", cwd=here, expect=None)
    assert read_tree(here) == returned
    box.loopctl("restore", cwd=here)
    assert read_tree(here) == returned


def test_undo_brings_back_what_a_return_put_aside(box):
    here = box.add_worktree()
    other, there = carry_worktree(box, here)
    write_files(there, {"theirs": "theirs\n"})
    write_files(here, {"ours": "ours\n"})
    carry_back(other, box)
    assert box.git("status", "--porcelain", cwd=here) == "?? theirs"

    box.loopctl("undo", "--yes", cwd=here)

    assert box.git("status", "--porcelain", cwd=here) == "?? ours\n?? theirs"


def test_the_advice_brings_back_what_was_done_here_and_nothing_twice(box):
    remote = with_remote(box)
    agent = blocked_loop(box, "echo draft > draft")
    here = worktree_of(box, "auth")
    box.commit({"committed-here": "mine\n"}, cwd=here)
    write_files(here, {"edited-here": "mine too\n"})
    other = clone(box, "other", remote)
    go_on(other, agent, "echo better > draft; git add -A; git commit -qm elsewhere")

    returned = go_on(box, agent)

    [advice] = re.findall(r"git [^\n`]*cherry-pick -n \w+", returned.stderr)
    box.run("sh", "-c", advice)
    files = {name: (here / name).read_text() for name in ("draft", "committed-here", "edited-here")}
    assert files == {"draft": "better\n", "committed-here": "mine\n", "edited-here": "mine too\n"}


def test_a_loop_comes_back_to_a_worktree_that_was_moved(box):
    remote = with_remote(box)
    agent = blocked_loop(box, "echo draft > draft")
    go_on(clone(box, "other", remote), agent, "echo better > draft")
    moved = box.root / "moved"
    box.git("worktree", "move", worktree_of(box, "auth"), moved)

    box.loopctl("resume", "auth", "--dry-run")
    returned = go_on(box, agent)

    assert (moved / "draft").read_text() == "better\n"
    assert not worktree_of(box, "auth").exists()
    assert "pinned" not in returned.stderr


def test_commits_that_leave_the_branch_are_named_though_the_worktree_was_off_it(box):
    remote = with_remote(box)
    agent = blocked_loop(box)
    go_on(clone(box, "other", remote), agent, "touch theirs; git add -A; git commit -qm elsewhere")
    here = worktree_of(box, "auth")
    box.commit({"mine": "mine\n"}, cwd=here)
    box.git("switch", "-q", "--detach", "HEAD~", cwd=here)

    [commits] = re.findall(r"have left the branch: `git log (\S+)`", go_on(box, agent).stderr)

    assert box.git("log", "--format=", "--name-only", commits) == "mine"


def test_edits_to_the_plan_of_a_stopped_loop_travel_and_outlast_clean(box):
    loop = PlannedLoop(box, checklist(PARSE), {"*": BLOCK})
    remote = with_remote(box)
    loop.start(expect=EXIT_NEEDS_YOU)
    loop.edit(checklist(PARSE, DRAW))
    box.loopctl("handoff", "ferries")
    other = clone(box, "other", remote)
    arrived = go_on(other, loop.agent, name="ferries")
    plan_there = other.repo / re.findall(r"the one to edit is (\S+)", arrived.stderr)[0]
    assert plan_there.read_text() == checklist(PARSE, DRAW)
    plan_there.write_text(checklist(PARSE, MAIL))
    other.loopctl("handoff", "ferries")
    plan_there.write_text(checklist(PARSE, MAIL, DOCS))

    loop.resume()
    other.loopctl("clean", "ferries", "--yes")

    assert loop.tasks_run[2:] == [PARSE, MAIL]
    assert [path for path in other.repo.rglob("plan.md") if DOCS in path.read_text()]


def test_a_plan_file_that_was_reused_for_something_else_is_not_sent(box):
    loop = PlannedLoop(box, checklist(PARSE), {"*": BLOCK})
    remote = with_remote(box)
    loop.start(expect=EXIT_NEEDS_YOU)
    loop.edit(checklist(MAIL))

    box.loopctl("handoff", "ferries")

    assert MAIL not in everything_in(box, remote)


def test_a_message_that_was_withdrawn_offline_stays_withdrawn(box):
    remote = with_remote(box)
    agent = blocked_loop(box)
    box.loopctl("tell", "auth", "Use MySQL")
    go_on(clone(box, "other", remote), agent, "true", "-m", "Mind the tests")
    with out_of_reach(remote):
        box.loopctl("tell", "auth", "--forget")

    go_on(box, agent)

    assert [message["text"] for message in status_of(box)["messages"]] == ["Mind the tests"]


@pytest.mark.parametrize("how", ["down", "unset", "unchanged"])
def test_a_return_says_so_if_it_undoes_a_change_to_the_state(box, how):
    remote = with_remote(box)
    agent = blocked_loop(box)
    go_on(clone(box, "other", remote), agent)
    if how == "down":
        with out_of_reach(remote):
            box.loopctl("set", "--loop=auth", "tasks.2.status=skipped")
    if how == "unset":
        box.loopctl("remote", "unset")
        box.loopctl("set", "--loop=auth", "tasks.2.status=skipped")
        with_remote(box, remote)

    kept = re.findall(r"The state from here is in (\S+)", go_on(box, agent).stderr)

    assert ["skipped" in (box.repo / path).read_text() for path in kept] == ([] if how == "unchanged" else [True])


def test_a_finished_loop_goes_on_with_a_task_that_was_added_before_its_handoff(box):
    loop = PlannedLoop(box, checklist(PARSE))
    remote = with_remote(box)
    loop.start()
    loop.edit(checklist(PARSE, DRAW))
    box.loopctl("handoff", "ferries")

    clone(box, "other", remote).loopctl("resume", "ferries", "--accept-commands")

    assert loop.tasks_run == [PARSE, DRAW]
