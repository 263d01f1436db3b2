"""A small plan, settings or state file must not take great memory or time."""

import json

import pytest

from loopctl.loops.document_folder import Documents
from loopctl.loops.formats.phases.checkpoint_notes import update_notes
from loopctl.loops.plans.reader import read_plan
from tests.support.loops import add_phases, add_session
from tests.support.sandbox import write_files
from tests.support.tools import LOOPCTL
from tests.support.uncommitted_work import cli

DOTTED = ".".join("a" * 20_000)
QUOTED = " . ".join(['"a"', "'b'", '"\\""'] * 5000)
MANY_KEYS = ", ".join(f"k{number}: 1" for number in range(2000))
MANY_AGENTS = [f"a{number}" for number in range(6000)]
LONG_EPIC = {"id": "e", "title": "e", "issue_type": "epic", "description": "x" * 500_000}
ITS_CHILDREN = [
    {"id": number, "title": "a", "dependencies": [{"depends_on_id": "e", "type": "parent-child"}]}
    for number in range(5000)
]

PLANS = {
    "dotted key": ("p.toml", f"{DOTTED} = 1\ntasks = ['t']", "joined by dots"),
    "quoted key": ("p.toml", f"{QUOTED} = 1\ntasks = ['t']", "joined by dots"),
    "table name": ("p.toml", f"tasks = ['t']\n[{DOTTED}]", "p.toml:2: "),
    "inline key": ("p.toml", f"tasks = [{{{DOTTED} = 1}}]", "joined by dots"),
    "long number": ("p.toml", f"tasks = ['t']\nmax_retries = 0x{'f' * 10_000}", "whole number"),
    "repeated keys": ("p.yaml", f"tasks: [&a {{name: x, {MANY_KEYS}}}{', *a' * 5000}]", "aliases"),
    "repeated nothing": ("p.yaml", f"a: &a [{'[], ' * 3000}]\ntasks: [{'*a, ' * 3000}]", "aliases"),
    "aliases of aliases": (
        "p.md",
        "---\nk0: &k0 x\n" + "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(60)) + "---\n- [ ] t",
        "aliases",
    ),
    "nesting": ("p.yaml", f"tasks: [{('[' * 200 + ']' * 200 + ',') * 200}]", "too deeply"),
    "nested lists": ("p.md", "- [ ] a\n" + "- " * 50_000 + "b\n- [ ] c", "nested more than 20 levels"),
    "indented lists": ("p.md", "".join(f"{'  ' * depth}- [ ] a\n" for depth in range(500)), "nested more than 20"),
    "many lines": ("p.md", "- [ ] a\n" * 200_000, "100,000 lines"),
    "many bullets": ("p.md", f"{'- ' * 19}a\n" * 90_000, "100,000 list items"),
    "long Markdown": ("p.md", "x" * 9_000_000, "limit of 8 MiB"),
    "repeated phase": ("p.md", f"## Phase 1\n{'x' * 500_000}\n\n" + "- [ ] a\n" * 5000, "what its tasks share"),
    "nested JSON": ("p.json", "[" * 100_000, "nested more than 100"),
    "many JSON values": ("p.json", "[" + "[]," * 4_000_000 + "[]]", "commas and brackets"),
    "many JSON tasks": ("p.json", json.dumps(["a"] * 60_000), "50,000 items"),
    "many JSON keys": ("p.json", json.dumps({f"k{number}": 1 for number in range(100_000)}), "unknown keys"),
    "nested JSON line": ("p.jsonl", "{}\n" + "[" * 100_000, "nested more than 100"),
    "many JSON lines": ("p.jsonl", "{}\n" * 100_000, "50,000 items"),
    "repeated epic": ("p.jsonl", "\n".join(map(json.dumps, [LONG_EPIC, *ITS_CHILDREN])), "what its tasks share"),
}


def within_a_gigabyte(box, *arguments, **options):
    return box.run("sh", "-c", 'ulimit -v 1000000 2>/dev/null; exec "$@"', "sh", LOOPCTL, *arguments, **options)


@pytest.mark.parametrize(("name", "text", "problem"), PLANS.values(), ids=PLANS)
def test_a_costly_plan_is_refused(box, name, text, problem):
    write_files(box.repo, {name: text})
    assert problem in within_a_gigabyte(box, "start", name, "--dry-run", expect=1).stderr


def test_long_chains_and_many_quotes_are_read(tmp_path):
    chain = [{"id": number, "title": f"t{number}", "dependencies": [number + 1]} for number in range(10_000)]
    write_files(tmp_path, {"p.json": json.dumps({"tasks": chain}), "p.md": "> # a\nb\n" * 10_000 + "- [ ] c"})
    assert read_plan(str(tmp_path / "p.json")).tasks[0].name == "t9999"
    assert len(read_plan(str(tmp_path / "p.md")).tasks) == 1


def test_prose_versions_and_modest_aliases_are_read(tmp_path):
    prose = "Use 1.2.3, e.g. in a.b.c.py. Then stop... " * 500
    write_files(tmp_path, {"p.toml": f"tasks = ['{prose}']", "p.yaml": f"tasks: [&a {{name: x}}{', *a' * 500}]"})
    assert read_plan(str(tmp_path / "p.toml")).tasks[0].objective == prose.strip()
    assert len(read_plan(str(tmp_path / "p.yaml")).tasks) == 501


@pytest.mark.parametrize("command", [("status",), ("config", "keep_days", "3")])
def test_costly_settings_are_refused(box, command):
    for file in (box.home / ".config/loopctl/config.toml", box.repo / ".git/loopctl/config.toml"):
        write_files(file.parent, {file.name: f"{DOTTED} = 1"})
    assert "joined by dots" in within_a_gigabyte(box, *command, expect=1).stderr


@pytest.mark.parametrize(
    "values",
    [
        {"execution_plan": ", ".join(MANY_AGENTS)},
        {"agent_status": "{" + ", ".join(f"{agent}: pending" for agent in MANY_AGENTS) + "}"},
    ],
    ids=["execution_plan", "agent_status"],
)
def test_a_state_with_thousands_of_agents_is_refused(box, values):
    add_phases(box, **values)
    assert "names more than 200 agents" in cli(box, "resume", "--dry-run", expect=1).stderr


def test_a_huge_indent_is_not_repeated_on_every_line(box):
    path = add_session(box, numbers=[1] * 5000)
    path.write_text("{\n" + " " * 20_000 + json.dumps(json.loads(path.read_text()))[1:])
    within_a_gigabyte(box, "set", "harnessName=changed")
    assert path.stat().st_size < 200_000


def test_a_section_of_the_notes_that_was_never_ended_takes_no_lines_with_it(tmp_path):
    documents = Documents(str(tmp_path))
    documents.write("checkpoint.md", b"<!-- loopctl -->\nthe agent's line\n" * 5000)
    for _ in range(2):
        update_notes(documents, "x", phase="build", cycle="1/3", last_step="a", next_action="b", addition="")
    assert documents.read("checkpoint.md").count("the agent's line") == 5000
