"""Another agent carries on at a limit, and the first takes over again."""

import json
import re
import time

import pytest

from tests.support.loops import add_ralph, configure, status_of, worktree_of
from tests.support.nights import LOOP, agents_of_steps, first, promise, start_arguments, use_subscription
from tests.support.real_agents import api_error, say, shell, write_file
from tests.support.sandbox import wait_for
from tests.support.tools import LOOPCTL

FALLBACK = ("--agent", "claude", "--fallback", "codex")


def limit_for(seconds):
    return lambda prompt: api_error("usage_limit", resets_at=time.time() + seconds)


def limit_is_over(box):
    [note] = (box.repo / ".git/loopctl/limits").glob("claude-*.rest.json")
    return json.loads(note.read_text())["until"] < time.time()


@pytest.fixture
def agents(box, real_agent):
    configure(box, backoff_seconds=0)
    claude, codex = real_agent("claude"), real_agent("codex")
    use_subscription(box)
    codex.script(promise)
    return claude, codex


def test_codex_goes_on_with_the_uncommitted_work_and_claude_code_returns_after_the_reset(box, agents):
    claude, codex = agents
    claude.script(first(write_file("draft.txt", "half done"), limit_for(12)))
    seen_meanwhile = []

    def work_past_the_reset(prompt):
        seen_meanwhile.append(status_of(box)["why"])
        wait_for(lambda: limit_is_over(box))
        return say("Not finished yet")

    codex.script(first(shell("cat draft.txt"), work_past_the_reset))

    log = box.loopctl(*start_arguments(box, *FALLBACK, "--", "--allowedTools", "Bash")).stderr

    assert "?? draft.txt" in codex.prompts[0]
    assert "half done" in codex.prompts[1].latest
    assert "with codex at work" in seen_meanwhile[0]
    turns = ["One (Claude Code)", "One (Codex)", "One (turn 2, Codex)", "Two (Claude Code)"]
    assert re.findall(r"(?m)^Task \d of 2: (.*)", log) == turns
    assert agents_of_steps(status_of(box, LOOP)) == [["claude", "codex"], ["claude"]]
    assert re.search(r"AGENT +TASK\n.* claude, codex +One\n", box.loopctl("status", LOOP).stdout)
    assert (worktree_of(box, LOOP) / "draft.txt").read_text() == "half done"


def test_a_fallback_gets_its_own_arguments_and_none_of_the_first_agents_allowances(box, real_agent):
    configure(box, claude_args=["--append-system-prompt", "Be brief"], limit_wait_seconds=600)
    codex, claude = real_agent("codex"), real_agent("claude")
    codex.script([api_error("usage_limit")])
    claude.script(first(shell("touch ../outside.txt")))
    flags = ("--agent", "codex", "--fallback", "claude", "--", "--sandbox", "danger-full-access")

    log = box.loopctl(*start_arguments(box, *flags)).stderr

    assert "Claude Code was denied: Bash(touch ../outside.txt)" in log
    assert "loopctl config claude_args" in log
    assert len(codex.prompts) == 1


def test_with_all_limited_it_waits_for_the_earliest(box, agents):
    claude, codex = agents
    claude.script(first(limit_for(15)))
    codex.script(limit_for(7200))
    log = box.loopctl(*start_arguments(box, *FALLBACK)).stderr
    assert "Claude Code is the first to be free" in log
    assert (len(codex.prompts), agents_of_steps(status_of(box, LOOP))) == (1, [["claude"], ["claude"]])


def test_an_outage_hands_over_too_but_a_blip_does_not(box, agents):
    claude, _ = agents
    claude.script(first(api_error("server"), promise, then=api_error("server")))
    box.loopctl(*start_arguments(box, *FALLBACK))
    assert agents_of_steps(status_of(box, LOOP)) == [["claude"], ["codex"]]


