"""Many machines want the same loops, and some loops wait for others."""

import json
import re

import pytest

from tests.support.clones import (
    card_of,
    clone,
    published_files,
    remote_git,
    remote_refs,
    start,
    start_until,
    with_remote,
)
from tests.support.leases import (
    ONE_TASK,
    TWO_TASKS,
    add_hook,
    exit_code_of,
    kill_with_children,
    log_pushes,
    out_of_reach,
    wait_for_line,
)
from tests.support.loops import COMMIT, ScriptedAgent, status_of
from tests.support.sandbox import wait_for
from tests.support.tools import LOOPCTL

SHARE = ("--all", "--remote", "--accept-commands")
LEAVES_WORK = "echo a > a.txt; git add a.txt; git commit -qm a; echo left > left.txt; promise"
NEEDS_THAT_WORK = f"test -e a.txt && test -e left.txt && {{ {COMMIT}; }}"


@pytest.fixture
def agent(box):
    return ScriptedAgent(box, {"task": COMMIT, "a/task:1": LEAVES_WORK, "b/task:1": NEEDS_THAT_WORK})


def queue(box, agent, name, *arguments, plan=ONE_TASK):
    start(box, agent, name, "--no-launch", *arguments, plan=plan)


def outcomes(box, *arguments, **options):
    return {loop["id"]: loop["outcome"] for loop in box.json("resume", *arguments, **options)["loops"]}


def loops_run(agent):
    return [turn["loop"] for turn in agent.turns]


def test_of_twenty_clones_that_resume_at_once_exactly_one_drives(box):
    remote = with_remote(box)
    agent = ScriptedAgent(box, {"task": f'until [ -e "$FLAGS/go" ]; do sleep 0.2; done; {COMMIT}'})
    queue(box, agent, "auth")
    clones = [clone(box, f"clone-{number}", remote) for number in range(20)]

    drivers = [each.spawn(LOOPCTL, "resume", "auth", "--accept-commands") for each in clones]

    wait_for(lambda: sum(driver.poll() is None for driver in drivers) <= 1, timeout=300)
    agent.signal("go")
    assert sorted(map(exit_code_of, drivers)) == [0] + [4] * 19
    assert agent.steps == ["task:1"]
    for loser in (each for each, driver in zip(clones, drivers, strict=True) if driver.returncode):
        assert list(loser.repo.glob(".git/loopctl/loops/*/*.json")) == []
        assert list(loser.repo.glob(".claude/worktrees/*")) == []
        assert loser.git("branch", "--format=%(refname:short)") == "main"


def test_four_workers_drain_twelve_loops_while_one_is_killed(box):
    remote = with_remote(box)
    events = box.root / "events"
    note_turn = f"echo began $LOOPCTL_LOOP $LOOPCTL_STEP >> {events}"
    work = f"{note_turn}; {COMMIT}"
    agent = ScriptedAgent(box, {"task": work, "job5/task:2": [f"{note_turn}; hang doomed", work]})
    names = [f"job{number}" for number in range(12)]
    for name in names:
        queue(box, agent, name, plan=TWO_TASKS if name in ("job5", "job6") else ONE_TASK)
    clones = [clone(box, f"worker{number}", remote, lease_seconds=20, checkpoint_seconds=5) for number in range(4)]
    log_pushes(remote, events)

    workers = {each.repo: each.spawn(LOOPCTL, "resume", *SHARE, "--jobs=1") for each in clones}
    wait_for((agent.folder / "doomed").exists, timeout=300)
    wait_for(lambda: card_of(box, remote, "job5")["progress"] == "1/2 tasks")
    folder = next(turn["cwd"] for turn in agent.turns if (turn["loop"], turn["step"]) == ("job5", "task:2"))
    kill_with_children(workers.pop(next(repo for repo in workers if folder.startswith(f"{repo}/"))))

    wait_for(lambda: all(worker.poll() is not None for worker in workers.values()), timeout=300)
    assert [exit_code_of(worker) for worker in workers.values()] == [0, 0, 0]
    assert {card_of(box, remote, name)["stop"] for name in names} == {"done"}
    tasks_published = dict.fromkeys(names, 0)
    for event in events.read_text().splitlines():
        if event.startswith("published"):
            card = json.loads(remote_git(box, remote, "log", "-1", "--format=%b", event.split()[1]))
            done = int(re.match(r"\d+", card["progress"])[0])
            assert done >= tasks_published[card["name"]]
            tasks_published[card["name"]] = done
        else:
            _, name, step = event.split()
            assert int(step.removeprefix("task:")) > tasks_published[name]
    tip = f"{card_of(box, remote, 'job5')['ref']}^1^2"
    assert remote_git(box, remote, "show", f"{tip}:job5.txt").split() == ["task:1", "task:2"]


def test_the_queue_keeps_the_order_of_after_and_asks_for_acceptance(box, agent):
    remote = with_remote(box)
    queue(box, agent, "a")
    queue(box, agent, "b", "--after=a")
    server = clone(box, "server", remote)

    assert list(outcomes(server, *SHARE, "--dry-run").items()) == [("a", "would resume"), ("b", "would resume")]
    assert outcomes(server, "--all", "--remote", expect=1) == {"a": "error", "b": "skipped"}
    assert (server.json("status")["loops"], agent.turns) == ([], [])

    assert outcomes(server, *SHARE) == {"a": "done", "b": "done"}
    assert loops_run(agent) == ["a", "b"]


