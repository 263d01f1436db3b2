import json
import random
import re

import pytest

from loopctl.loops.plans.reader import plan_in, with_ticks
from loopctl.system.text_files import TextFile
from tests.support.plans import SAMPLES, ticked

CASES = {
    "Kiro": (
        "p.md",
        "- [«-|x»] 1. A\n  - [ ]* 1.1 B\n    - [ ] C\n  ```\n  - [ ] D\n  ```\n- [« |x»] 1.2 E\n- [ ] 2. F\n",
    ),
    "spec-kit": ("p.md", "---\nname: é\n---\r\n- [« |X»] T001 A [ ] 😀\r\n- [ ] T002 B"),
    "empty box": ("p.md", "* [«|x»] A\r* [ ] B\r"),
    "steps": ("p.md", "### Task 1: A\n- [X] a\n- [« |x»] b\n\nOptional:\n- [ ] c\n### Task 2: B\n- [ ] d\n"),
    "box in a heading": ("p.md", "# P\n## [« |x»] A\n## [ ] B\n"),
    "no steps": ("p.md", "### Task 1: A\n### Task 2: B\n- [ ] d\n"),
    "plan mode": ("p.md", "## Phase 1: A\nDone when:\n- [ ] a\n## Phase 2: B\n"),
    "Task Master": (
        "p.json",
        '{"tasks":[{"id":1,"title":"\\u00e9","status" : "«pending|done»","subtasks":'
        '[{"id":1,"status":"cancelled"},{"id":2,"status":"«in-progress|done»"},{"id":3«|,"status":"done"»}]}]}',
    ),
    "by priority": (
        "p.json",
        '{"userStories": [{"title": "b", "passes": false}, {"title": "a", "priority": 1, "passes": «false|true»}]}',
    ),
    "passes alone": ("p.json", '[{"name": "a", "status": "todo", "passes": «false|true», "n": 1.50}]'),
    "the file's word": (
        "p.json",
        '{"features": [{"name": "a", "status": "«todo|Completed»"}, {"name": "b", "status": "Completed"}]}',
    ),
    "own JSON": ("p.json", '[\r\n\t{\r\n\t\t"name": "a"«|,\r\n\t\t"status": "complete"»\r\n\t}\r\n]'),
    "text task": ("p.json", '{"tasks": ["a"]}'),
    "TOML table": (
        "p.toml",
        "goal = '''\n[[task]]\n'''\n[[task]] # x\n  'name' = \"a]\" # y«|\n  status = \"complete\"»\n\n"
        "[[task]]\nname='b'",
    ),
    "TOML value": ("p.toml", "[[tasks]]\nStatus='«todo|complete»' # x\nname = 'a'\n[tasks.extra]\nstatus = 1\n"),
    "TOML inline": ("p.toml", "tasks = [ # x\n {name = 'a', constraints = ['}']«|, status = \"complete\"» }, 'b']"),
    "YAML block": ("p.yaml", "- name: é # x«|\r\n  status: complete»\r\n  objective: |\r\n    a\r\n\r\n- b"),
    "YAML long text": ("p.yaml", "tasks:\n- «|status: complete\n  »objective: >\n    a\n"),
    "YAML value": ("p.yaml", "- {name: a, status: '«todo|complete»'}"),
    "YAML empty value": ("p.yaml", "- status:«| complete»\n  name: a\n"),
    "YAML flow": ("p.yaml", "- {«|status: complete, »name: a}"),
    "YAML alias": ("p.yaml", "- &a {name: a}\n- *a\n"),
}


@pytest.mark.parametrize(("name", "text"), CASES.values(), ids=CASES)
def test_ticking_the_first_task_changes_only_what_is_marked(name, text):
    """Each case is written with its changes as «before|after»."""
    before = re.sub(r"«(.*?)\|(.*?)»", r"\1", text, flags=re.DOTALL)
    after = re.sub(r"«(.*?)\|(.*?)»", r"\2", text, flags=re.DOTALL)
    assert ticked(before, [0], name) == after


def test_the_right_tasks_are_ticked_with_any_dependencies():
    chance = random.Random(1)
    for _ in range(50):
        tasks = [
            {"id": id, "title": f"t{id}", "priority": chance.randrange(3), "dependencies": [chance.randrange(id)]}
            for id in chance.sample(range(1, 9), 8)
        ]
        check_ticks(TextFile("p.json", json.dumps({"tasks": tasks}).encode()), chance)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-be"])
def test_ticks_read_back_and_keep_the_encoding_and_mixed_line_ends(sample, encoding):
    chance = random.Random(sample.name)
    for _ in range(4):
        text = re.sub("\n", lambda _: chance.choice(["\n", "\r\n"]), sample.read_text())
        file = TextFile(sample.name, text.encode(encoding))
        after = check_ticks(file, chance).decode(encoding)
        lines_after = [line for line in after.splitlines(keepends=True) if "complete" not in line]
        lines_before = [line for line in text.splitlines(keepends=True) if "complete" not in line]
        assert [without_marks(line) for line in lines_after] == [without_marks(line) for line in lines_before]


def without_marks(line):
    return re.sub(r'\[[ xX-]\]|true|false|"(pending|in-progress|done)"', "", line)


def check_ticks(file, chance):
    plan = plan_in(file)
    indices = {index for index in range(len(plan.tasks)) if chance.random() < 0.5}
    data = with_ticks(file, indices)
    again = TextFile(file.path, data)
    assert sorted((task.name, task.id, task.is_complete) for task in plan_in(again).tasks) == sorted(
        (task.name, task.id, task.is_complete or (plan.can_tick and index in indices))
        for index, task in enumerate(plan.tasks)
    )
    done = [index for index, task in enumerate(plan_in(again).tasks) if task.is_complete]
    assert with_ticks(again, done) == data
    return data
