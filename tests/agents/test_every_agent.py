"""What every agent must do under the real `loopctl` command."""

import json
import shutil

import psutil
import pytest

from loopctl.agents.registry import AGENT_NAMES
from loopctl.system.process_identity import pid_of
from tests.agents.test_loop_headless import keep_promises
from tests.agents.test_saves_before_acting import ANY_COMMAND, DESTROY, by_hand, drive
from tests.support.git_servers import serve_with_daemon
from tests.support.hooks import failures, saved_by
from tests.support.loops import add_session, only_entry, status_of
from tests.support.real_agents import TOKENS_PER_REPLY, say, shell, write_file
from tests.support.sandbox import wait_for
from tests.support.tools import LOOPCTL

each_agent = pytest.mark.parametrize("name", AGENT_NAMES)


@each_agent
def test_it_finishes_a_cancelled_session(box, real_agent, name):
    path, agent = add_session(box), real_agent(name)
    agent.script(keep_promises)

    result = box.loopctl("resume")

    assert "Resuming from: Task 3 - Implement Auth Routes\nProgress: 2/5 tasks previously completed" in result.stdout
    assert json.loads(path.read_text())["status"] == "completed"
    assert (len(agent.prompts), status_of(box)["tokens"]) == (3, 3 * TOKENS_PER_REPLY)


def has_stored(box, text):
    """Some agents store a conversation a moment late. Killed before that, they have lost it."""
    return box.run("grep", "-rqF", text, box.home, expect=None).returncode == 0


@each_agent
def test_it_resumes_its_conversation_and_its_work_after_a_kill(box, real_agent, name):
    agent, worktree = real_agent(name), box.repo / ".claude/worktrees/loop-x"
    begun = [write_file(worktree / "half.txt", "half"), shell("git log --format=MARK-%s")]
    agent.script([*begun, say("Too late.", delay=300)])
    driver = box.spawn(LOOPCTL, "start", "Write half.txt", "--name", "x")
    wait_for(lambda: len(agent.prompts) == 3 and has_stored(box, "MARK-change"))
    wait_for(lambda: only_entry(box).record.local.conversation)
    launcher = psutil.Process(pid_of(only_entry(box).record.holder.child))
    for process in (driver, *launcher.children(recursive=True), launcher):
        box.run("kill", "-KILL", str(process.pid), expect=None)
    driver.wait()
    shutil.rmtree(worktree)

    agent.script([shell("git add -A && git commit -m Finish"), say("<promise>TASK 1 COMPLETE</promise>")])
    box.loopctl("resume")

    assert "MARK-change" in agent.prompts[3]
    assert box.git("show", "loop/x:half.txt") == "half"
    assert status_of(box)["state"] == "done"


@pytest.fixture
def remote(box):
    """A repository that takes pushes over the network, as a real remote does."""
    path = box.root / "remote.git"
    box.git("init", "-q", "--bare", path)
    box.git("remote", "add", "origin", f"{serve_with_daemon(box, box.root)}/remote.git")
    box.git("push", "origin", "main")
    return path


def test_it_may_commit_but_is_denied_a_push(bench, remote):
    said = drive(bench, shell("git commit --allow-empty -m Work"), shell("git push origin HEAD"))

    assert bench.box.git("log", "-1", "--format=%s", "loop/work") == "Work"
    assert bench.box.git("branch", "--format=%(refname:short)", cwd=remote) == "main"
    is_told_of_denials = bench.agent.name != "codex"  # In its sandbox a push is only a command that fails.
    assert ("To allow that: " in said) == is_told_of_denials
    assert status_of(bench.box)["state"] == "done"


def test_its_work_is_saved_before_a_destructive_command(bench):
    # The first write starts the throttle, so that the hook after the second does nothing.
    edits = (write_file("first.txt", "first\n"), write_file("second.txt", "second\n"))
    replies = (*edits, by_hand(bench, {"README.md": "by hand\n"}), shell(DESTROY), write_file("later.txt", "later\n"))

    drive(bench, *replies, arguments=ANY_COMMAND[bench.agent.name])

    assert not (bench.worktree / "second.txt").exists()
    assert (saved_by(bench.box, "README.md")["by hand\n"], failures(bench.box)) == ("command hook", "")
    assert "git reset --hard" in bench.box.loopctl("undo", "--yes", cwd=bench.worktree).stdout
    texts = [(bench.worktree / name).read_text() for name in ("first.txt", "second.txt", "README.md", "later.txt")]
    assert texts == ["first\n", "second\n", "by hand\n", "later\n"]


def test_the_users_edit_is_saved_before_a_command_that_names_their_checkout(bench):
    mine = bench.box.repo / "README.md"
    mine.write_text("my edit\n")

    drive(bench, shell(f"git log -1 --output={mine}"))

    assert mine.read_text() != "my edit\n"
    bench.box.loopctl("restore", "--", "README.md")
    assert mine.read_text() == "my edit\n"
