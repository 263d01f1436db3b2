import pytest

from loopctl.loops.model import Step, Stop
from loopctl.loops.record.holder import LaunchedConversation, Nobody, OurProcess, UsersConversation
from loopctl.loops.record.parts import Grants, Local, Progress, Streaks
from loopctl.loops.record.transitions import Record

OURS = OurProcess("1@1", "mark", "2@2")
LAUNCHED = LaunchedConversation("1@1", "mark")
USERS = UsersConversation("3@3")
DEPLOY = Step("deploy", "deploy:1", "Deploy", "DONE", "build", gate="May I?", is_verified=True)


def held_by(holder, conversation="talk", **parts):
    return Record("key", holder=holder, local=Local(conversation=conversation), **parts)


@pytest.mark.parametrize("part", ["seen", "progress", "grants", "holder", "local"])
def test_a_part_cannot_be_replaced_from_outside(part):
    with pytest.raises(AttributeError):
        setattr(Record("key"), part, None)


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        (held_by(OURS), held_by(OURS._replace(child=""), "another"), True),
        (held_by(OURS), held_by(LAUNCHED), True),
        (held_by(OURS), held_by(OURS._replace(mark="later")), False),
        (held_by(OURS), held_by(Nobody("mark")), False),
        (held_by(USERS), held_by(UsersConversation("4@4")), True),
        (held_by(USERS), held_by(USERS, "another"), False),
        (held_by(USERS), held_by(OURS), False),
        (held_by(Nobody("mark")), held_by(Nobody("later")), False),
    ],
)
def test_whether_the_holder_is_the_same(one, other, is_same):
    assert one.has_same_holder(other) is other.has_same_holder(one) is is_same


@pytest.mark.parametrize(
    ("holder", "after", "conversation"),
    [(OURS, Nobody("mark"), "talk"), (LAUNCHED, Nobody("mark"), "talk"), (USERS, Nobody(), "")],
)
def test_only_our_own_conversation_outlasts_its_holder(holder, after, conversation):
    released, taken_over = held_by(holder), held_by(holder)
    released.release(Stop.PAUSED, "why")
    taken_over.claim(OURS, trust_ticks=True)
    assert (released.holder, released.progress.stop, released.progress.reason) == (after, Stop.PAUSED, "why")
    assert released.local.conversation == taken_over.local.conversation == conversation


@pytest.mark.parametrize(
    "transition",
    [
        lambda record: record.end_turn(Streaks()),
        lambda record: record.pass_over_turn(),
        lambda record: record.release(Stop.INTERRUPTED, ""),
        lambda record: record.claim(OURS, trust_ticks=False),
    ],
)
def test_an_approval_lasts_one_turn(transition):
    record = held_by(OURS)
    record.approve(DEPLOY)
    record.begin_turn(DEPLOY)
    assert not record.needs_approval(DEPLOY)
    transition(record)
    assert record.needs_approval(DEPLOY)


@pytest.mark.parametrize(("holder", "conversation"), [(OURS, ""), (LAUNCHED, "talk"), (USERS, "talk")])
def test_a_new_step_starts_afresh_and_headless_in_a_new_conversation(holder, conversation):
    record = held_by(holder, progress=Progress("earlier", step_turns=3, feedback="no"), grants=Grants(verify="true"))
    record.begin_turn(DEPLOY)
    assert record.progress == Progress("deploy:1", step_to_verify="deploy")
    assert record.local.conversation == conversation


def test_a_turn_costs_what_its_conversation_has_grown_by():
    record = held_by(OURS, "")
    for conversation, total in [("a", 1.0), ("a", 1.5), ("a", 0.0), ("a", 2.0), ("b", 0.25), ("b", 0.125)]:
        record.count_usage(conversation, 10, total)
    assert (record.progress.tokens, record.progress.cost) == (60, 2.375)
    assert record.progress.spent == {"tokens": 60, "cost": 2.375}


@pytest.mark.parametrize(
    ("limits", "restart_clock", "expected"),
    [
        ({}, False, ({"turns": 5}, {"turns": 2, "since": 1})),
        ({}, True, ({"turns": 5}, {"turns": 2, "since": 9})),
        ({"cost": 1}, False, ({"cost": 1}, {"since": 9})),
    ],
)
def test_limits_hold_until_new_ones_are_given(limits, restart_clock, expected):
    record = Record("key", progress=Progress(spent={"turns": 2, "since": 1}), grants=Grants(limits={"turns": 5}))
    record.start_budget(limits, 9, restart_clock=restart_clock)
    assert (record.grants.limits, record.progress.spent) == expected
