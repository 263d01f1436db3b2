"""Whole loops, driven headless through the real agent CLIs."""

import html
import json
import re
import shutil
import time
from collections import Counter

import psutil
import pytest

from loopctl.loops.discovery import find_loops
from loopctl.repository import find_repository
from loopctl.system.process_identity import pid_of
from tests.support.loops import (
    add_phases,
    add_ralph,
    add_session,
    configure,
    phases_worktree,
    session_folder,
    status_of,
)
from tests.support.real_agents import TOKENS_PER_REPLY, api_error, say, shell, write_file
from tests.support.sandbox import wait_for
from tests.support.tools import LOOPCTL


def promise_of(prompt):
    # Codex escapes a hook's text as XML.
    return re.findall(r"<promise>.*?</promise>", html.unescape(prompt))[-1]


def keep_promises(prompt):
    return say(f"Done. {promise_of(prompt)}")


def test_an_agent_may_run_a_headless_loop_from_its_own_shell(box, real_agent):
    path, claude = add_session(box), real_agent("claude")
    outer = [shell("loopctl resume"), say("It finished")]
    claude.script(lambda prompt: outer.pop(0) if "Run the loop" in prompt else keep_promises(prompt))
    box.run(claude.program, "-p", "Run the loop", "--allowedTools", "Bash")
    assert json.loads(path.read_text())["status"] == "completed", claude.prompts[-1].latest


def test_default_permissions_take_a_phases_loop_from_specify_to_done(box, real_agent):
    path = add_phases(box, "fresh.yaml", documents={"challenge.md": "Answers"}, current_phase="specify")
    asked = Counter()

    def model(prompt):
        promise, outbox = promise_of(prompt), re.search(r"/\S+/tmp/loopctl-\w+", prompt)[0]
        work = {
            "SPEC": [write_file(f"{outbox}/{name}.md", name) for name in ("requirements", "design", "tasks")],
            "EXPLORE": [write_file(f"{outbox}/context.md", "context")],
            "BUILD": [write_file(phases_worktree(box) / "dark.css", "x"), shell("git add -A && git commit -m Dark")],
            "REVIEW": [shell("git diff main"), write_file(f"{outbox}/cycle-1.md", "VERDICT: PASS")],
        }[re.search(">(\\w+)", promise)[1]]
        asked[promise] += 1
        return [*work, say(promise)][asked[promise] - 1]

    real_agent("claude").script(model)
    results = [box.loopctl("resume", expect=5), box.loopctl("resume", "--approve")]
    assert not [result.stderr for result in results if "denied" in result.stderr]
    assert path.read_text().startswith("status: done\n")
    assert f"tokens_used: {asked.total() * TOKENS_PER_REPLY}\n" in path.read_text()
    names = ("spec/design.md", "context.md", "reviews/cycle-1.md")
    assert [(session_folder(box) / name).read_text() for name in names] == ["design", "context", "VERDICT: PASS"]
    assert box.git("show", "loop/dark-mode:dark.css") == "x"


def test_a_denied_tool_is_named_with_a_command_that_allows_it(box, real_agent):
    add_ralph(box.repo)
    replies = [shell("""node -e 'fs.writeFileSync("ran", "")'"""), say("<blocked>no node</blocked>")]
    real_agent("claude").script([*replies, replies[0], say("<promise>ALL GREEN</promise>")])
    [command] = re.findall("To allow that: (.*)", box.loopctl("resume", expect=5).stderr)
    assert not (box.repo / "ran").exists()
    box.run("sh", "-c", command)
    assert (box.repo / "ran").exists()


def test_a_loop_begun_on_claude_is_finished_by_codex(box, real_agent):
    claude, codex = real_agent("claude"), real_agent("codex")
    worktree = box.repo / ".claude/worktrees/loop-x"
    claude.script([write_file(worktree / "half.txt", "half"), say("never", delay=100)])
    driver = box.spawn(LOOPCTL, "start", "Write half.txt", "--name", "x")
    wait_for(lambda: len(claude.prompts) == 2)
    driver.terminate()
    assert driver.wait() == 143
    shutil.rmtree(worktree)
    codex.script([shell("git add -A && git commit -m Finish"), say("<promise>TASK 1 COMPLETE</promise>")])
    box.loopctl("resume", "--agent", "codex")
    assert "?? half.txt" in codex.prompts[0]
    assert box.git("show", "loop/x:half.txt") == "half"


