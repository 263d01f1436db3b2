"""Each real agent starts in the loop's folder, and can still edit and commit all of the worktree."""

import pytest

from loopctl.agents.registry import AGENT_NAMES
from tests.agents.codex.test_sandbox import GUARD_TMP
from tests.agents.driving import Bench
from tests.support.real_agents import say, shell, write_file


def work(bench):
    top_file = bench.worktree / "top.txt"
    return [write_file(top_file, "top"), shell("git mv app.py main.py && git add ../top.txt && git commit -m Both")]


def is_committed(bench):
    names = bench.box.git("ls-tree", "-r", "--name-only", "loop/work").split()
    return {"top.txt", "src/main.py"} <= set(names)


@pytest.fixture
def odd_bench(empty_box, real_agent, name):
    empty_box.repo = empty_box.root / "my 'repo', (é)"
    return Bench(empty_box.init(), real_agent(name))


@pytest.mark.parametrize("name", AGENT_NAMES)
def test_headless(odd_bench, name):
    arguments = GUARD_TMP if name == "codex" else ()
    odd_bench.box.commit({odd_bench.agent.instruction_file: "Use tabs."}, cwd=odd_bench.worktree)
    turn = odd_bench.turn(*work(odd_bench), say("Done."), folder="src", arguments=arguments)
    assert (turn.failure, turn.denied, is_committed(odd_bench)) == (None, (), True)
    assert "Use tabs." in odd_bench.real.prompts[0]


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_in_its_own_interface(odd_bench, name):
    odd_bench.real.script([*work(odd_bench), say("Done.")])
    with odd_bench.terminal("Do the task.", folder="src") as wait_until:
        wait_until(lambda: odd_bench.hooks_seen("stop"))
    assert is_committed(odd_bench)
