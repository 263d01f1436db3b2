"""loopctl's policy for Gemini CLI, beside the user's own."""

from tests.agents.driving import EMPTY_COMMIT, only
from tests.support.real_agents import say, shell
from tests.support.sandbox import write_files


@only("gemini")
def test_the_users_gemini_policies_still_hold(bench):
    rule = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "git rm"\ndecision = "deny"\npriority = 1\n'
    write_files(bench.box.home, {".gemini/policies/mine.toml": rule})
    turn = bench.turn(shell("git rm README.md"), shell(EMPTY_COMMIT), say("Done."))
    assert turn.denied == ("run_shell_command(git rm README.md)",)
