"""Loops that the stop hook carries through a real agent's conversation."""

import contextlib
import json
import re
import shlex
import shutil
import sys
import time

import pexpect
import pytest

from tests.agents.test_loop_headless import keep_promises, promise_of
from tests.support.loops import add_phases, add_ralph, add_session, session_folder, status_of
from tests.support.real_agents import say, shell
from tests.support.sandbox import wait_for, write_files
from tests.support.tools import LOOPCTL


class Terminal:
    def __init__(self, box, *arguments):
        env = box.env | {"TERM": "xterm-256color"}
        self.child, self.screen = pexpect.spawn(str(LOOPCTL), list(arguments), cwd=box.repo, env=env), ""

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        print(self.screen[-3000:])
        self.child.kill(15)
        self.wait_for(lambda: not self.child.isalive())

    def wait_for(self, condition):
        wait_for(lambda: self._read() or condition())

    def type(self, text):
        for keys in (text, "\r"):
            pause = time.monotonic() + 0.7  # Faster typing counts as a paste.
            self.wait_for(lambda pause=pause: time.monotonic() > pause)
            self.child.send(keys)

    def _read(self):
        with contextlib.suppress(pexpect.TIMEOUT, pexpect.EOF):
            while True:
                self.screen += self.child.read_nonblocking(65536, 0).decode(errors="replace")


def three_tasks(box):
    return add_session(box, tasks=[{"name": name, "status": "pending"} for name in ("One", "Two", "Three")])


def status_in(path):
    return json.loads(path.read_text())["status"]


def test_the_stop_hook_drives_its_own_conversation_and_no_other(box, real_agent):
    path, claude = three_tasks(box), real_agent("claude")
    box.loopctl("install-hooks")
    bystander_left = box.root / "bystander-left"

    def model(prompt):
        if "Unrelated question" in prompt:
            return say("<promise>TASK 2 COMPLETE</promise>")
        if "TASK 2" in promise_of(prompt):
            wait_for(bystander_left.exists)
        return keep_promises(prompt)

    claude.script(model)
    with Terminal(box, "resume") as terminal:
        terminal.wait_for(lambda: len(claude.prompts) == 2)
        before = path.read_bytes()
        box.run(claude.program, "-p", "Unrelated question")
        assert (len(claude.prompts), path.read_bytes()) == (3, before)
        bystander_left.touch()
        terminal.wait_for(lambda: status_in(path) == "completed")
        terminal.type("/exit")
        terminal.wait_for(lambda: not terminal.child.isalive())
        assert terminal.child.exitstatus == 0
    assert len(claude.prompts) == 4
    assert status_of(box)["tokens"] > 0


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_it_works_with_no_hooks_installed(box, real_agent, name):
    path = three_tasks(box)
    real_agent(name).script(keep_promises)
    with Terminal(box, "resume") as terminal:
        terminal.wait_for(lambda: status_in(path) == "completed")
    assert not (box.repo / ".claude/settings.local.json").exists()


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_agent_is_opened_again_in_a_recovered_worktree(box, real_agent, name):
    box.loopctl("start", "Do", "--name", "x", "--no-launch")
    agent, worktree = real_agent(name), box.repo / ".claude/worktrees/loop-x"
    (worktree / "draft.txt").write_text("draft")

    def model(prompt):
        if len(agent.prompts) == 1:
            shutil.rmtree(worktree.rename(box.root / "tmp/trash"))
        return keep_promises(prompt)

    agent.script(model)
    with Terminal(box, "resume") as terminal:
        terminal.wait_for(lambda: status_of(box)["state"] == "done")
    assert (len(agent.prompts) > 1, (worktree / "draft.txt").read_text()) == (True, "draft")


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_questions_and_approval_wait_for_the_person(box, real_agent, name):
    path, agent = add_phases(box, "fresh.yaml", documents={}), real_agent(name)

    def model(prompt):
        if "CHALLENGE" in promise_of(prompt) and "For everyone" not in prompt:
            return say("Who is it for?")
        if "SPEC" in promise_of(prompt):
            outbox = re.search(r"/\S+/tmp/loopctl-\w+", prompt)[0]
            write_files(outbox, {f"{name}.md": name for name in ("requirements", "design", "tasks")})
        return say(f"VERDICT: PASS\n{promise_of(prompt)}")

    agent.script(model)
    with Terminal(box, "resume") as terminal:
        terminal.wait_for(lambda: "questions" in status_of(box)["why"])
        assert len(agent.prompts) == 1
        terminal.type("For everyone")
        terminal.wait_for(lambda: "waits" in terminal.screen)
        assert (status_of(box)["state"], path.read_text().split()[1]) == ("needs you", "specifying")
        terminal.type("Yes, approved")
        terminal.wait_for(lambda: path.read_text().startswith("status: done"))
    assert (session_folder(box) / "reviews/cycle-1.md").exists()


