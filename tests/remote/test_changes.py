"""Commands that change or land a published loop which no driver holds."""

import pytest

from tests.support.clones import card_of, clone, remote_refs, start, with_remote
from tests.support.github_server import HOST, GitHubServer
from tests.support.leases import (
    ONE_TASK,
    TWO_TASKS,
    add_hook,
    commit_of,
    exit_code_of,
    is_paused,
    out_of_reach,
    wait_for_line,
)
from tests.support.loops import COMMIT, ScriptedAgent, add_phases, status_of
from tests.support.sandbox import wait_for
from tests.support.tools import LOOPCTL, conda_tool


@pytest.fixture
def agent(box):
    return ScriptedAgent(box, {"task": COMMIT})


def test_tell_set_and_cancel_reach_the_remote_until_the_loop_has_moved(box, agent):
    remote = with_remote(box)
    add_phases(box)
    agent.resume("--no-launch")

    box.loopctl("tell", "dark-mode", "Use SQLite")
    box.loopctl("set", "--loop=dark-mode", "max_cycles=7")
    box.loopctl("cancel", "dark-mode")

    assert card_of(box, remote, "dark-mode")["stop"] == "cancelled"
    server = clone(box, "server", remote)
    prompt = server.json("resume", "dark-mode", "--reopen", "--no-launch", "--accept-commands")["prompt"]
    assert "Use SQLite" in prompt
    assert "max_cycles: 7" in (server.repo / ".claude/loop/state.yaml").read_text()

    theirs, state = commit_of(box, remote, "dark-mode"), (box.repo / ".claude/loop/state.yaml").read_text()
    for command in ("tell dark-mode Late", "set --loop=dark-mode max_cycles=9", "cancel dark-mode"):
        assert "has gone on at" in box.loopctl(*command.split(), expect=4).stderr
    assert commit_of(box, remote, "dark-mode") == theirs
    assert (box.repo / ".claude/loop/state.yaml").read_text() == state


def test_a_phases_loop_keeps_its_ref_and_a_later_one_of_its_name_gets_another(box, agent):
    remote = with_remote(box)
    add_phases(box)
    agent.resume("--no-launch")
    box.loopctl("set", "started_at=2026-01-01T00:00:00Z")
    agent.resume("--no-launch")
    box.loopctl("cancel")
    assert card_of(box, remote, "dark-mode")["stop"] == "cancelled"

    add_phases(box, started_at="2026-02-02T00:00:00Z")
    box.loopctl("tell", "dark-mode", "Use SQLite")
    agent.resume("--no-launch")

    assert len(remote_refs(box, remote)) == 2


def test_a_change_is_made_with_a_warning_while_the_remote_is_down(box, agent):
    remote = with_remote(box)
    start(box, agent, "auth", "--no-launch", plan=TWO_TASKS)

    with out_of_reach(remote):
        assert "lacks the latest work" in box.loopctl("cancel", "auth").stderr

    assert status_of(box)["state"] == "cancelled"
    assert status_of(box)["remote"]["problem"]


def test_merge_needs_the_lease_unless_it_is_offline(box, agent):
    remote = with_remote(box)
    start(box, agent, "auth", plan=ONE_TASK)
    add_hook(remote, "pre-receive", "cat > /dev/null; exit 1")

    assert "--offline" in box.loopctl("merge", "--yes", expect=1).stderr
    assert not (box.repo / "auth.txt").exists()

    box.loopctl("merge", "--yes", "--offline")
    assert (box.repo / "auth.txt").exists()


def test_a_merge_pauses_its_tests_and_lands_nothing_once_it_is_overtaken(box, agent):
    remote = with_remote(box, lease_seconds=2)
    start(box, agent, "auth", plan=ONE_TASK)
    server = clone(box, "server", remote)
    pid = box.root / "pid"
    verify = f"echo $$ > {pid}.new; mv {pid}.new {pid}; until [ -e {box.root}/go ]; do sleep 0.05; done"
    merge = box.spawn(LOOPCTL, "merge", "--yes", "--verify", verify)
    wait_for(pid.exists)

    refusing = add_hook(remote, "pre-receive", f'cat > /dev/null; test "$HOME" != {box.home}')
    wait_for_line(merge, "loopctl merge auth --offline")
    wait_for(lambda: is_paused(int(pid.read_text())))
    (box.root / "go").touch()
    server.loopctl("resume", "auth", "--take-over", "--accept-commands", "--no-launch", "-m", "Add a test")
    refusing.unlink()

    assert exit_code_of(merge) == 4
    assert not (box.repo / "auth.txt").exists()


def test_pr_pushes_only_under_the_lease(box, agent):
    remote = with_remote(box)
    origin, url = box.root / "origin.git", f"http://{HOST}/shop/app.git"
    box.git("clone", "-q", "--bare", box.repo, origin)
    box.git("remote", "add", "origin", url)
    box.git("config", f"url.{origin}.pushInsteadOf", url)
    box.git("push", "-q", "origin", "main")
    box.install(conda_tool("gh"))
    start(box, agent, "auth", plan=ONE_TASK)
    refusing = add_hook(remote, "pre-receive", "cat > /dev/null; exit 1")

    with GitHubServer() as github:
        assert "--offline" in box.loopctl("pr", env=github.env, expect=1).stderr
        assert box.git("branch", "--list", "loop/auth", cwd=origin) == ""
        refusing.unlink()
        box.loopctl("pr", env=github.env)
        github.shutdown()

    assert len(github.pull_requests) == 1
    assert card_of(box, remote, "auth")["term"] == 0
