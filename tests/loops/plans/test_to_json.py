from loopctl.loops.plans.model import Task
from loopctl.loops.plans.reader import read_plan
from loopctl.loops.plans.to_json import shared_details_as_json, task_as_json


def test_details_keep_the_authors_order_and_commands_are_left_out(tmp_path):
    path = tmp_path / "plan.yaml"
    path.write_text(
        "max_retries: 0\nverify: make\ngoal: G\n"
        "tasks:\n- {status: todo, promise: P, verify: make, constraints: [], prompt: Do it}\n"
    )
    plan = read_plan(str(path))
    assert list(shared_details_as_json(plan).items()) == [("maxRetries", 0), ("objective", "G")]
    assert list(task_as_json(plan.tasks[0]).items()) == [
        ("name", "Do it"),
        ("objective", "Do it"),
        ("completionPromise", "P"),
        ("constraints", []),
        ("status", "pending"),
    ]


def test_a_task_with_no_order_of_its_own_loses_no_detail():
    task = Task("A", "Do A", is_complete=True, success_criteria=["It works"])
    assert task_as_json(task) == {
        "name": "A",
        "objective": "Do A",
        "successCriteria": ["It works"],
        "status": "complete",
    }
