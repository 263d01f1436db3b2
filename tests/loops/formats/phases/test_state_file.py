import pytest

from tests.support.loops import ScriptedAgent, add_phases, only_entry


@pytest.mark.parametrize(
    ("sample", "step", "tokens"),
    [
        ("fresh.yaml", "challenge", 0),
        ("legacy.local.md", "challenge", 0),
        ("legacy-key-after-fence.local.md", "build:loop-builder", 1200),
        ("legacy-no-fences.local.md", "review", 1200),
    ],
)
def test_the_position(box, sample, step, tokens):
    add_phases(box, sample, worktree=False)
    loop = only_entry(box).loop
    assert (loop.step().name, loop.tokens) == (step, tokens)
    assert loop.worktree == str(box.repo / ".claude/worktrees/loop-dark-mode")


def test_a_value_is_the_rest_of_its_line_and_the_first_duplicate_counts(box):
    path = add_phases(box, worktree=False, pr_url="#42: see 'this'", tokens_used="45k", cycle='"2"')
    path.write_text(path.read_text() + "status: done\n")
    loop = only_entry(box).loop
    assert (loop.pull_request, loop.tokens, loop.progress, loop.status) == (
        "#42: see 'this'",
        45000,
        "build, cycle 2/3",
        "building",
    )


def test_state_yaml_wins_over_the_legacy_file(box):
    add_phases(box, "legacy.local.md", worktree=False)
    add_phases(box, worktree=False)
    assert only_entry(box).loop.status == "building"


@pytest.mark.parametrize(
    ("written", "tokens"), [("48210", 48210), ("~45,000", 45000), ("1.5 M", 1_500_000), ("3 kb", 3), ("many", 0)]
)
def test_tokens_are_read_as_nearly_as_they_can_be(box, written, tokens):
    add_phases(box, worktree=False, tokens_used=written)
    assert only_entry(box).loop.tokens == tokens


def test_blocks_of_text_are_values_and_outlive_a_whole_run(box):
    notes = "|\n  status: done\n  ---\n\n  cycle: 9"
    path = add_phases(box, execution_plan="|-\n  api\n  screens", notes=notes, current_step=1)
    agent = ScriptedAgent(box)
    agent.resume()
    assert agent.steps == ["build:api", "build:screens", "review"]
    assert f"\nnotes: {notes}\n" in path.read_text()
