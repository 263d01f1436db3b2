import pytest

from loopctl.driver.liveness import LiveDriver
from loopctl.loops.discovery import Loss
from loopctl.loops.model import Standing, Stop
from loopctl.loops.record.holder import OurProcess, UsersConversation
from loopctl.operations.situation import LoopFacts, Work, situation_of

HELD = {"holder": OurProcess("7@1", "mark")}
LIVE = {"live_driver": LiveDriver("loopctl", 7)}
REASONS = {"reason": "recorded", "state_reason": "in the file"}


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({"standing": Standing.DONE, "stop": Stop.DONE}, "done STATED CLEAN recorded"),
        ({"standing": Standing.DONE, "stop": Stop.PAUSED, **LIVE}, "done STATED CLEAN"),
        ({"standing": Standing.DONE, "loss": Loss.VANISHED}, "done STATED CLEAN"),
        ({"standing": Standing.DONE, "loss": Loss.CORRUPT}, "corrupt STATE_CORRUPT RESUME"),
        ({"standing": Standing.DONE, "is_of_later_format": True}, "corrupt LATER_FORMAT UPGRADE"),
        ({**HELD, **LIVE}, "running DRIVEN FOLLOW"),
        ({**HELD, **LIVE, "loss": Loss.VANISHED}, "running DRIVEN FOLLOW"),
        ({**HELD, **LIVE, "stop": Stop.APPROVAL}, "needs you ASKS_IN_CONVERSATION FOLLOW recorded"),
        ({**LIVE, "stop": Stop.APPROVAL}, "running DRIVEN FOLLOW"),
        ({**HELD, **LIVE, "waiting_until": 9.0}, "waiting STATED FOLLOW recorded"),
        ({"record_is_damaged": True, **HELD}, "corrupt RECORD_DAMAGED RESUME"),
        ({"record_is_damaged": True, **HELD, **LIVE}, "running DRIVEN FOLLOW"),
        ({"record_is_lost": True}, "corrupt RECORD_LOST GIVE_VERIFY"),
        ({"record_is_lost": True, "loss": Loss.VANISHED}, "corrupt RECORD_LOST CLEAN"),
        ({"record_is_lost": True, "standing": Standing.DONE}, "corrupt RECORD_LOST CLEAN"),
        ({**HELD, "loss": Loss.VANISHED}, "ended STATE_VANISHED RESUME"),
        ({"loss": Loss.OVERWRITTEN}, "ended STATE_OVERWRITTEN RESUME"),
        ({"standing": Standing.CANCELLED, "stop": Stop.CANCELLED}, "cancelled STATED RESUME in the file"),
        ({"standing": Standing.FAILED, "finished": True}, "failed STATED REOPEN in the file"),
        ({"standing": Standing.BLOCKED, "stop": Stop.BLOCKED}, "needs you STATED ANSWER recorded"),
        ({"stop": Stop.BLOCKED}, "needs you STATED ANSWER recorded"),
        ({"standing": Standing.BLOCKED, "stop": Stop.STALLED}, "failed STATED RESUME recorded"),
        ({"standing": Standing.BLOCKED, "stop": Stop.INTERRUPTED}, "needs you STATED ANSWER in the file"),
        ({"stop": Stop.APPROVAL, "gate": "May I?"}, "needs you STATED APPROVE recorded"),
        ({"stop": Stop.APPROVAL, "gate": "May I?", "state_is_past_gate": True}, "needs you STATED APPROVE May I?"),
        ({"stop": Stop.INTERRUPTED, "gate": "May I?"}, "needs you STATED APPROVE May I?"),
        ({**HELD, "gate": "May I?"}, "needs you STATED APPROVE May I?"),
        (
            {"standing": Standing.FAILED, "finished": True, "gate": "May I?"},
            "failed STATED REOPEN in the file; it still waits for you: May I?",
        ),
        ({"stop": Stop.APPROVAL}, "needs you STATED RESUME recorded"),
        ({"stop": Stop.BUDGET}, "needs you STATED RESUME recorded"),
        ({"stop": Stop.PAUSED}, "interrupted STATED RESUME recorded"),
        ({"stop": Stop.INTERRUPTED}, "interrupted STATED RESUME recorded (unattended)"),
        ({"stop": Stop.QUEUED}, "queued STATED RESUME recorded (unattended)"),
        (HELD, "interrupted DRIVER_DIED RESUME (unattended)"),
        ({"holder": UsersConversation("")}, "running PROCESS_UNKNOWN RESUME"),
        ({"conversation_ending": ""}, "interrupted CONVERSATION_ENDED RESUME (unattended)"),
        ({"conversation_ending": "exited"}, "interrupted CONVERSATION_ENDED RESUME exited"),
        ({"stop": Stop.DONE}, "interrupted NO_DRIVER RESUME"),
        ({"needs_force": True}, "interrupted NO_DRIVER FORCE"),
    ],
)
def test_where_a_loop_stands(facts, expected):
    situation = situation_of(LoopFacts(**REASONS, **facts))
    words = [situation.state, situation.cause.name, situation.next_move.name, situation.detail]
    if situation.may_resume_unattended:
        words.append("(unattended)")
    assert " ".join(filter(None, words)) == expected


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        ({}, "CLEAN"),
        ({"pull_request": "url", "wants_pull_request": True}, "CLEAN"),
        ({"has_uncommitted": True, "wants_pull_request": True}, "MERGE"),
        ({"has_unlanded_commits": True}, "MERGE"),
        ({"has_unlanded_commits": True, "wants_pull_request": True}, "PUBLISH"),
        ({"has_unlanded_commits": True, "pull_request": "url"}, "PUBLISH"),
        ({"has_unlanded_commits": True, "pull_request": "url", "is_pushed": True}, "VIEW_PULL_REQUEST"),
    ],
)
def test_what_follows_a_done_loop(work, expected):
    assert situation_of(LoopFacts(standing=Standing.DONE, work=Work("main", **work))).next_move.name == expected
