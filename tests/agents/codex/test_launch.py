"""The flags that Codex is started with."""

import pytest

from loopctl.agents.base import Launch
from loopctl.agents.failure import Failure
from loopctl.agents.registry import agent_named
from tests.agents.driving import only

FEATURE = "unbounded_connection_retries"


@pytest.mark.parametrize(
    ("arguments", "is_disabled"),
    [((), True), (("--enable", FEATURE), False), (("-c", f"features.{FEATURE}=true"), False)],
)
def test_endless_retries_are_disabled_unless_the_user_asks_for_them(arguments, is_disabled):
    argv = agent_named("codex").headless(Launch("/work", "/outbox", "", (), arguments=arguments)).argv
    assert (f"--disable {FEATURE}" in " ".join(argv)) is is_disabled


@only("codex")
def test_a_continued_conversation_does_not_wait_for_the_network_for_ever(bench):
    conversation = bench.turn().conversation
    bench.real.close()
    assert bench.turn(conversation=conversation).failure is Failure.SERVER
