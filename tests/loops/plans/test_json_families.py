import json

import pytest

from tests.support.plans import names, open_names, passed_over, read, refusal


def task(id, *dependencies, **fields):
    return {"id": id, "title": f"t{id}", "dependencies": list(dependencies), "status": "pending", **fields}


def issue(id, *, parent=None, blockers=(), **fields):
    links = [{"depends_on_id": blocker, "type": "blocks"} for blocker in blockers]
    if parent:
        links.append({"depends_on_id": parent, "type": "parent-child"})
    return {"id": id, "title": id, "status": "open", "issue_type": "task", "dependencies": links, **fields}


def read_lines(*records):
    return read("\n".join(map(json.dumps, records)), "p.jsonl")


def test_dependencies_come_first_and_then_priority():
    tasks = [task(1, priority="low"), task(2, "1", priority="high"), task(3), task("4", "3.2", priority="high")]
    assert names(read({"tasks": tasks})) == ["t3", "t4", "t1", "t2"]


def test_a_cycle_is_named_without_what_only_waits_for_it():
    assert refusal({"tasks": [task(1, 2), task(2, 3), task(3, 4), task(4, 2)]}).endswith("cycle: 2 -> 3 -> 4 -> 2")


def test_a_cycle_through_finished_work_is_none():
    assert names(read({"tasks": [task(1, 2), task(2, 1, status="done"), task(3, 1)]})) == ["t2", "t1", "t3"]


def test_only_deferred_work_holds_up_what_depends_on_it():
    tasks = [task(1, status="deferred"), task(2, 1), task(3, 2), task(4, status="cancelled"), task(5, status="review")]
    plan = read({"tasks": [*tasks, task(6, 4, 5, 99), task(7, 1, status="done")]})
    assert names(plan) == ["t6", "t7"]
    assert [why for _, why in passed_over(plan)] == [
        "deferred",
        "waiting for the deferred 1",
        "waiting for the deferred 1",
        "cancelled",
        "in review",
    ]
    assert plan.warnings == ["p.json: `t6` depends on 99, which the plan doesn't have"]


def test_of_several_tags_master_runs():
    plan = read({"pond": {"tasks": [task(1)]}, "master": {"tasks": [task(2)]}})
    assert (names(plan), passed_over(plan)) == (["t2"], [("t1", 'under the tag "pond"')])
    assert read({"master": {"tasks": []}, "pond": {"tasks": [task(1)]}}).title == "pond"
    assert "several tags" in refusal({"shed": {"tasks": [task(1)]}, "pond": {"tasks": [task(1)]}})


def test_an_id_that_two_tasks_have_is_dropped():
    assert [each.id for each in read({"tasks": [task(1), task(1), task(2)]}).tasks] == ["", "", "2"]


def test_stories_go_by_priority_and_features_by_their_place():
    items = [{"title": "c"}, {"title": "b", "priority": 10}, {"title": "a", "priority": "2"}]
    assert names(read({"userStories": items})) == ["a", "b", "c"]
    assert names(read({"features": items})) == ["c", "b", "a"]


def test_passes_counts_before_a_status():
    features = [{"name": "a", "passes": False, "status": "done"}, {"name": "b", "status": "Passing"}, {"name": "c"}]
    assert open_names(read({"features": features})) == ["a", "c"]


def test_groups_and_unknown_fields_reach_the_prompt():
    group = {"name": "Ground", "features": [{"name": "Dig", "toolsNeeded": {"hand": ["spade"]}}]}
    plan = read({"project": "Pond", "rules": ["No koi"], "phases": [group]})
    assert plan.tasks[0].objective == "Dig\n\nTools needed:\n- Hand:\n  - spade\n\nPart of: Ground"
    assert (plan.title, plan.objective) == ("Pond", "Project: Pond\n\nRules:\n- No koi")


def test_only_our_own_keys_give_commands():
    assert read({"verify": "make", "tasks": ["Dig", {"name": "Fill", "verify": None}]}).verify == "make"
    theirs = read({"verify": "make", "setup": "make", "userStories": [{"title": "Dig", "verify": "make"}]})
    assert (theirs.verify, theirs.setup, theirs.tasks[0].verify) == ("", "", "")


def test_an_epic_passes_on_its_blockers_and_is_waited_for():
    plan = read_lines(
        issue("after", blockers=["epic"], priority=0),
        issue("epic", blockers=["before", "child"], issue_type="epic", description="All of the pond"),
        issue("child", parent="epic", blockers=["epic"], priority=1),
        issue("before", priority=4),
    )
    assert names(plan) == ["before", "child", "after"]
    assert "All of the pond" in plan.tasks[1].objective


def test_beads_other_records_are_no_tasks_and_the_last_line_of_an_issue_counts():
    plan = read_lines({"_type": "memory"}, issue("a"), issue("b", issue_type="message"), issue("a", status="closed"))
    assert (names(plan), open_names(plan)) == (["a"], [])


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("p.jsonl", '{"id": "a", "title": "a"}\n\n{"id": "b", "ti', "p.jsonl:3: is cut off"),
        ("p.jsonl", '{"role": "user"}', "must be a beads issue"),
        ("p.jsonl", '{"id": "a", "title": "a", "issue_type": "epic"}', "no tasks to run (passed over: 1 an epic)"),
        ("p.json", '{"features": [{"id": 1}]}', "item 1 has no title"),
        ("p.json", '{"features": [{"name": "a"}, 7]}', "item 2 must be a set of keys"),
        ("prd.json.example", '{"userStories": [', "is cut off"),
    ],
)
def test_a_bad_file_names_its_fault(name, text, words):
    assert words in refusal(text, name)


def test_a_finished_dependency_of_low_priority_holds_no_urgent_task_back():
    tasks = [
        {"id": 1, "title": "Survey", "priority": "low", "status": "done", "dependencies": []},
        {"id": 2, "title": "Plant", "priority": "medium", "status": "pending", "dependencies": []},
        {"id": 3, "title": "Dig", "priority": "high", "status": "pending", "dependencies": [1]},
    ]
    assert names(read(json.dumps({"tasks": tasks}), "tasks.json")) == ["Survey", "Dig", "Plant"]
