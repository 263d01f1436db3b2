"""What install-hooks installs, fired by the real agents."""

from loopctl.agents.conversation_registry import all_conversations
from loopctl.repository import find_repository
from tests.support.hooks import checkpointed, failures, loopctl
from tests.support.real_agents import say, write_file


def test_work_in_a_linked_worktree_is_saved_and_the_conversation_recorded(bench):
    box = bench.box
    loopctl(box, "install-hooks")
    bench.real.trust_hooks()

    turn = bench.turn(write_file("first.txt", "one\n"), write_file("second.txt", "two\n"), say("Done."))

    assert (turn.failure, len(bench.real.prompts), failures(box)) == (None, 3, "")
    assert checkpointed(box, "second.txt") == {"two\n"}
    has_a_tool_for_writing = bench.agent.name != "codex"  # The scripted Codex writes with shell commands.
    assert (box.repo / ".git/loopctl/throttle/at-loop-work").exists() == has_a_tool_for_writing
    (conversation,) = all_conversations(find_repository(str(box.repo)))
    assert (conversation.id, conversation.agent) == (turn.conversation, bench.agent.name)
    assert (conversation.worktree, conversation.ended) == (".claude/worktrees/loop-work", "exited")
    assert conversation.process
