import pytest

from loopctl.agents.shared.arguments import has_flag, prompt_argument, values_of, without


@pytest.mark.parametrize(
    ("line", "values", "others"),
    [
        ("--config a x -c b", ["a", "b"], ["x"]),
        ("--config=a=1 -cb -c=d", ["a=1", "b", "d"], []),
        ("--configure x", [], ["--configure", "x"]),
        ("x --config", [""], ["x"]),
    ],
)
def test_a_flag_is_found_in_each_spelling(line, values, others):
    arguments = line.split()
    assert values_of(arguments, "--config", "-c") == values
    assert without(arguments, "--config", "-c") == others
    assert has_flag(arguments, "--config", "-c") == bool(values)


@pytest.mark.parametrize(
    ("prompt", "argument"),
    [
        ("Do the task.", "Do the task."),
        ("update", "Your task:\nupdate"),
        (" /clear it all", "Your task:\n /clear it all"),
        ("!make test", "Your task:\n!make test"),
        ("a \0 b", "a \\0 b"),
        pytest.param("é " * 50_000, None, id="too many bytes"),
    ],
)
def test_a_prompt_is_never_taken_for_a_command(prompt, argument):
    assert prompt_argument(prompt) == argument
