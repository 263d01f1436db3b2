"""`--max-usage` leaves part of a subscription for the day."""

import time

import pytest

from tests.support.loops import status_of, worktree_of
from tests.support.model_servers import with_usage
from tests.support.nights import LOOP, Interface, agents_of_steps, first, promise, start_arguments, use_subscription
from tests.support.real_agents import api_error, say, shell
from tests.support.sandbox import wait_for
from tests.support.tools import LOOPCTL

HOUR = 3600


def test_it_pauses_between_steps_until_the_window_resets(box, real_agent):
    claude = real_agent("claude")
    use_subscription(box)
    resets = []

    def pass_the_share(prompt):
        resets.append(int(time.time()) + 8)
        return with_usage(promise(prompt), five_hour=(0.85, resets[0]), seven_day=(0.3, time.time() + HOUR))

    def after_the_reset(prompt):
        assert time.time() >= resets[0]
        return with_usage(promise(prompt), five_hour=(0.01, time.time() + HOUR))

    claude.script(first(pass_the_share, after_the_reset, then=say("<blocked>asked too early</blocked>")))
    with Interface(box, *start_arguments(box, "--max-usage", "80%")) as terminal:
        assert terminal.exit_code() == 0
    assert "The loop runs headless" in box.loopctl("logs").stdout
    assert "85% of the five-hour limit is used (--max-usage 80%)" in box.loopctl("logs").stdout


def test_a_long_turn_is_paused_between_commands_and_the_weekly_window_counts(box, real_agent):
    claude = real_agent("claude")
    use_subscription(box)
    week_ends = int(time.time()) + 50 * HOUR
    command = with_usage(shell("sleep 1; touch whole.txt"), five_hour=(0.1, week_ends), seven_day=(0.9, week_ends))
    claude.script([command, say("never", delay=600)])

    driver = box.spawn(LOOPCTL, *start_arguments(box, "--max-usage", "80", "--", "--allowedTools", "Bash"))

    wait_for(lambda: "Waiting until" in driver.log.read_text())
    status = status_of(box, LOOP)
    assert (status["state"], status["waiting_until"], status["max_usage"]) == ("waiting", week_ends, 0.8)
    assert "90% of the weekly limit" in status["why"]
    assert (worktree_of(box, LOOP) / "whole.txt").exists()


def test_it_holds_for_a_fallback_on_a_terminal(box, real_agent):
    real_agent("codex").script([api_error("usage_limit")])
    real_agent("claude").script(lambda prompt: with_usage(promise(prompt), five_hour=(0.95, time.time() + HOUR)))
    use_subscription(box)
    with Interface(
        box, *start_arguments(box, "--agent", "codex", "--fallback", "claude", "--max-usage", "80%")
    ) as terminal:
        terminal.wait_for("Waiting until .* Codex is the first to be free")


def test_a_fallback_goes_on_meanwhile_and_is_said_to_report_nothing(box, real_agent):
    claude, codex = real_agent("claude"), real_agent("codex")
    use_subscription(box)
    claude.script(lambda prompt: with_usage(promise(prompt), five_hour=(0.85, time.time() + HOUR)))
    codex.script(promise)
    log = box.loopctl(*start_arguments(box, "--max-usage", "80%", "--fallback", "codex")).stderr
    assert log.index("Codex reports no usage, so --max-usage doesn't pause it") < log.index("Task 1")
    assert agents_of_steps(status_of(box, LOOP)) == [["claude"], ["codex"]]


@pytest.mark.parametrize(("flags", "warnings"), [((), 0), (("--max-usage", "80%"), 1), (("--max-usage", "100%"), 0)])
def test_an_api_key_has_no_windows_which_is_said_once(box, real_agent, flags, warnings):
    real_agent("claude").script(promise)
    assert box.loopctl(*start_arguments(box, *flags)).stderr.count("without a subscription") == warnings
