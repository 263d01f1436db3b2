"""What Codex may do in its sandbox, and how the user widens that."""

import shlex

import pytest

from loopctl.agents.base import Launch
from loopctl.agents.codex.sandbox import sandbox_options
from tests.agents.driving import COMMIT, EMPTY_COMMIT, only
from tests.support.real_agents import call_tool, say, shell

# Codex lets any command write to /tmp, where these tests' folders lie.
GUARD_TMP = ("--config", 'permissions.loopctl.filesystem.:slash_tmp="read"')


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


@pytest.mark.parametrize(
    ("git_dir", "arguments", "start"),
    [
        ("/repo/.git", (), ["--config", 'default_permissions="loopctl"']),
        ("/repo/.git", ("-sread-only",), ["--add-dir", "/repo/.git"]),
        ("/repo/.git", ("-c", "sandbox_mode = 'read-only'"), ["--add-dir", "/repo/.git"]),
        ("/repo/.git", ("--config=sandbox_workspace_write.x=1",), ["--sandbox", "workspace-write"]),
        ("/repo [2]/.git", (), ["--sandbox", "workspace-write"]),
    ],
)
def test_our_profile_is_used_only_where_it_can_work(git_dir, arguments, start):
    assert sandbox_options(Launch("", "", "", (git_dir,), arguments=arguments))[:2] == start
