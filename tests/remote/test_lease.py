"""One driver keeps its lease and publishes, whatever the remote does meanwhile."""

import signal
import time

import psutil
import pytest

from tests.support.clones import (
    another_machine,
    card_of,
    published_files,
    remote_git,
    remote_refs,
    start,
    start_arguments,
    start_until,
    with_remote,
)
from tests.support.git_servers import HANG, PASS, Relay
from tests.support.hooks import checkpointed, fire
from tests.support.leases import (
    DRAFT_UNTIL_GO,
    ONE_TASK,
    TWO_TASKS,
    add_hook,
    commit_of,
    exit_code_of,
    is_paused,
    out_of_reach,
    served_remote,
    wait_for_line,
    wait_for_renewals,
    wait_until_published,
)
from tests.support.loops import COMMIT, ScriptedAgent, add_phases, status_of, worktree_of
from tests.support.sandbox import wait_for, write_files
from tests.support.tools import LOOPCTL


@pytest.fixture
def agent(box):
    return ScriptedAgent(box, {"task": COMMIT, "task:1": DRAFT_UNTIL_GO})


def start_and_publish(box, agent, remote, *arguments):
    driver = start_until(box, agent, "auth", "working", *arguments, plan=ONE_TASK)
    wait_until_published(box, remote, "auth", "draft.txt")
    return driver


def test_the_agent_is_paused_without_the_lease_and_goes_on_by_itself(box):
    remote = with_remote(box, lease_seconds=2, silence_seconds=4)
    chatter = 'until [ -e "$FLAGS/go" ]; do echo busy; sleep 0.1; done'
    agent = ScriptedAgent(box, {"task": f'echo draft > draft.txt; touch "$FLAGS/working"; {chatter}; {COMMIT}'})
    driver = start_and_publish(box, agent, remote)

    with out_of_reach(remote):
        wait_for(lambda: is_paused(agent.turns[0]["pid"]))
        wait_for(lambda: status_of(box)["state"] == "waiting")
        assert "paused until the remote answers" in status_of(box)["why"]
        assert status_of(box)["waiting_until"] is None, "nobody knows when the remote will answer"
        time.sleep(4.5)
    wait_for(lambda: status_of(box)["state"] == "running")
    agent.signal("go")

    assert exit_code_of(driver) == 0
    assert "The lease is renewed" in driver.log.read_text()
    assert agent.steps == ["task:1"]


def test_a_pause_does_not_time_the_verify_command_out(box):
    remote = with_remote(box, lease_seconds=2, command_seconds=6)
    agent = ScriptedAgent(box, {"task": COMMIT})
    verify = f"echo $$ > {agent.folder}/pid; touch {agent.folder}/verifying; until [ -e go ]; do sleep 0.05; done"
    driver = start_until(box, agent, "auth", "verifying", "--verify", verify, plan=ONE_TASK)

    with out_of_reach(remote):
        wait_for(lambda: is_paused(int((agent.folder / "pid").read_text())))
        time.sleep(6)
    wait_for(lambda: not is_paused(int((agent.folder / "pid").read_text())))
    time.sleep(0.5)
    (worktree_of(box, "auth") / "go").touch()

    assert exit_code_of(driver) == 0
    assert agent.steps == ["task:1"]


def test_ctrl_c_ends_a_paused_agent_and_offline_goes_on(box, agent):
    remote = with_remote(box, lease_seconds=2)
    driver = start_and_publish(box, agent, remote)
    with out_of_reach(remote):
        wait_for_line(driver, "loopctl resume auth --offline")
        wait_for(lambda: is_paused(agent.turns[0]["pid"]))

        driver.send_signal(signal.SIGINT)

        assert exit_code_of(driver) == 130
        assert not psutil.pid_exists(agent.turns[0]["pid"])
        assert status_of(box)["state"] == "interrupted"
        assert "--offline" in box.loopctl("resume", expect=1).stderr
        agent.signal("go")
        assert "lacks the latest work" in box.loopctl("resume", "--offline").stderr
    assert status_of(box)["state"] == "done"
    assert status_of(box)["remote"]["problem"]