@pytest.mark.parametrize(
    ("reply", "why"), [(api_error("auth"), "authentication or billing failed"), (say("Hmm"), "stalled: 2 turns")]
)
def test_a_fallback_that_is_of_no_use_does_not_end_the_night(box, agents, reply, why):
    claude, codex = agents
    configure(box, backoff_seconds=0, idle_turns=2)
    claude.script(first(limit_for(12)))
    codex.script([reply])
    log = box.loopctl(*start_arguments(box, *FALLBACK)).stderr
    assert f"the loop does without Codex until it is resumed: {why}" in log


@pytest.mark.parametrize(("flags", "finisher"), [((), "codex"), (("--agent", "claude"), "claude")])
def test_a_resumed_step_stays_with_the_fallback_unless_an_agent_is_named(box, agents, flags, finisher):
    claude, codex = agents
    claude.script(first(limit_for(7200)))
    codex.script(first(say("Half way")))
    box.loopctl(*start_arguments(box, *FALLBACK, "--max-turns", "1", tasks=["One"]), expect=5)
    box.loopctl("resume", *flags)
    assert agents_of_steps(status_of(box, LOOP))[0][-1] == finisher


def test_a_fallback_with_a_bad_setting_is_warned_of_at_the_start_and_left_out(box, real_agent):
    configure(
        box, backoff_seconds=0, limit_wait_seconds=3, fallback=["codex", "gemini"], gemini_args=["--allow-tool=a(b)"]
    )
    real_agent("claude").script(first(api_error("usage_limit")))
    real_agent("gemini")
    before, _, after = box.loopctl(*start_arguments(box, tasks=["One"])).stderr.partition("Task 1")
    assert "Codex won't be able to take its turns: `codex` is not on PATH" in before
    assert "Gemini CLI won't be able to take its turns: --allow-tool takes" in before
    assert "the loop does without Gemini CLI" in after


def test_a_loop_that_only_repeats_returns_at_an_iteration(box, agents):
    claude, codex = agents
    add_ralph(box.repo)
    claude.script(first(limit_for(12)))
    codex.script(lambda prompt: wait_for(lambda: limit_is_over(box)) and say("More to do"))
    box.loopctl("resume", *FALLBACK)
    assert (len(claude.prompts), len(codex.prompts)) == (2, 1)


def test_loops_side_by_side_share_a_limit_until_someone_resumes_one(box, agents):
    claude, _ = agents
    configure(box, backoff_seconds=0, fallback="codex")
    claude.script(first(limit_for(7200)))
    waiting = box.spawn(LOOPCTL, "start", "Wait", "--name", "waits", "--agent", "claude", "--fallback", "")
    wait_for(lambda: "Waiting until" in waiting.log.read_text())

    box.loopctl("start", "Go on", "--name", "other", "--agent", "claude")
    assert (len(claude.prompts), agents_of_steps(status_of(box, "other"))) == (1, [["codex"]])

    box.loopctl("start", "Another model", "--name", "model", "--agent", "claude", "--", "--model", "haiku")
    assert (agents_of_steps(status_of(box, "model")), waiting.poll()) == ([["claude"]], None)

    box.loopctl("resume", "other", "-m", "I have bought more")
    assert agents_of_steps(status_of(box, "other")) == [["codex"], ["claude"]]
    assert waiting.wait(90) == 0


@pytest.mark.parametrize(
    ("flags", "exit_code", "message"),
    [
        (("--fallback", "codex,cursor"), 2, "`cursor` is no agent that loopctl knows"),
        (("--fallback", "Codex"), 1, "The agent program `codex` is not on PATH"),
        (("--review", "codex"), 1, "The agent program `codex` is not on PATH"),
        (("--review=cursor",), 2, "`cursor` is no agent that loopctl knows"),
        (("--review", "codx"), 2, "--review takes nothing, or one of: claude, codex"),
        (("--max-usage", "0.8"), 2, "Write it like 80%"),
    ],
)
def test_a_bad_flag_is_refused_before_anything_is_made(box, flags, exit_code, message):
    assert message in box.loopctl("start", "Work", "--agent-cmd", "true", *flags, expect=exit_code).stderr
    assert not (box.repo / ".claude").exists()
