import os

import pytest

from loopctl.errors import BadFileError
from loopctl.loops.plans.argument import loop_title, plan_file_named
from tests.support.plans import read
from tests.support.sandbox import write_files

FILES = [
    ".git/HEAD",
    "README.md",
    "todo list.txt",
    "test/test_a.py",
    "specs/001/tasks.md",
    "specs/001/plan.md",
    "specs/002/tasks.md",
    ".kiro/specs/pond/tasks.md",
    "app/.taskmaster/tasks/tasks.json",
    "ralph/PROMPT.md",
    "ralph/fix_plan.md",
    "both/prd.json",
    "both/TODO.md",
]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    write_files(tmp_path, dict.fromkeys(FILES, "x"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.mark.parametrize(
    ("argument", "path"),
    [
        ("todo list.txt", "todo list.txt"),
        ("@README.md", "README.md"),
        ("~/README.md", "README.md"),
        ("specs/001/", "specs/001/tasks.md"),
        (".kiro", ".kiro/specs/pond/tasks.md"),
        ("app", "app/.taskmaster/tasks/tasks.json"),
        ("ralph", "ralph/fix_plan.md"),
    ],
)
def test_a_file_or_its_folder_names_the_plan(argument, path):
    assert os.path.relpath(plan_file_named(argument)) == path


@pytest.mark.parametrize(
    "argument",
    [
        "Fix the typo in README.md",
        "Reformat package.json",
        "Write plan.md",
        "Proofread README.md",
        "Add CI/CD",
        "src/app.py crashes at start",
        "test",
        "/review",
        "https://example.com/issues/7",
        "Tidy up\n./plan.md",
        "x" * 5000,
    ],
    ids=lambda argument: argument[:30],
)
def test_a_prompt_stays_one(argument):
    assert plan_file_named(argument) is None


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        *[
            (missing, "no such plan file")
            for missing in ("docs/plan", "./x", "~/p.md", "my plan.md", "docs/big pond.md", "tasks.json", "@plan.md")
        ],
        ("test/", "a folder with no plan"),
        ("both", "both/TODO.md, both/prd.json"),
        ("./specs", "specs/001/tasks.md, ./specs/002/tasks.md"),
    ],
)
def test_a_path_that_names_no_single_plan_is_an_error(argument, words):
    with pytest.raises(BadFileError) as raised:
        plan_file_named(argument)
    assert words in raised.value.message


@pytest.mark.parametrize(
    ("path", "top", "title"),
    [
        ("tasks.md", "---\nname: given\n---\n# Pond", "given"),
        ("garden.md", "# Pond", "garden"),
        ("x/tasks.md", "# Implementation Plan: Frog Pond", "Frog Pond"),
        ("IMPLEMENTATION_PLAN.md", "# Frog Pond - Implementation Plan", "Frog Pond"),
        ("changes/add-pond/tasks.md", "## 1. Ground", "add-pond"),
        (".kiro/specs/pond/tasks.md", "# Implementation Plan", "pond"),
        ("docs/plan.md", "# Plan", "plan"),
        ("fix_plan.md", "# Ralph Fix Plan", "fix_plan"),
    ],
)
def test_a_loop_is_named_after_the_first_thing_that_says_something(path, top, title):
    assert loop_title(path, read(f"{top}\n- [ ] Dig\n")) == title
