from tests.support.loops import add_phases
from tests.support.sandbox import write_files


def test_loops_of_one_name_in_two_checkouts_are_two(box):
    state = add_phases(box, status="done").read_text().replace("status: done", "status: building", 1)
    write_files(box.add_worktree(), {".claude/loop/state.yaml": state})
    assert [loop["state"] for loop in box.json("status")["loops"]] == ["done", "interrupted"]