@pytest.mark.parametrize("where", ["first machine", "third machine"])
def test_a_follower_begins_from_work_that_was_finished_elsewhere(box, agent, where):
    remote = with_remote(box)
    queue(box, agent, "a")
    queue(box, agent, "b", "--after=a")
    clone(box, "server", remote).loopctl("resume", "a", "--accept-commands")
    machine = box if where == "first machine" else clone(box, "third", remote)

    assert outcomes(machine, *SHARE) == {"b": "done"}

    assert machine.git("show", "loop/b:left.txt") == "left"
    assert loops_run(agent) == ["a", "b"]


def test_a_follower_is_published_as_begun_only_with_its_predecessors_work(box, agent):
    remote = with_remote(box)
    queue(box, agent, "a")
    queue(box, agent, "b", "--after=a")
    box.loopctl("resume", "a")

    box.spawn(LOOPCTL, "resume", "b", "--setup=sleep 100")

    wait_for(lambda: not card_of(box, remote, "b")["after"])
    assert "left.txt" in published_files(box, remote, "b")


def test_a_follower_whose_predecessor_is_not_on_the_remote_runs_only_beside_that(box, agent):
    queue(box, agent, "a")
    remote = with_remote(box)
    queue(box, agent, "b", "--after=a")
    server = clone(box, "server", remote)

    result = server.loopctl("resume", *SHARE)

    assert "the remote doesn't have" in result.stdout + result.stderr
    assert agent.turns == []

    assert outcomes(box, *SHARE) == {"a": "done", "b": "done"}
    assert loops_run(agent) == ["a", "b"]


def test_a_follower_begins_although_its_predecessor_was_never_released(box, agent):
    remote = with_remote(box, lease_seconds=2)
    queue(box, agent, "a")
    queue(box, agent, "b", "--after=a")
    box.loopctl("resume", "a")
    card = card_of(box, remote, "a")
    ref = card.pop("ref")
    # This is what a machine leaves that dies between its last renewal and the release.
    message = f"loopctl lease\n\n{json.dumps(card | {'term': 2})}\n"
    held = remote_git(box, remote, "commit-tree", "-p", f"{ref}^1", f"{ref}^{{tree}}", input=message)
    remote_git(box, remote, "update-ref", ref, held)

    assert outcomes(clone(box, "server", remote, lease_seconds=8), *SHARE) == {"b": "done"}


def test_a_loop_that_only_this_clone_has_runs_beside_the_remotes(box):
    agent = ScriptedAgent(box, {"shared/task:1": "await own; promise", "own/task:1": 'touch "$FLAGS/own"; promise'})
    queue(box, agent, "first")
    queue(box, agent, "own", "--after=first")
    queue(box, agent, "damaged")
    with_remote(box)
    queue(box, agent, "shared")
    [folder] = box.repo.glob(".git/loopctl/loops/*damaged*")
    (folder / "remote.json").write_text("{")

    ended = outcomes(box, *SHARE, expect=1, timeout=90)

    assert ended == {"first": "done", "own": "done", "shared": "done", "damaged": "error"}


def test_a_worker_whose_remote_stays_down_says_so(box):
    remote = with_remote(box)
    start_until(box, ScriptedAgent(box, {"task": "hang working"}), "auth", "working")
    server = clone(box, "server", remote, lease_seconds=2)
    queue(box, ScriptedAgent(box, {"task": COMMIT}), "quick")
    worker = server.spawn(LOOPCTL, "resume", *SHARE)
    wait_for_line(worker, "is done")

    with out_of_reach(remote):
        assert exit_code_of(worker) == 1

    assert str(remote) in worker.log.read_text()


def test_a_locked_ref_is_tried_again(box, agent):
    remote = with_remote(box)
    queue(box, agent, "auth")
    [ref] = remote_refs(box, remote)
    (remote / f"{ref}.lock").touch()
    add_hook(remote, "pre-receive", f"if [ -e tried ]; then rm -f {ref}.lock; fi; touch tried")

    box.loopctl("resume", "auth")

    assert card_of(box, remote, "auth")["stop"] == "done"


@pytest.mark.parametrize("arguments", [SHARE, ("auth", "--accept-commands")], ids=["queue", "one loop"])
def test_a_detached_process_holds_the_loop_that_it_took_up(box, detached, arguments):
    remote = with_remote(box)
    agent = ScriptedAgent(box, {"task": f"await go; {COMMIT}"})
    queue(box, agent, "auth")
    detached.box = server = clone(box, "server", remote)

    detached.run("resume", *arguments)

    assert status_of(server)["state"] == "running"
    assert "is held by" in box.loopctl("resume", "auth", expect=4).stderr
    agent.signal("go")
    detached.wait_until_all_have_ended()
    card = card_of(box, remote, "auth")
    assert (card["stop"], card["term"]) == ("done", 0)
