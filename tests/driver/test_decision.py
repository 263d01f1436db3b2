from dataclasses import replace

import pytest

from loopctl.agents.failure import Failure
from loopctl.config import Config
from loopctl.driver.decision import decide, feedback_after
from loopctl.driver.turn_facts import Action, Decision, Facts
from loopctl.loops.model import Step, Stop


def test_a_reset_time_long_past_makes_no_busy_loop():
    def delay(seconds_to_reset):
        facts = Facts(failure=Failure.USAGE_LIMIT, seconds_to_reset=seconds_to_reset)
        return decide(Step("s", "s", "S", "DONE", "task"), facts, Config()).delay

    assert [delay(100), delay(-1), delay(-3600), delay(None)] == [105, 5, 905, 905]


STEP = Step("task:1", "task:1", "Task 1", "DONE", "task")
NOT_DONE = "the agent has not said that it is done"
SERVER = {"failure": Failure.SERVER, "detail": "it is\n down"}


@pytest.mark.parametrize(
    ("step", "facts", "expected"),
    [
        ({}, {"promised": True}, Decision(Action.COMPLETE)),
        ({}, {"promised": True, "step_turns": 20, "idle_turns": 5}, Decision(Action.COMPLETE)),
        ({}, {}, Decision(Action.AGAIN, NOT_DONE)),
        ({}, {"promised": True, "objection": "tests fail\nmore"}, Decision(Action.AGAIN, "tests fail")),
        ({}, {"promised": True, "blocked": "no key"}, Decision(Action.STOP, "no key", Stop.BLOCKED)),
        ({}, {"failure": Failure.FAILED_TURN, "blocked": "no key"}, Decision(Action.AGAIN, "turn failed")),
        ({"asks_person": True}, {}, Decision(Action.AGAIN, NOT_DONE)),
        (
            {"asks_person": True},
            {"person_present": True},
            Decision(Action.WAIT_FOR_PERSON, "the agent has questions for you"),
        ),
        ({"turns_left": 2}, {"step_turns": 99}, Decision(Action.AGAIN, NOT_DONE)),
        ({"turns_left": 1}, {}, Decision(Action.STOP, f'out of turns on "Task 1" ({NOT_DONE})', Stop.FAILED)),
        (
            {},
            {"step_turns": 20},
            Decision(Action.STOP, f'20 turns did not complete "Task 1" ({NOT_DONE})', Stop.FAILED),
        ),
        (
            {},
            {"idle_turns": 5},
            Decision(Action.STOP, f"stalled: 5 turns changed nothing ({NOT_DONE})", Stop.STALLED),
        ),
        ({}, {**SERVER, "cut_offs": 1}, Decision(Action.RETRY, "server error: it is down", delay=5)),
        ({"turns_left": 1}, {**SERVER, "cut_offs": 3}, Decision(Action.RETRY, "server error: it is down", delay=20)),
        ({}, {**SERVER, "cut_offs": 19}, Decision(Action.RETRY, "server error: it is down", delay=300)),
        (
            {},
            {**SERVER, "cut_offs": 7, "idle_cut_offs": 7},
            Decision(Action.STOP, "gave up after 7 tries: server error: it is down", Stop.ERROR),
        ),
        (
            {},
            {**SERVER, "cut_offs": 20, "idle_cut_offs": 1},
            Decision(Action.STOP, "gave up after 20 tries: server error: it is down", Stop.ERROR),
        ),
        ({}, {"failure": Failure.CONTEXT}, Decision(Action.RETRY, "context exhausted", fresh_conversation=True)),
        ({}, {"failure": Failure.CRASH, "cut_offs": 1}, Decision(Action.RETRY, "agent crashed", delay=5)),
        (
            {},
            {"failure": Failure.CRASH, "cut_offs": 2},
            Decision(Action.RETRY, "agent crashed", delay=10, fresh_conversation=True),
        ),
        ({}, {"failure": Failure.REFUSED}, Decision(Action.STOP, "agent refused to start", Stop.ERROR)),
    ],
)
def test_what_follows_a_turn(step, facts, expected):
    assert decide(STEP._replace(**step), Facts(**facts), Config()) == expected


