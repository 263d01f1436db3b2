import pytest

from tests.support.loops import ScriptedAgent
from tests.support.sandbox import write_files
from tests.support.uncommitted_work import agent_runs, checkpoint, cli, cli_json


@pytest.fixture
def versions(box):
    """The checkpoints in which src/new.py was made, changed and deleted, among others."""
    made = []
    for content in ("first\n", "second\n", None):
        if content:
            write_files(box.repo, {"src/new.py": content})
        else:
            (box.repo / "src/new.py").unlink()
        made.insert(0, checkpoint(box, box.repo).id)
        write_files(box.repo, {"other": str(content)})
        checkpoint(box, box.repo)
    return made


@pytest.mark.parametrize(("folder", "path"), [("", "src/new.py"), ("src", "new.py"), ("", "src"), ("src", ".")])
def test_the_checkpoints_in_which_a_path_changed(box, versions, folder, path):
    listed = cli_json(box, "checkpoints", "--", path, cwd=box.repo / folder)["checkpoints"]
    assert [(found["id"], found["changed_paths"]) for found in listed] == [(id, ["src/new.py"]) for id in versions]


def test_a_deletion_is_marked_and_a_file_that_never_changed_has_no_row(box, versions):
    rows = cli(box, "checkpoints", "--", "src/new.py").stdout.splitlines()[1:]
    assert ["[deleted]" in row for row in rows] == [True, False, False]
    assert "No checkpoint has a change" in cli(box, "checkpoints", "--", "README.md").stdout


def test_restoring_a_path_that_the_newest_lacks_takes_the_last_that_has_it(box, versions):
    write_files(box.repo, {"other": "a mistake"})
    assert cli_json(box, "restore", "--", "src/new.py", "other")["written"] == ["other", "src/new.py"]
    assert [(box.repo / name).read_text() for name in ("src/new.py", "other")] == ["second\n", "None"]


def test_rows_name_the_command_and_runs_with_no_work_are_folded(box):
    for number in range(3):
        box.commit({"README.md": str(number)})
        checkpoint(box, box.repo)
    write_files(box.repo, {"new": "work"})
    agent_runs(box, box.repo, "echo more >> new")
    rows = cli(box, "checkpoints").stdout.splitlines()[1:]
    assert [row.split(maxsplit=5)[5] for row in rows] == [
        "after `echo more >> new`",
        "before `echo more >> new`",
        "test (and 2 before it with no uncommitted work)",
    ]
    assert len(cli_json(box, "checkpoints")["checkpoints"]) == 5


def test_a_loops_checkpoints_are_listed_by_its_id_and_name_the_step(box):
    write_files(box.root, {"plan.md": "- [ ] One\n- [ ] Two\n"})
    agent = ScriptedAgent(box, {"*": 'echo "$LOOPCTL_STEP" >> log; promise'})
    box.loopctl("start", box.root / "plan.md", "--name", "work", agent.flag)
    assert [found["step"] for found in cli_json(box, "checkpoints", "wo", "--", "log")["checkpoints"]] == [
        "task:2",
        "task:1",
    ]
    assert "task 1, turn" in cli(box, "checkpoints", "work").stdout
    assert "No loop is called log" in cli(box, "checkpoints", "log", expect=1).stderr
