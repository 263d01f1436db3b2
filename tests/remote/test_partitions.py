"""Machines in network namespaces of their own lose touch with the remote. One publishes, and no work is lost."""

import json
from contextlib import contextmanager

import pytest

from tests.support.clones import card_of, clone, published_files, remote_git, start_until, with_remote
from tests.support.git_servers import LOSE_ACKNOWLEDGEMENTS, Relay
from tests.support.leases import (
    DRAFT_UNTIL_GO,
    TWO_TASKS,
    asleep,
    exit_code_of,
    is_paused,
    log_pushes,
    pinned_text,
    served_remote,
    wait_for_line,
    wait_until_published,
)
from tests.support.loops import COMMIT, ScriptedAgent, status_of, worktree_of
from tests.support.sandbox import wait_for, write_files
from tests.support.tools import LOOPCTL

TERM = 4


class TwoMachines:
    """The laptop drives `auth`, and the remote has the draft of its first task."""

    def __init__(self, box, network, relay, bare):
        self.laptop, self.relay, self.bare = box, relay, bare
        self.laptops_network, self.servers_network = network.add_machine(), network.add_machine()
        with_remote(box, relay.url, lease_seconds=TERM)
        self.server = clone(box, "server", relay.url)
        self.pushes = box.root / "pushes"
        log_pushes(bare, self.pushes)
        second_turn = f'touch "$FLAGS/taken"; await finish; {COMMIT}'
        self.agent = ScriptedAgent(box, {"task": COMMIT, "task:1": [DRAFT_UNTIL_GO, second_turn]})
        self.driver = start_until(
            box, self.agent, "auth", "working", plan=TWO_TASKS, prefix=self.laptops_network.prefix
        )
        wait_until_published(box, bare, "auth", "draft.txt")

    def take_over(self):
        resume = (LOOPCTL, "resume", "auth", "--take-over", "--accept-commands")
        taker = self.server.spawn(*self.servers_network.prefix, *resume)
        wait_for(lambda: (self.agent.folder / "taken").exists() or taker.poll() is not None)
        assert taker.poll() is None, taker.log.read_text()
        return taker

    def publishers(self):
        """Return the clone behind each unbroken series of pushes."""
        places = []
        for commit in self.pushes.read_text().split()[1::2]:
            place = json.loads(remote_git(self.laptop, self.bare, "log", "-1", "--format=%b", commit))["place"]
            if place not in places[-1:]:
                places.append(place)
        return places

    def check_that_the_laptop_gives_way(self, taker):
        assert exit_code_of(self.driver) == 4
        assert "is pinned" in self.driver.log.read_text()
        assert pinned_text(self.laptop, "auth", "late.txt") == "late"
        assert status_of(self.laptop)["state"] == "elsewhere"
        self.agent.signal("finish")
        assert exit_code_of(taker) == 0
        assert self.server.git("show", "loop/auth:draft.txt") == "draft"
        assert "late.txt" not in published_files(self.laptop, self.bare, "auth")
        assert len(self.publishers()) == 2
        assert self.agent.steps == ["task:1", "task:1", "task:2"]


@pytest.fixture
def machines(box, network):
    bare, url = served_remote(box)
    with Relay(url, network.address) as relay:
        yield TwoMachines(box, network, relay, bare)


@contextmanager
def cut_off(machine):
    machine.cut()
    try:
        yield
    finally:
        machine.mend()


def test_a_partitioned_driver_is_paused_before_another_begins_and_then_gives_way(machines):
    with cut_off(machines.laptops_network):
        wait_for_line(machines.driver, "Paused until")
        write_files(worktree_of(machines.laptop, "auth"), {"late.txt": "late\n"})
        taker = machines.take_over()
        assert is_paused(machines.agent.turns[0]["pid"])

    machines.check_that_the_laptop_gives_way(taker)


def test_a_frozen_driver_that_wakes_publishes_nothing(machines):
    with asleep(machines.driver):
        taker = machines.take_over()
        write_files(worktree_of(machines.laptop, "auth"), {"late.txt": "late\n"})

    machines.check_that_the_laptop_gives_way(taker)


def test_a_driver_whose_acknowledgements_are_lost_knows_its_own_pushes(machines):
    machines.relay.mode = LOSE_ACKNOWLEDGEMENTS
    write_files(worktree_of(machines.laptop, "auth"), {"late.txt": "late\n"})
    wait_until_published(machines.laptop, machines.bare, "auth", "late.txt")
    resume = (LOOPCTL, "resume", "auth", "--accept-commands")
    machines.server.run(*machines.servers_network.prefix, *resume, expect=4)

    machines.agent.signal("go")

    assert exit_code_of(machines.driver) == 0
    assert "lacks the latest work" not in machines.driver.log.read_text()
    card = card_of(machines.laptop, machines.bare, "auth")
    assert (card["stop"], card["term"]) == ("done", 0)
    assert len(machines.publishers()) == 1
    assert machines.agent.steps == ["task:1", "task:2"]


def test_a_claim_whose_acknowledgement_is_lost_still_wins(machines):
    with cut_off(machines.laptops_network):
        machines.relay.mode = LOSE_ACKNOWLEDGEMENTS
        taker = machines.take_over()
        write_files(worktree_of(machines.laptop, "auth"), {"late.txt": "late\n"})

    machines.check_that_the_laptop_gives_way(taker)