REFUSAL = {"failure": Failure.FAILED_TURN, "detail": "no, req_2"}
LIMIT = {"failure": Failure.USAGE_LIMIT}
BUSY = {"failure": Failure.BUSY}
OTHER_IS_READY = {"has_other_agent": True, "other_agent_is_ready": True}
SIX_HOURS = 6 * 3600


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({**REFUSAL, "failed_turns": 1}, {"action": Action.AGAIN, "delay": 5}),
        ({**REFUSAL, "failed_turns": 2}, {"action": Action.AGAIN, "delay": 10, "fresh_conversation": True}),
        (
            {**REFUSAL, "failed_turns": 3, "earlier_feedback": "turn failed: no, req_1"},
            {"action": Action.STOP, "stop": Stop.ERROR, "fresh_conversation": True},
        ),
        (
            {**REFUSAL, "failed_turns": 3, "earlier_feedback": "turn failed: something else"},
            {"action": Action.AGAIN, "delay": 20, "fresh_conversation": True},
        ),
        (
            {**REFUSAL, "failed_turns": 1, "step_turns": 20},
            {"action": Action.STOP, "stop": Stop.FAILED, "fresh_conversation": True},
        ),
        ({"failure": Failure.BAD_CONVERSATION, "failed_turns": 2}, {"fresh_conversation": True}),
        (
            {"failure": Failure.BAD_CONVERSATION, "failed_turns": 3},
            {"action": Action.STOP, "stop": Stop.ERROR, "fresh_conversation": True},
        ),
        (BUSY, {"delay": 5}),
        ({**BUSY, "seconds_held_up": 40}, {"delay": 40}),
        ({**BUSY, "seconds_held_up": 4000, "idle_cut_offs": 0}, {"delay": 300}),
        ({**BUSY, "seconds_held_up": SIX_HOURS}, {"action": Action.STOP, "stop": Stop.LIMITED}),
        ({**LIMIT, "seconds_to_reset": 30, "seconds_held_up": 200}, {"delay": 200, "rests_agent": True}),
        ({**LIMIT, "seconds_held_up": SIX_HOURS - 1}, {"delay": 905, "rests_agent": True}),
        ({**LIMIT, "seconds_held_up": SIX_HOURS}, {"action": Action.STOP, "stop": Stop.LIMITED}),
        ({**LIMIT, "seconds_held_up": SIX_HOURS, **OTHER_IS_READY}, {"delay": 905, "rests_agent": True}),
        ({**SERVER, "cut_offs": 1, **OTHER_IS_READY}, {"delay": 5}),
        ({**SERVER, "cut_offs": 2, "seconds_held_up": 5, **OTHER_IS_READY}, {"delay": 905, "rests_agent": True}),
        ({**SERVER, "cut_offs": 2, "seconds_held_up": 5, "has_other_agent": True}, {"delay": 10}),
        ({**SERVER, "idle_cut_offs": 7, "has_other_agent": True}, {"delay": 905, "rests_agent": True}),
        ({"failure": Failure.ACCOUNT, "has_other_agent": True}, {"drops_agent": True}),
        ({"failure": Failure.REFUSED, "has_other_agent": True}, {"action": Action.STOP, "stop": Stop.ERROR}),
        ({"failure": Failure.REFUSED, "has_other_agent": True, "is_stand_in": True}, {"drops_agent": True}),
        (
            {"failure": Failure.CRASH, "idle_cut_offs": 7, "has_other_agent": True, "is_stand_in": True},
            {"drops_agent": True},
        ),
        ({**LIMIT, "seconds_to_reset": 1, **OTHER_IS_READY}, {"delay": 6}),
        (
            {"failure": Failure.ACCOUNT, "is_stand_in": True, "lacks_login": True, "unattended": True},
            {"action": Action.STOP, "stop": Stop.INTERRUPTED},
        ),
        ({"failure": Failure.NO_LOGIN}, {"action": Action.STOP, "stop": Stop.ERROR}),
        (
            {"failure": Failure.NO_LOGIN, "lacks_login": True, "unattended": True},
            {"action": Action.STOP, "stop": Stop.INTERRUPTED},
        ),
        ({"failure": Failure.ACCOUNT, "unattended": True}, {"action": Action.STOP, "stop": Stop.ERROR}),
    ],
)
def test_what_follows_a_failure_of_the_service(facts, expected):
    decision = decide(STEP, Facts(**facts), Config())
    assert replace(decision, reason="") == Decision(**{"action": Action.RETRY, **expected})
    assert str(facts["failure"]) in decision.reason


@pytest.mark.parametrize(
    ("facts", "feedback"),
    [
        (Facts(), ""),
        (Facts(objection="tests fail\n3 of them"), "tests fail\n3 of them"),
        (Facts(blocked="no key"), "You said you were blocked: no key"),
        (Facts(blocked="no key", failure=Failure.FAILED_TURN), "the reason"),
    ],
)
def test_what_the_next_prompt_is_told(facts, feedback):
    assert feedback_after(facts, Decision(Action.AGAIN, "the reason")) == feedback
