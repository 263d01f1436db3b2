"""loopctl's policy for Gemini CLI, beside the user's own."""

import shlex

import pytest

from loopctl.agents.base import Launch
from loopctl.agents.gemini.policy import write_policy
from loopctl.errors import LoopctlError
from tests.agents.driving import EMPTY_COMMIT, only
from tests.support.real_agents import call_tool, say, shell
from tests.support.sandbox import write_files


@only("gemini")
def test_the_users_gemini_policies_still_hold(bench):
    rule = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "git rm"\ndecision = "deny"\npriority = 1\n'
    write_files(bench.box.home, {".gemini/policies/mine.toml": rule})
    turn = bench.turn(shell("git rm README.md"), shell(EMPTY_COMMIT), say("Done."))
    assert turn.denied == ("run_shell_command(git rm README.md)",)


@only("gemini")
def test_what_loopctl_offers_allows_the_denied_calls_and_no_others(bench):
    rule = '[[rule]]\ntoolName = "{}"\n{}decision = "deny"\npriority = 1\n'
    mine = rule.format("run_shell_command", 'commandPrefix = "git rm"\n') + rule.format("glob", 'argsPattern = "md"\n')
    write_files(bench.box.home, {".gemini/policies/mine.toml": mine})
    write_files(bench.worktree, {"c++é": "#!/bin/sh\necho built\n"})
    (bench.worktree / "c++é").chmod(0o755)
    wanted = (shell("./c++é > log && touch $(cat log)"), call_tool("glob", {"pattern": "*.md"}))
    denied = bench.turn(*wanted, say("Stuck.")).denied
    assert len(denied) == len(wanted)

    arguments = tuple(shlex.split(bench.agent.how_to_allow(denied)))
    turn = bench.turn(*wanted, shell("git rm README.md"), shell("mkdir new"), say("Done."), arguments=arguments)
    assert turn.denied == ("run_shell_command(git rm README.md)", "run_shell_command(mkdir new)")
    assert (bench.worktree / "built").exists()
    command = bench.agent.headless(bench.launch_with(arguments=arguments))
    assert "deprecated" not in bench.box.run(*command.argv, cwd=bench.worktree, input="Go on.").stderr


@only("gemini")
@pytest.mark.parametrize(
    "arguments", [("--allow-tool=run_shell_command",), ("--allowed-tools", "run_shell_command(mkdir)")], ids=" ".join
)
def test_any_command_can_be_allowed_and_the_deprecated_flag_still_serves(bench, arguments):
    assert bench.turn(shell("mkdir new"), shell(EMPTY_COMMIT), say("Done."), arguments=arguments).denied == ()
    assert (bench.worktree / "new").is_dir()


@pytest.mark.parametrize("allowance", ["", "npm test", "--model", "run_shell_command()", "write_file(notes.md)"])
def test_an_allowance_that_would_allow_nothing_or_too_much_is_refused(box, allowance):
    with pytest.raises(LoopctlError, match="--allow-tool takes"):
        write_policy(Launch("", "", str(box.root), (), arguments=("--allow-tool", allowance)))