def test_a_long_setup_keeps_the_lease_where_no_agent_is_launched(box, agent):
    remote = with_remote(box, lease_seconds=2)
    start(box, agent, "auth", "--no-launch")

    box.loopctl("resume", "--no-launch", "--setup", "sleep 2", timeout=60)

    assert card_of(box, remote, "auth")["term"] == 0


def test_a_hanging_remote_holds_up_no_save_and_no_hook(box, agent):
    bare, url = served_remote(box)
    with Relay(url) as relay:
        with_remote(box, relay.url)
        box.loopctl("install-hooks", "--agent", "claude")
        start_and_publish(box, agent, bare)
        relay.mode = HANG
        connections = relay.connections
        worktree = worktree_of(box, "auth")
        write_files(worktree, {"draft.txt": "second\n"})
        wait_for(lambda: relay.connections > connections)

        write_files(worktree, {"draft.txt": "third\n"})
        wait_for(lambda: "third\n" in checkpointed(box, "draft.txt"))
        fire(box, "stop", worktree)
        box.loopctl("checkpoint", cwd=worktree)

        assert status_of(box)["remote"]["problem"] is None, "the push was given up before these were done"
        relay.mode = PASS


def test_a_new_loop_starts_with_the_remote_down_and_is_published_later(box, agent):
    remote = with_remote(box, lease_seconds=2)
    with out_of_reach(remote):
        driver = start_until(box, agent, "auth", "working", plan=ONE_TASK)
        time.sleep(2)
        assert "Paused" not in driver.log.read_text()
        assert status_of(box)["remote"]["sent_at"] is None

    wait_until_published(box, remote, "auth", "draft.txt")
    wait_for(lambda: status_of(box)["remote"]["problem"] is None)


@pytest.mark.parametrize("next_push", ["renewal", "release"])
def test_a_holder_writes_a_deleted_ref_again(box, agent, next_push):
    remote = with_remote(box, publish_seconds=1000)
    driver = start_until(box, agent, "auth", "working", plan=TWO_TASKS if next_push == "renewal" else ONE_TASK)

    remote_git(box, remote, "update-ref", "-d", wait_for(lambda: remote_refs(box, remote))[0])
    agent.signal("go")

    assert exit_code_of(driver) == 0
    assert card_of(box, remote, "auth")["stop"] == "done"


def test_a_deleted_ref_is_no_release_of_a_stopped_loop(box):
    remote = with_remote(box, lease_seconds=2)
    start(box, ScriptedAgent(box, {"task": COMMIT}), "auth", "--no-launch", plan=ONE_TASK)
    remote_git(box, remote, "update-ref", "-d", *remote_refs(box, remote))

    assert "is gone from the remote" in box.loopctl("resume", expect=4).stderr
    assert remote_refs(box, remote) == []
    box.loopctl("resume", "--take-over")

    assert card_of(box, remote, "auth")["stop"] == "done"


def test_a_copy_of_the_clone_does_not_steal_a_held_loop(box, agent):
    remote = with_remote(box, publish_seconds=1000)
    driver = start_until(box, agent, "auth", "working", plan=ONE_TASK)
    held = commit_of(box, remote, "auth")
    copy = another_machine(box, "copy")
    box.run("cp", "-a", box.repo, copy.repo, expect=None)  # A temporary file may go while it is copied.

    copy.loopctl("resume", "auth", expect=4)
    copy.loopctl("tell", "auth", "Use SQLite", expect=4)

    assert commit_of(box, remote, "auth") == held
    agent.signal("go")
    assert exit_code_of(driver) == 0


def test_unsetting_the_remote_stops_publishing_and_frees_the_agent(box, agent):
    remote = with_remote(box, lease_seconds=2)
    driver = start_and_publish(box, agent, remote)

    box.loopctl("remote", "unset")
    time.sleep(2)
    agent.signal("go")

    assert exit_code_of(driver) == 0
    assert "auth.txt" not in published_files(box, remote, "auth")


def test_a_driver_publishes_again_once_its_remote_is_named_again(box, agent):
    remote = with_remote(box, lease_seconds=2)
    driver = start_and_publish(box, agent, remote)
    box.loopctl("remote", "unset")
    time.sleep(2)

    box.loopctl("remote", "set", remote)
    agent.signal("go")

    assert exit_code_of(driver) == 0
    assert "auth.txt" in published_files(box, remote, "auth")


