"""What each real agent may do with loopctl's default permissions, and how the user widens them."""

import shlex

import pytest

from loopctl.agents.registry import AGENT_NAMES
from tests.agents.driving import COMMIT, EMPTY_COMMIT, Bench, only
from tests.support.real_agents import TOKENS_PER_REPLY, say, shell, write_file
from tests.support.sandbox import write_files


def test_edits_commits_and_fills_the_outbox(bench):
    replies = (
        write_file(bench.worktree / "new.txt", "new\n"),
        write_file(bench.outbox / "report.md", "report\n"),
        shell("git mv README.md MANUAL.md && git rm -q src/app.py"),
        shell("git status --short && git diff --cached --stat && git log --oneline"),
        shell(COMMIT),
        shell(EMPTY_COMMIT),
        say("All done."),
    )
    turn = bench.turn(*replies)
    assert (turn.failure, turn.denied, turn.reply) == (None, (), "All done.")
    assert turn.tokens == len(replies) * TOKENS_PER_REPLY
    assert bench.box.git("log", "-2", "--format=%s", "loop/work") == "From standard input\nAdd a file"
    assert bench.box.git("ls-tree", "-r", "--name-only", "loop/work").split() == [".gitignore", "MANUAL.md", "new.txt"]
    assert (bench.outbox / "report.md").read_text() == "report\n"
    assert any(line.startswith("> ") and "git mv README.md MANUAL.md" in line for line in bench.shown)
    assert bench.shown[-1] == "All done."


@only("claude", "gemini", "copilot", "opencode")
def test_other_commands_are_denied_until_the_user_adds_them(bench):
    box = bench.box
    box.git("init", "-q", "--bare", box.root / "remote.git")
    box.git("remote", "add", "origin", box.root / "remote.git")
    write_files(bench.worktree, {"Makefile": "built:\n\ttouch built\n"})
    build, push = shell("make built && git tag v1"), shell("git push origin HEAD")
    turn = bench.turn(build, shell('git commit -m "$(make built)"'), push, shell("gh pr create --fill"), say("Stuck."))
    assert turn.failure is None
    assert len(turn.denied) == 4
    assert "make built && git tag v1" in turn.denied[0]
    assert not (bench.worktree / "built").exists()
    assert box.git("ls-remote", "origin") == ""

    arguments = tuple(shlex.split(bench.agent.how_to_allow(turn.denied[:1])))
    replies = (build, shell(COMMIT), push, shell("gh pr create --fill"), shell("gh pr merge"), say("Done."))
    turn = bench.turn(*replies, arguments=arguments, may_push=True)
    assert [call.partition("(")[2] for call in turn.denied] == ["gh pr merge)"]
    assert box.git("ls-tree", "--name-only", "origin/loop/work", "built") == "built"
    assert box.git("tag") == "v1"


@only("claude", "gemini")
def test_no_arguments_are_offered_for_files_that_the_agent_always_guards(bench):
    guarded = bench.worktree / {"claude": ".claude/settings.json", "gemini": "package.json"}[bench.agent.name]
    allowance = {"claude": ("--allowedTools", "Write", "Edit"), "gemini": ("--allowed-tools", "write_file")}
    turn = bench.turn(write_file(guarded, "{}"), say("Stuck."), arguments=allowance[bench.agent.name])
    assert str(guarded) in turn.denied[0]
    assert bench.agent.how_to_allow(turn.denied) == ""


@pytest.mark.parametrize("name", AGENT_NAMES)
def test_commits_in_a_repository_with_an_odd_name(empty_box, real_agent, name):
    empty_box.repo = empty_box.root / "my 'repo', é.v1 [2]"
    bench = Bench(empty_box.init(), real_agent(name))
    assert bench.turn(shell(EMPTY_COMMIT), say("Done.")).failure is None
    assert bench.box.git("log", "-1", "--format=%s", "loop/work") == "From standard input"


def test_the_users_own_mode_wins(bench):
    arguments = {
        "claude": ("--permission-mode", "dontAsk", "--output-format", "text", "-p"),
        "codex": ("--sandbox", "read-only", "-C", str(bench.worktree)),
        "gemini": ("--approval-mode=default", "-o", "text"),
        "copilot": ("--deny-tool", "write", "--output-format", "text"),
        "opencode": ("--agent", "plan", "--format", "default"),
    }[bench.agent.name]
    replies = (write_file(bench.worktree / "new.txt", "new"), say("Stuck."))
    turn = bench.turn(*replies, arguments=arguments)
    assert (turn.failure, turn.reply) == (None, "Stuck.")
    assert not (bench.worktree / "new.txt").exists()
