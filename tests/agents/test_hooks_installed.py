"""What install-hooks installs, fired by the real agents."""

import json
import os
import shutil
import signal

from loopctl.agents.conversation_registry import all_conversations
from loopctl.repository import find_repository
from tests.agents.driving import only
from tests.support.hooks import checkpointed, failures, loopctl, write_script
from tests.support.real_agents import say, shell, write_file
from tests.support.sandbox import wait_for, write_files


def test_work_in_a_linked_worktree_is_saved_and_the_conversation_recorded(bench):
    box = bench.box
    loopctl(box, "install-hooks")
    bench.real.trust_hooks()

    turn = bench.turn(write_file("first.txt", "one\n"), write_file("second.txt", "two\n"), say("Done."))

    assert (turn.failure, len(bench.real.prompts), failures(box)) == (None, 3, "")
    assert checkpointed(box, "second.txt") == {"two\n"}
    assert (box.repo / ".git/loopctl/throttle/at-loop-work").exists()
    (conversation,) = all_conversations(find_repository(str(box.repo)))
    assert (conversation.id, conversation.agent) == (turn.conversation, bench.agent.name)
    assert (conversation.worktree, conversation.ended) == (".claude/worktrees/loop-work", "exited")
    assert conversation.process


@only("codex")
def test_doctor_reports_untrusted_hooks_until_they_are_approved(bench):
    loopctl(bench.box, "install-hooks")
    assert "untrusted" in bench.box.loopctl("doctor", expect=1).stdout
    bench.real.trust_hooks()
    loopctl(bench.box, "install-hooks")
    loopctl(bench.box, "doctor")


def test_work_survives_a_killed_claude_and_a_deleted_worktree(box, real_agent):
    claude = real_agent("claude")
    loopctl(box, "install-hooks")
    write_files(box.repo, {".git/loopctl/config.toml": "hook_throttle_seconds = 0\n"})
    worktree = box.root / "by hand é"
    box.git("worktree", "add", "-b", "by-hand", worktree)
    claude.script([write_file("notes.txt", "one\n"), write_file("src/more.py", "two\n"), say("Never said.", delay=600)])

    process = box.spawn("claude", "--print", "--permission-mode", "acceptEdits", "Write.", cwd=worktree)
    wait_for(lambda: len(claude.prompts) == 3)
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    shutil.rmtree(worktree)
    box.loopctl("recover")

    assert [(worktree / name).read_text() for name in ("notes.txt", "src/more.py")] == ["one\n", "two\n"]


def test_a_throttled_hook_that_is_sent_a_large_payload_shows_no_error(box, real_agent):
    claude = real_agent("claude")
    loopctl(box, "install-hooks")
    claude.script([write_file("a.txt", "a"), write_file("large.txt", "line\n" * 100_000), say("Done.")])
    options = ("--output-format", "stream-json", "--verbose", "--include-hook-events")

    result = box.run("claude", "--print", "--permission-mode", "acceptEdits", *options, input="Write.")

    events = map(json.loads, result.stdout.splitlines())
    tool_hooks = [event for event in events if event.get("hook_event") == "PostToolUse" and "outcome" in event]
    assert [(event["outcome"], event["stderr"]) for event in tool_hooks] == [("success", "")] * 2


def test_the_slash_command_works_in_a_worktree_and_keeps_the_users_words_as_text(box, real_agent):
    claude = real_agent("claude")
    loopctl(box, "install-hooks")
    write_script(box.bin / "loopctl", '#!/bin/sh\necho "called with $*"\n')
    worktree = box.root / "beside"
    box.git("worktree", "add", worktree)
    claude.script([shell("loopctl resume --here 'dark-mode'"), say("Done.")])
    words = "dark-mode $HOME `touch one` $(touch two)"

    box.run("claude", "--print", f"/loopctl-resume {words} !`loopctl status`", cwd=worktree)

    assert f"The user's words: {words}" in claude.prompts[0]
    assert "called with" not in claude.prompts[0]
    assert "called with resume --here dark-mode" in claude.prompts[1].latest
    assert box.git("status", "--short", cwd=worktree) == ""


def test_a_bare_repositorys_later_worktrees_are_protected(box, real_agent):
    claude = real_agent("claude")
    box.git("clone", "--bare", box.repo, box.root / "bare.git")
    box.repo = box.root / "bare.git"
    loopctl(box, "install-hooks")
    box.git("worktree", "add", "../later")
    claude.script([write_file("notes.txt", "one\n"), say("Done.")])

    box.run("claude", "--print", "--permission-mode", "acceptEdits", "Write.", cwd=box.root / "later")

    assert checkpointed(box, "notes.txt") == {"one\n"}
    loopctl(box, "uninstall-hooks")
    assert not (box.home / ".claude/settings.json").exists()