def test_work_waits_for_the_rate_limit_and_a_finished_step_does_not(box):
    remote = with_remote(box, publish_seconds=1000, lease_seconds=4000)
    agent = ScriptedAgent(box, {"task:1": DRAFT_UNTIL_GO, "task:2": "hang second"})
    start_until(box, agent, "auth", "working", plan=TWO_TASKS)
    wait_for(lambda: checkpointed(box, "draft.txt"))
    time.sleep(1)
    assert "draft.txt" not in published_files(box, remote, "auth")

    agent.signal("go")

    wait_until_published(box, remote, "auth", "draft.txt")
    wait_for(lambda: card_of(box, remote, "auth")["progress"] == "1/2 tasks")


REFUSE_PUSHES = "cat > /dev/null; exit 1"


def test_only_a_step_that_pushes_waits_for_a_renewal(box):
    remote = with_remote(box)
    box.git("remote", "add", "origin", remote)
    agent = ScriptedAgent(box, {"task": COMMIT, "task:1": DRAFT_UNTIL_GO})
    driver = start_until(box, agent, "auth", "working", "--pr")
    add_hook(remote, "pre-receive", REFUSE_PUSHES)

    agent.signal("go")

    wait_for_line(driver, "Paused until")
    assert agent.steps == ["task:1", "task:2"]
    assert driver.log.read_text().count("lacks the latest work") == 1


def test_a_deployment_waits_for_a_renewal(box):
    remote = with_remote(box, lease_seconds=60)
    add_phases(box, "opnet-sub-phase.yaml", status="deploying", current_phase="deploying", audit_verdict="PASS")
    agent = ScriptedAgent(box, {"*": "hang deploying"})
    agent.resume("--no-launch")
    refuse = f"printf '#!/bin/sh\\n{REFUSE_PUSHES}' > hooks/pre-receive; chmod +x hooks/pre-receive"
    after_claim = add_hook(remote, "post-receive", refuse)

    driver = box.spawn(LOOPCTL, "resume", "--approve")

    wait_for_line(driver, "Paused until")
    assert agent.steps == []
    after_claim.unlink()
    (remote / "hooks/pre-receive").unlink()
    wait_for((agent.folder / "deploying").exists)


@pytest.mark.parametrize("answer", ["exit 1", "sleep 8; exit 1"], ids=["refused", "unanswered"])
def test_the_lease_is_kept_although_the_remote_will_not_have_the_work(box, agent, answer):
    remote = with_remote(box, lease_seconds=2)
    driver = start_and_publish(box, agent, remote)
    has_it = "git cat-file -e $new^1^1^4:large.bin 2> /dev/null"
    hook = add_hook(remote, "pre-receive", f"read old new ref; if {has_it}; then {answer}; fi")

    write_files(worktree_of(box, "auth"), {"large.bin": "large"})

    wait_for(lambda: card_of(box, remote, "auth")["behind"])
    wait_for(lambda: status_of(box)["remote"]["problem"])
    if answer == "exit 1":
        wait_for_renewals(box, remote, "auth", 2)
    hook.unlink()
    wait_until_published(box, remote, "auth", "large.bin")
    agent.signal("go")
    assert exit_code_of(driver) == 0
    assert not card_of(box, remote, "auth")["behind"]


def test_a_claim_does_not_count_as_sending_the_work(box, agent):
    remote = with_remote(box)
    box.loopctl(*start_arguments(box, agent, "auth", ONE_TASK), "--no-launch")
    sent_at = status_of(box)["remote"]["sent_at"]
    add_hook(remote, "pre-receive", "read old new ref; ! git cat-file -e $new^1^1^4:large.bin")
    write_files(worktree_of(box, "auth"), {"large.bin": "large"})

    assert "lacks the latest work" in box.loopctl("resume", "--no-launch").stderr

    assert status_of(box)["remote"]["sent_at"] == sent_at
    assert card_of(box, remote, "auth")["term"] == 0
