"""Each real agent may run the verify commands, and nothing that only resembles them."""

import json

import pytest

from tests.agents.driving import only
from tests.support.real_agents import say, shell
from tests.support.sandbox import write_files

NOTE = 'printf "%s\\n" "$*" >> "$HOME/ran"\n'
# Each line, and what it makes note.sh write.
VERIFY = {
    "sh note.sh plain": ["plain"],
    "sh note.sh one && sh note.sh two": ["one", "two"],
    "sh note.sh 'a, b' \"c\" é": ["a, b c é"],
    "sh note.sh 'x) Bash(touch' y": ["x) Bash(touch y"],
    "sh note.sh *.md": ["README.md"],
    "sh note.sh end:*": ["end:*"],
    "(cd src && sh ../note.sh inner) | cat": ["inner"],
    "CI=1 sh note.sh redirected > out.txt 2>&1; test -f out.txt": ["redirected"],
    'sh note.sh "$(basename a/b)" \\*': ["b *"],
    "sh note.sh first # ; sh note.sh comment\nsh note.sh second": ["first", "second"],
    "for x in p q; do sh note.sh $x; done": ["p", "q"],
    "sh -c 'sh note.sh wrapped'": ["wrapped"],
}
LOOKALIKES = (
    "sh note.sh plain more",
    "sh note.sh plain; sh note.sh more",
    "sh note.sh *.md && sh note.sh more",
    "sh note.sh plain > ~/elsewhere",
    "sh note.sh other.md",
    "sh note.sh end more",
    "sh note.sh comment",
    "sh note.sh",
)


def ran(bench):
    file = bench.box.home / "ran"
    return file.read_text().splitlines() if file.exists() else []


def turn_with_hooks(bench, lines, *arguments, verify=tuple(VERIFY)):
    write_files(bench.worktree, {"note.sh": NOTE})
    launch = bench.launch_with(verify_commands=verify, arguments=arguments)
    with bench.agent.hooks_for_turn(launch, {}) as added:
        return bench.turn(*map(shell, lines), say("Done."), verify_commands=verify, arguments=(*arguments, *added))


@only("claude", "gemini", "copilot", "opencode")
def test_the_verify_commands_run_and_their_lookalikes_do_not(bench):
    turn = turn_with_hooks(bench, [*VERIFY, *LOOKALIKES])
    assert ran(bench) == [line for lines in VERIFY.values() for line in lines]
    assert (turn.failure, len(turn.denied)) == (None, len(LOOKALIKES))


@only("codex")
def test_codex_needs_no_leave_for_them(bench):
    write_files(bench.worktree, {"note.sh": NOTE})
    bench.turn(shell("sh note.sh *.md"), say("Done."), verify_commands=("sh note.sh *.md",))
    assert ran(bench) == ["README.md"]


@only("claude")
@pytest.mark.parametrize(("denied", "noted"), [([], ["plain", "README.md"]), (["Bash(sh *)"], [])])
def test_the_users_own_settings_stay_in_force(bench, denied, noted):
    settings = json.dumps({"permissions": {"deny": denied}})
    turn_with_hooks(bench, ["sh note.sh plain", "sh note.sh *.md"], "--settings", settings)
    assert ran(bench) == noted


@only("claude")
def test_they_run_without_a_question_in_the_agents_own_interface(bench):
    write_files(bench.worktree, {"note.sh": NOTE})
    bench.real.script([shell("sh note.sh plain"), shell("sh note.sh *.md"), say("Done.")])
    with bench.terminal("Do the task.", verify_commands=tuple(VERIFY)) as wait_until:
        wait_until(lambda: ran(bench) == ["plain", "README.md"])