def test_after_compaction_or_clear_the_agent_gets_the_position_again(box, real_agent):
    add_phases(box, "fresh.yaml", documents={})
    claude = real_agent("claude")
    claude.script([say("Who is it for?")])
    with Terminal(box, "resume") as terminal:
        for command in ("/compact", "/clear"):
            terminal.wait_for(lambda: "questions" in status_of(box)["why"])
            terminal.type(command)
            pause = time.monotonic() + 3
            terminal.wait_for(lambda pause=pause: time.monotonic() > pause)
            terminal.type(f"After {command[1:]}")
            terminal.wait_for(lambda command=command: f"After {command[1:]}" in claude.prompts[-1])
            assert "CHALLENGE COMPLETE" in claude.prompts[-1]


def test_a_new_conversation_is_told_of_the_loop_and_can_take_it_over(box, real_agent):
    path, claude = three_tasks(box), real_agent("claude")
    box.loopctl("install-hooks")
    box.loopctl("resume", "--no-launch")
    claude.script(lambda prompt: keep_promises(prompt) if "<promise>" in prompt else shell("loopctl resume --here"))
    box.run(claude.program, "-p", "/loopctl-resume")
    assert "the loop 1234567890-12345 was interrupted at 0/3 tasks" in claude.prompts[0]
    assert (status_in(path), len(claude.prompts)) == ("completed", 4)


def test_here_needs_a_conversation(box):
    path = add_ralph(box.repo)
    before = path.read_bytes()
    assert "only inside" in box.loopctl("resume", "--here", expect=2).stderr
    assert path.read_bytes() == before


def test_a_conversation_that_died_on_a_plugins_loop_counts_as_a_dead_driver(box, real_agent):
    claude, conversation = real_agent("claude"), "6f1c1d4e-0000-4000-8000-000000000001"
    box.loopctl("install-hooks")
    add_ralph(box.repo, session_id=conversation)
    claude.script([say("never", delay=100), say("<promise>ALL GREEN</promise>")])
    plugin = box.spawn(claude.program, "-p", "Work", "--session-id", conversation)
    wait_for(lambda: claude.prompts)
    box.loopctl("resume", expect=4)
    plugin.kill()
    plugin.wait()
    assert box.json("resume", "--all")["loops"] == [{"id": "ralph", "outcome": "done"}]


# Stands in for the plugin, which can't be shipped: it repeats the file's prompt in the conversation that it names.
PLUGIN = r"""
import json, os, re, sys
path, stop = ".claude/ralph-loop.local.md", json.load(sys.stdin)
text = open(path).read()
keys = dict(re.findall(r"(?m)^(\w+): (.*)", text))
if text.startswith("---\n") and keys["session_id"] == stop["session_id"]:
    count = int(keys["iteration"])
    if "<promise>" in stop["last_assistant_message"] or count >= int(keys["max_iterations"]):
        os.unlink(path)
    else:
        open(path, "w").write(text.replace(f"\niteration: {count}", f"\niteration: {count + 1}"))
        print(json.dumps({"decision": "block", "reason": text}))
"""


@pytest.mark.parametrize("add", [three_tasks, lambda box: add_ralph(box.repo)], ids=["tasks", "ralph"])
def test_the_plugin_gets_the_turns_when_asked(box, real_agent, add):
    add(box)
    claude = real_agent("claude")
    claude.script(lambda prompt: keep_promises(prompt) if "max_iterations" in prompt else say("Not yet"))
    assert "did not take over" in box.loopctl("resume", "--driver", "ralph-loop", expect=5).stderr
    settings = {
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": shlex.join([sys.executable, "-c", PLUGIN])}]}]}
    }
    write_files(box.home, {".claude/settings.json": json.dumps(settings)})
    log = box.loopctl("resume", "--driver", "ralph-loop").stderr
    assert "Not complete" not in log
    assert (status_of(box)["state"], (box.repo / ".claude/ralph-loop.local.md").exists()) == ("done", False)


def test_a_blocked_loop_is_free_while_its_conversation_stays_open(box, real_agent):
    path, claude = three_tasks(box), real_agent("claude")

    def model(prompt):
        if "Use SQLite" in prompt.latest:
            return shell("loopctl resume --here")
        return keep_promises(prompt) if "Use SQLite" in prompt else say("<blocked>which database?</blocked>")

    claude.script(model)
    with Terminal(box, "resume", "--", "--allowedTools", "Bash(loopctl *)") as terminal:
        terminal.wait_for(lambda: status_in(path) == "blocked")
        terminal.type("Use SQLite")
        terminal.wait_for(lambda: status_in(path) == "completed")
        terminal.type("/exit")
        terminal.wait_for(lambda: not terminal.child.isalive())
        assert terminal.child.exitstatus == 0
