import pytest

from loopctl.agents.shared.progress_lines import describe_exit


@pytest.mark.parametrize(
    ("exit_code", "stderr", "described"),
    [
        (-9, "", "killed by SIGKILL"),
        (3, " \n", "exit code 3"),
        (1, "Error: first\nError: last\nUsage: agent\n", "exit code 1: Error: last"),
        (1, "one\ntwo\n\nthree\nfour\n", "exit code 1: two three four"),
    ],
)
def test_an_exit_is_described_with_its_likeliest_cause(exit_code, stderr, described):
    assert describe_exit(exit_code, stderr) == described
