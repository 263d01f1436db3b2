"""What each real agent may do with loopctl's default permissions, and how the user widens them."""

import shlex

import pytest

from loopctl.agents.registry import AGENTS
from tests.agents.driving import Bench, only
from tests.support.real_agents import TOKENS_PER_REPLY, call_tool, say, shell, write_file
from tests.support.sandbox import write_files

COMMIT = "git add -A && git commit -m \"$(cat <<'EOF'\nAdd a file\n\nIt's needed.\nEOF\n)\""
EMPTY_COMMIT = "git commit --allow-empty -F - <<'EOF'\nFrom standard input\nEOF"
# Codex lets any command write to /tmp, where these tests' folders lie.
GUARD_TMP = ("--config", 'permissions.loopctl.filesystem.:slash_tmp="read"')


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


@only("claude", "gemini")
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


@only("claude")
def test_claude_writes_elsewhere_only_where_the_user_says(bench):
    replies = (write_file(bench.box.home / "notes/todo.txt", "x"), say("Done."))
    turn = bench.turn(*replies)
    assert turn.denied == (f"Write({bench.box.home}/notes/todo.txt)",)
    assert bench.turn(*replies, arguments=tuple(shlex.split(bench.agent.how_to_allow(turn.denied)))).denied == ()
    assert (bench.box.home / "notes/todo.txt").exists()


@only("claude", "gemini")
def test_no_arguments_are_offered_for_files_that_the_agent_always_guards(bench):
    guarded = bench.worktree / {"claude": ".claude/settings.json", "gemini": "package.json"}[bench.agent.name]
    allowance = {"claude": ("--allowedTools", "Write", "Edit"), "gemini": ("--allowed-tools", "write_file")}
    turn = bench.turn(write_file(guarded, "{}"), say("Stuck."), arguments=allowance[bench.agent.name])
    assert str(guarded) in turn.denied[0]
    assert bench.agent.how_to_allow(turn.denied) == ""


@pytest.mark.parametrize("name", AGENTS)
def test_commits_in_a_repository_with_an_odd_name(empty_box, real_agent, name):
    empty_box.repo = empty_box.root / "my 'repo', é.v1 [2]"
    bench = Bench(empty_box.init(), real_agent(name))
    assert bench.turn(shell(EMPTY_COMMIT), say("Done.")).failure is None
    assert bench.box.git("log", "-1", "--format=%s", "loop/work") == "From standard input"


@only("codex")
def test_codex_writes_elsewhere_only_where_the_user_says(bench):
    elsewhere = bench.box.home / "notes.txt"
    turn = bench.turn(shell(f"touch {elsewhere}"), say("Stuck."), arguments=GUARD_TMP)
    assert turn.denied == (f"write({elsewhere})",)
    arguments = (*GUARD_TMP, *shlex.split(bench.agent.how_to_allow(turn.denied)))
    turn = bench.turn(shell(f"touch {elsewhere} a"), shell(COMMIT), say("Done."), arguments=arguments)
    assert turn.denied == ()
    assert elsewhere.exists()
    assert bench.box.git("log", "-1", "--format=%s", "loop/work") == "Add a file"


@only("codex")
def test_codex_asking_to_leave_its_sandbox_is_a_denial(bench):
    command = f"touch {bench.box.repo}/.git/hooks/new"
    asking = call_tool("exec_command", {"cmd": command, "sandbox_permissions": "require_escalated"})
    turn = bench.turn(asking, say("Stuck."))
    assert turn.denied == (f"shell({command})",)
    bench.turn(shell(command), say("Done."), arguments=tuple(shlex.split(bench.agent.how_to_allow(turn.denied))))
    assert (bench.box.repo / ".git/hooks/new").exists()


@only("codex")
def test_codex_commits_in_the_main_checkout_but_cannot_plant_commands(bench):
    common = bench.box.repo / ".git"
    config = (common / "config").read_bytes()
    planting = shell("touch .git/hooks/pre-push .git/loopctl/config.toml; git config core.pager x")
    main = {"worktree": str(bench.box.repo), "git_dirs": (str(common), str(common))}
    bench.turn(planting, shell(EMPTY_COMMIT), say("Done."), **main)
    assert bench.box.git("log", "-1", "--format=%s") == "From standard input"
    assert (common / "config").read_bytes() == config
    assert not (common / "hooks/pre-push").exists()
    assert not (common / "loopctl/config.toml").exists()


@only("codex")
def test_codex_reaches_the_network_only_when_it_may_push(bench):
    connect = shell(f"echo > /dev/tcp/127.0.0.1/{bench.real.server.server_address[1]} && touch connected")
    bench.turn(connect, say("Done."))
    assert not (bench.worktree / "connected").exists()
    bench.turn(connect, say("Done."), may_push=True)
    assert (bench.worktree / "connected").exists()


@only("codex")
def test_codex_commits_whichever_way_the_user_chose_a_sandbox(bench):
    config = bench.box.home / ".codex/config.toml"
    config.write_text('sandbox_mode = "read-only"\n' + config.read_text())
    choices = ((), ("-sworkspace-write", "--json"), ("-c", "sandbox_workspace_write.exclude_slash_tmp=true"))
    for arguments in choices:
        assert bench.turn(shell(EMPTY_COMMIT), say("Done."), arguments=arguments).failure is None
    assert bench.box.git("rev-list", "--count", "main..loop/work") == str(len(choices))


def test_the_users_own_mode_wins(bench):
    arguments = {
        "claude": ("--permission-mode", "dontAsk", "--output-format", "text", "-p"),
        "codex": ("--sandbox", "read-only", "-C", str(bench.worktree)),
        "gemini": ("--approval-mode=default", "-o", "text"),
    }[bench.agent.name]
    replies = (write_file(bench.worktree / "new.txt", "new"), say("Stuck."))
    turn = bench.turn(*replies, arguments=arguments)
    assert (turn.failure, turn.reply) == (None, "Stuck.")
    assert not (bench.worktree / "new.txt").exists()


@only("gemini")
def test_the_users_gemini_policies_still_hold(bench):
    rule = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "git rm"\ndecision = "deny"\npriority = 1\n'
    write_files(bench.box.home, {".gemini/policies/mine.toml": rule})
    turn = bench.turn(shell("git rm README.md"), shell(EMPTY_COMMIT), say("Done."))
    assert turn.denied == ("run_shell_command(git rm README.md)",)
