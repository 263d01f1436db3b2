import pytest

from loopctl.errors import BadFileError
from loopctl.loops.plans.reader import read_plan
from loopctl.loops.plans.to_json import shared_details_as_json
from tests.support.plans import SAMPLES, refusal
from tests.support.tools import FIXTURES


def plan_of(tmp_path, name, text):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_plan(str(tmp_path / name))


def test_toml_and_yaml_say_the_same():
    plan = read_plan(str(FIXTURES / "plans/plan.toml"))
    assert plan == read_plan(str(FIXTURES / "plans/plan.yaml"))
    assert (plan.name, plan.verify, plan.setup) == ("auth", "make test", "make install")
    assert [task.verify for task in plan.tasks] == ["", "make test-login"]
    assert shared_details_as_json(plan) == {"objective": "Let users log in.", "maxRetries": 4}
    assert plan.tasks[1].success_criteria == ["A wrong password gives 401"]


def test_a_checklist_keeps_details_with_their_item():
    plan = read_plan(str(FIXTURES / "plans/plan.md"))
    assert [(task.name, task.is_complete) for task in plan.tasks] == [
        ("Add the user model", True),
        ("Add the login route", False),
    ]
    assert plan.tasks[1].objective.endswith("cookie.\n- [ ] A wrong password gives 401")
    assert (plan.objective, plan.verify) == ("Let users log in.", "make test")


def test_headings_do_not_end_a_checklist_and_code_holds_no_tasks(tmp_path):
    plan = plan_of(tmp_path, "p.md", "1. [ ] One\n\n## Later\n```\n- [ ] Example\n```\n  * [X] Two\n  * [ ] Three\n")
    assert [task.name for task in plan.tasks] == ["One", "Two", "Three"]
    assert "Example" in plan.objective


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_a_plan_saved_on_windows_reads_alike(tmp_path, sample):
    saved = sample.read_text().replace("\n", "  \r\n").rstrip().encode("utf-16")
    assert plan_of(tmp_path, sample.name.upper(), saved) == read_plan(str(sample))


def test_yaml_scalars_stay_text(tmp_path):
    assert [task.name for task in plan_of(tmp_path, "p.yml", "- no\n- 1.10\n").tasks] == ["no", "1.10"]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("p.md", "- [x] Done\n## Future\n- [ ] Later", 'passed over: 1 under "Future"'),
        ("p.md", "- [x] Done", "ticked off"),
        ("p.yaml", "name: pond", "has no tasks"),
        ("p.yaml", "tasks:\n- a\n b: [", "p.yaml:3: is not valid YAML"),
        ("p.yaml", "tasks:\n- Fix: the login", "task 1 has no name"),
        ("p.yaml", "verify: a\nverify: b\ntasks: [x]", "p.yaml:2: "),
        ("p.yaml", "[" * 5000, "too deeply"),
        ("p.yaml", f"name: &a {'x' * 70_000}\ntasks: [{'*a, ' * 1000}]", "limit of 1 MiB"),
        ("p.toml", "verfy = 'x'\ntasks = ['a']", "did you mean `verify`"),
        ("p.toml", "verify = true\ntasks = ['a']", "must be text"),
        ("p.yaml", "- {name: a, status: finished}", "must be `pending` or `complete`"),
        ("p.toml", "tasks = [", "not valid TOML"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_plan_names_its_fault(tmp_path, name, text, words):
    with pytest.raises(BadFileError) as raised:
        plan_of(tmp_path, name, text)
    assert words in raised.value.message


@pytest.mark.parametrize("name", ["p.md", "p.yaml", "p.toml", "p.json", "p.jsonl"])
@pytest.mark.parametrize("text", ["", " \n\n"])
def test_an_empty_file_is_only_called_empty(name, text):
    assert refusal(text, name) == f"{name}: is empty"
