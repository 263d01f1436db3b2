"""What Claude Code's hooks read from its payloads and its transcript, and what it does with ours."""

import json
import os
import shutil
import signal

from loopctl.agents.failure import Failure
from loopctl.agents.registry import agent_named, hooks_of
from tests.agents.driving import only
from tests.support.hooks import checkpointed, loopctl, write_script
from tests.support.real_agents import api_error, say, shell, write_file
from tests.support.sandbox import wait_for, write_files


@only("claude")
def test_claudes_end_hook_learns_of_a_usage_limit(bench):
    bench.install_hooks()
    bench.turn(api_error("usage_limit"))
    assert bench.hooks_seen("stop") == []
    assert bench.hooks_seen("end")[0]["ended"] == Failure.USAGE_LIMIT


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


def claude_line(message, tokens):
    return json.dumps({"type": "assistant", "message": {"id": message, "usage": {"output_tokens": tokens}}}) + "\n"


def test_only_the_tail_of_a_transcript_is_read(tmp_path):
    with (path := tmp_path / "huge.jsonl").open("wb") as file:
        file.seek(2**40)
        file.write(b'\n{"type": "assistant", "error": "billing_error"}\n{"type": "half-writ')
    assert "billing" in hooks_of("claude").read_payload("end", {"transcript_path": str(path)}).ended


def test_a_transcript_that_is_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    assert hooks_of("claude").read_payload("end", {"transcript_path": str(path)}).ended == "exited"
    assert agent_named("claude").tokens_used(str(path), 5) == (0, 5)


def test_tokens_count_once_wherever_the_reading_pauses(tmp_path):
    whole = claude_line("a", 1) + claude_line("a", 10) + "garbage tokens\n" + claude_line("b", 200) * 2
    path = tmp_path / "transcript.jsonl"
    for cut in range(0, len(whole), 7):
        path.write_text(whole[:cut])
        first, offset = agent_named("claude").tokens_used(str(path), 0)
        path.write_text(whole)
        second, offset = agent_named("claude").tokens_used(str(path), offset)
        assert (first + second, offset) == (210, len(whole))
