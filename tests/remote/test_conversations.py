"""A conversation drives a published loop through its hooks, while another process keeps the lease."""

import json
import termios

import psutil
import pytest

from loopctl.install.shims import prepare_conversation_hooks
from loopctl.repository import find_repository
from loopctl.system.machine import uptime
from loopctl.system.process_identity import is_alive, pid_of
from tests.support.clones import card_of, clone, remote_refs, start, with_remote
from tests.support.hooks import fire, write_script
from tests.support.leases import (
    TWO_TASKS,
    add_hook,
    is_paused,
    out_of_reach,
    pinned_text,
    wait_for_renewals,
    wait_until_published,
)
from tests.support.loops import COMMIT, ScriptedAgent, on_terminal, status_of, worktree_of
from tests.support.sandbox import wait_for, write_files


def link(box):
    [path] = box.repo.glob(".git/loopctl/loops/*/remote.json")
    return json.loads(path.read_text())


class UsersConversation:
    def __init__(self, box):
        self.box = box
        self.keepers = []
        prepare_conversation_hooks(find_repository(str(box.repo)), "claude")

    def take_up(self, *arguments):
        """Return the process that keeps the lease."""
        self.box.loopctl("resume", "auth", "--here", *arguments, env={"CLAUDE_CODE_SESSION_ID": "mine"})
        wait_for(lambda: link(self.box)["for_conversation"])
        self.keepers.append(link(self.box)["keeper"])
        return self.keepers[-1]

    def finish_task(self, number):
        reply = f"<promise>TASK {number} COMPLETE</promise>"
        payload = {"session_id": "mine", "cwd": str(self.box.repo), "last_assistant_message": reply}
        return json.loads(fire(self.box, "stop", payload=json.dumps(payload)).stdout or "{}")


@pytest.fixture
def conversation(box):
    conversation = UsersConversation(box)
    yield conversation
    for keeper in filter(is_alive, conversation.keepers):
        psutil.Process(pid_of(keeper)).terminate()


def queue_loop(box, **settings):
    remote = with_remote(box, **settings)
    start(box, ScriptedAgent(box, {"task": COMMIT}), "auth", "--no-launch", plan=TWO_TASKS)
    return remote


def test_the_users_conversation_holds_publishes_and_releases(box, conversation):
    remote = queue_loop(box)
    first_keeper = conversation.take_up()
    keeper = conversation.take_up()
    wait_for(lambda: not is_alive(first_keeper))
    assert "is held by" in clone(box, "server", remote).loopctl("resume", "auth", expect=4).stderr

    write_files(worktree_of(box, "auth"), {"draft.txt": "draft\n"})
    assert "TASK 2 COMPLETE" in conversation.finish_task(1)["reason"]
    wait_until_published(box, remote, "auth", "draft.txt")
    conversation.finish_task(2)

    wait_for(lambda: not is_alive(keeper))
    card = card_of(box, remote, "auth")
    assert (card["stop"], card["term"]) == ("done", 0)


@pytest.mark.parametrize(("command", "stop"), [("handoff", "queued"), ("cancel", "cancelled")])
def test_stopping_the_loop_ends_its_keeper(box, conversation, command, stop):
    remote = queue_loop(box)
    keeper = conversation.take_up()

    box.loopctl(command, "auth")

    wait_for(lambda: not is_alive(keeper))
    card = card_of(box, remote, "auth")
    assert (card["stop"], card["term"]) == (stop, 0)
    assert "decision" not in conversation.finish_task(1)


def test_the_users_conversation_gets_no_turn_without_the_lease(box, conversation):
    remote = queue_loop(box, lease_seconds=2)
    keeper = conversation.take_up()
    wait_for_renewals(box, remote, "auth", 2)

    with out_of_reach(remote):
        wait_for(lambda: uptime() > link(box)["lease_ends"] and link(box)["problem"])
        answer = conversation.finish_task(1)
        assert "decision" not in answer and "has lapsed" in answer["systemMessage"]
        wait_for(lambda: not is_alive(keeper))

        conversation.take_up("--offline")
        assert "TASK 2 COMPLETE" in conversation.finish_task(1)["reason"]


def test_an_overtaken_conversation_pins_its_work_and_stops(box, conversation):
    remote = queue_loop(box, lease_seconds=2)
    server = clone(box, "server", remote)
    keeper = conversation.take_up()
    add_hook(remote, "pre-receive", f'cat > /dev/null; test "$HOME" != {box.home}')
    wait_for(lambda: link(box)["problem"])
    write_files(worktree_of(box, "auth"), {"late.txt": "late\n"})

    server.loopctl("resume", "auth", "--take-over", "--accept-commands", "--no-launch")

    wait_for(lambda: not is_alive(keeper))
    assert status_of(box)["state"] == "elsewhere"
    assert pinned_text(box, "auth", "late.txt") == "late"
    assert "decision" not in conversation.finish_task(1)


@pytest.mark.parametrize("is_renewed", [True, False])
def test_a_hook_begins_a_step_that_pushes_only_after_a_renewal(box, conversation, is_renewed):
    remote = queue_loop(box)
    box.git("remote", "add", "origin", remote)
    conversation.take_up("--pr")
    if not is_renewed:
        add_hook(remote, "pre-receive", "cat > /dev/null; exit 1")
        box.loopctl("tell", "auth", "Go on")
        wait_for(lambda: link(box)["problem"])

    answer = conversation.finish_task(1)

    assert ("decision" in answer) == is_renewed
    assert ("did not renew" in answer["systemMessage"]) != is_renewed


def test_the_agents_own_interface_is_paused_and_ctrl_c_reaches_loopctl(box):
    remote = with_remote(box, lease_seconds=2)
    pid = box.root / "pid"
    interface = f'case "$*" in *--settings*) stty raw; echo $$ > {pid}; echo ready; exec sleep 100;; esac'
    write_script(box.bin / "claude", f"#!/bin/sh\n{interface}\n")
    terminal = on_terminal(box, "start", "Add a login", "--name=auth", "--agent=claude")
    try:
        terminal.expect("ready")
        agent = int(pid.read_text())
        wait_for(lambda: remote_refs(box, remote))
        with out_of_reach(remote):
            terminal.expect("Paused until")
            wait_for(lambda: is_paused(agent))
        terminal.expect("The lease is renewed")
        wait_for(lambda: not is_paused(agent) and not takes_ctrl_c(terminal))

        with out_of_reach(remote):
            wait_for(lambda: is_paused(agent) and takes_ctrl_c(terminal))
            terminal.sendintr()
            terminal.read()
        assert terminal.wait() == 130
        assert not psutil.pid_exists(agent)
    finally:
        terminal.close(force=True)


def takes_ctrl_c(terminal):
    local_modes = termios.tcgetattr(terminal.child_fd)[3]
    return bool(local_modes & termios.ISIG)