def test_the_conversation_goes_on_unless_it_is_lost_exhausted_or_unwanted(box, real_agent):
    add_ralph(box.repo, max_iterations=0)
    claude = real_agent("claude")
    claude.script([shell("git commit --allow-empty -m MARK-1"), say("One")])

    def remembers(*arguments):
        box.loopctl("resume", "--max-turns", "1", *arguments, expect=5)
        return claude.prompts[-1].count("Make the tests pass.") > 1

    assert [remembers(), remembers(), remembers("--fresh"), remembers()] == [False, True, False, True]
    shutil.rmtree(box.home / ".claude/projects")
    assert not remembers()
    claude.script(
        lambda prompt: api_error("context") if prompt.count("Make the") > 1 or "summary>" in prompt else say("Fresh")
    )
    assert not remembers()
    assert status_of(box)["progress"] == "iteration 9"


def test_a_usage_limit_is_waited_out_and_counts_no_turn(box, real_agent):
    add_ralph(box.repo, iteration=10)
    configure(box, backoff_seconds=0, limit_wait_seconds=1000)
    claude, reset = real_agent("claude"), time.time() + 7200
    claude.script([api_error("usage_limit", resets_at=reset)])
    driver = box.spawn(LOOPCTL, "resume")
    wait_for(lambda: status_of(box)["state"] == "waiting")
    assert status_of(box)["waiting_until"] > time.time() + 900
    assert "until " in box.loopctl("status").stdout
    driver.terminate()
    driver.wait()
    configure(box, backoff_seconds=0, limit_wait_seconds=0)
    claude.script([api_error("usage_limit"), api_error("server"), say("<promise>ALL GREEN</promise>")])
    box.loopctl("resume", "--all")


@pytest.mark.parametrize("kind", ["auth", "billing"])
def test_an_account_failure_stops_at_once(box, real_agent, kind):
    add_session(box)
    real_agent("claude").script([api_error(kind)])
    result = box.loopctl("resume", expect=5)
    assert "authentication or billing failed" in result.stderr
    assert result.stderr.count("Task 3 of 5") == 1


@pytest.mark.parametrize("limit", ["--max-tokens=200", "--max-cost=0.0001"])
def test_token_and_cost_limits_stop_a_run(box, real_agent, limit):
    add_ralph(box.repo, max_iterations=0)
    real_agent("claude").script([say("Working")])
    box.loopctl("resume", limit, expect=5)
    assert status_of(box)["why"] == f"reached {limit.replace('=', ' ')}"
    assert 0 < status_of(box)["tokens"] <= 2 * TOKENS_PER_REPLY
    assert status_of(box)["cost"] > 0


def test_eight_loops_last_a_night_of_faults(box, real_agent):
    configure(box, backoff_seconds=0.05, limit_wait_seconds=0.05, checkpoint_seconds=0.3)
    (box.root / "plan.md").write_text("- [ ] First\n- [ ] Second\n")
    claude, repo = real_agent("claude"), find_repository(str(box.repo))
    faults = ["limit", "server", "kill agent", "kill driver", "delete", "delete and prune", "kill both", "clean"]
    for number in range(len(faults)):
        box.loopctl("start", box.root / "plan.md", "--name", f"n{number}", "--no-launch")
    asked, promised = Counter(), Counter()

    def strike(fault, name, worktree):
        if fault in ("limit", "server"):
            return api_error("usage_limit" if fault == "limit" else "server")
        wait_for(lambda: f" {name}-2.txt" in box.git("rev-list", "--objects", "--glob=refs/loopctl/*"))
        [record] = [entry.record for entry in find_loops(repo) if entry.id == name]
        victims = {
            "kill agent": [record.holder.child],
            "kill driver": [record.holder.process],
            "kill both": [record.holder.process, record.holder.child],
        }
        for identity in victims.get(fault, []):
            psutil.Process(pid_of(identity)).kill()
        if fault not in victims:
            worktree.rename(trash := box.home / name)
            shutil.rmtree(trash)
        if fault == "delete and prune":
            shutil.rmtree(box.repo / ".git/worktrees" / worktree.name, ignore_errors=True)
        if fault == "clean":
            (box.repo / record.seen.state_file).unlink()
        return say("never", delay=100)

    def model(prompt):
        name, task = re.findall(r'loop "(n\d)": Task (\d)', prompt)[-1]
        worktree = box.repo / ".claude/worktrees" / f"loop-{name}"
        asked[name, task] += 1
        if asked[name, task] == 1:
            return write_file(worktree / f"{name}-{task}.txt", f"{name} {task}")
        if (task, asked[name, task]) == ("2", 2):
            return strike(faults[int(name[1])], name, worktree)
        promised[name, task] += 1
        return say(f"<promise>TASK {task} COMPLETE</promise>")

    claude.script(model)
    outcomes = box.json("resume", "--all", "--jobs", "4", timeout=400)["loops"]
    assert [loop["outcome"] for loop in outcomes] == ["done"] * 8
    assert list(promised.values()) == [1] * 16
    for name, task in promised:
        assert (box.repo / f".claude/worktrees/loop-{name}/{name}-{task}.txt").read_text() == f"{name} {task}"
