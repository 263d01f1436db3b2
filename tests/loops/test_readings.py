"""State files as the plugins and people really write them."""

import json
import os

import pytest

from loopctl.errors import BadFileError
from loopctl.loops.formats.phases.notes import verdict_of
from loopctl.loops.model import Choice
from loopctl.system.text_files import MAX_BYTES
from tests.support.loops import SPEC, add_phases, add_ralph, add_session, only_entry, session_folder
from tests.support.sandbox import write_files
from tests.support.tools import FIXTURES

CONTRACT_CHECKS = ["opnet-auditor", "opnet-adversarial-auditor"]


def remaining(loop):
    return loop._plan().remaining()


@pytest.mark.parametrize(
    ("sample", "values", "agents", "warnings"),
    [
        ("building.yaml", {}, ["ui-dev", "docs-dev"], 0),
        ("building.yaml", {"tokens_used": "~45,000", "current_step": "2b"}, ["ui-dev", "docs-dev"], 2),
        ("building.yaml", {"status": "waiting_user_input"}, ["ui-dev", "docs-dev"], 0),
        (
            "building.yaml",
            {"execution_plan": "[docs-dev, opnet-auditor, 'api']", "current_step": 0},
            ["docs-dev", "api"],
            0,
        ),
        ("building.yaml", {"execution_plan": "First the docs, and then the rest"}, ["ui-dev", "docs-dev"], 0),
        ("fresh.yaml", {"current_phase": "build"}, ["loop-builder"], 0),
        (
            "opnet-mid-build.yaml",
            {},
            ["opnet-frontend-dev", "cross-layer-validator", *CONTRACT_CHECKS, "opnet-ui-tester"],
            0,
        ),
        ("opnet-sub-phase.yaml", {}, ["opnet-e2e-tester", "opnet-adversarial-tester"], 0),
        ("dotted-keys.yaml", {}, CONTRACT_CHECKS, 1),
        ("plan-in-words.yaml", {}, ["opnet-contract-dev", "opnet-auditor"], 0),
        ("plan-list.yaml", {}, ["a", "b"], 0),
        ("plan-list.yaml", {"current_step": 2}, ["b"], 0),
        ("scalar-over-map.yaml", {}, ["opnet-contract-dev", *CONTRACT_CHECKS], 1),
        ("flow-over-map.yaml", {}, CONTRACT_CHECKS, 1),
        ("legacy-key-after-fence.local.md", {}, ["loop-builder"], 0),
    ],
)
def test_who_is_still_to_build_before_and_after_a_write(box, sample, values, agents, warnings):
    add_phases(box, sample, worktree=False, **values)
    loop = only_entry(box).loop
    assert (remaining(loop), len(loop.warnings)) == (agents, warnings)
    loop.resume(Choice())
    loop.begin_step()
    loop.save()
    loop = only_entry(box).loop
    assert (remaining(loop), loop.status) == (agents, "building")
    assert loop.step().name == f"build:{agents[0]}"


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


def test_reviews_sort_by_number(box):
    reviews = {"reviews/cycle-9.md": "nine", "reviews/cycle-10.md": "ten", "reviews/cycle-12.md": "an old run's"}
    add_phases(box, documents=SPEC | reviews, worktree=False, cycle=11)
    assert only_entry(box).loop.step().references["Findings of the last review"] == "ten"


def test_agents_come_from_the_session_folder_too(box):
    add_phases(box, "fresh.yaml", worktree=False, current_phase="build")
    write_files(session_folder(box), {"agents/web.md": "", "agents/api.md": ""})
    assert remaining(only_entry(box).loop) == ["api", "web"]


@pytest.mark.parametrize(
    ("review", "verdict"),
    [
        ("**VERDICT:** PASS", "PASS"),
        ("## Verdict: **fail**", "FAIL"),
        ("VERDICT: FAIL see PR #42", "FAIL"),
        ("> VERDICT: PASS\nBut now:\nVERDICT: FAIL", "FAIL"),
        ("VERDICT: FAIL\nLast time:\n> VERDICT: PASS\n```\nVERDICT: PASS\n```", "FAIL"),
        ("```\nVERDICT: PASS\n```", "PASS"),
        ("VERDICT: FAIL\nVERDICT: PASS", ""),
        ("VERDICT: PASS or FAIL", ""),
        ("I can't give VERDICT: PASS", ""),
        ("VERDICT: PASSABLE", ""),
    ],
)
def test_verdicts(review, verdict):
    assert verdict_of(review) == verdict


def test_a_ralph_promise_keeps_its_inner_quotes(box):
    write_files(box.repo, {".claude/ralph-loop.local.md": (FIXTURES / "loops/ralph/ralph-loop.local.md").read_text()})
    assert only_entry(box).loop.step().promise == 'say "ok" now'


FORMS = {
    "bom": lambda text: b"\xef\xbb\xbf" + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be, unmarked": lambda text: text.encode("utf-16-be"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
}
LOOSE_FORMS = {
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "trailing spaces": lambda text: text.replace("\n", " \t\n").encode(),
    "upper case status": lambda text: (
        text.replace("building", "BUILDING").replace("in_progress", "In Progress").encode()
    ),
}
ADDERS = {
    "tasks": lambda box: add_session(box, harnessName="登录 вход"),
    "phases": lambda box: add_phases(box, worktree=False, note="登录 вход"),
    "ralph": lambda box: add_ralph(box.repo, "登录 вход"),
}


def resumed(box):
    loop = only_entry(box).loop
    report = loop.resume(Choice())
    loop.begin_step()
    loop.set("started_at", "fixed")
    return report, loop.step(), loop.encode()


@pytest.mark.parametrize("kind", ADDERS)
def test_files_as_people_save_them_read_alike_and_keep_their_form(box, kind):
    path = ADDERS[kind](box)
    clean = path.read_text()
    report, step, written = resumed(box)
    for name, form in (FORMS | LOOSE_FORMS).items():
        path.write_bytes(form(clean))
        assert resumed(box)[:2] == (report, step), name
        assert name in LOOSE_FORMS or resumed(box)[2] == form(written.decode()), name


@pytest.mark.parametrize(
    ("kind", "old", "new", "words"),
    [
        ("phases", b"cycle: 1", b"cycle: one", ":3: `cycle` must be a whole number"),
        ("phases", b"current_phase", b"urrent_phase", "`current_phase` is missing"),
        ("phases", b"loop/dark", b"loop/d\xe4rk", ":7: is not valid UTF-8"),
        ("ralph", b"iteration: 3", b"iteration: x", ":3: `iteration` must be a whole number"),
        ("ralph", b'"\n---', b'"', "cut off"),
        ("tasks", b'"retries": 1', b'"retries": -1', ":30: `retries` of task 3"),
        ("tasks", b'"t1"', b"[" * 200 + b"]" * 200, "nested more than 100"),
        ("tasks", b'"t1"', b"[" * 100_000, "nested more than 100"),
        ("tasks", b'"t1"', b"9" * 5000, "too many digits"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_names_its_line(box, kind, old, new, words):
    path = ADDERS[kind](box)
    path.write_bytes(path.read_bytes().replace(old, new))
    assert words in only_entry(box).problem.message


def test_what_is_too_large_or_no_file_is_refused_unread(box):
    path = add_session(box)
    os.truncate(path, MAX_BYTES + 1)
    assert "limit of 64 MiB" in only_entry(box).problem.message
    path.unlink()
    os.mkfifo(path)
    assert isinstance(only_entry(box).problem, BadFileError)


def test_the_prompt_of_a_huge_session_is_small(box):
    tasks = [{"name": f"Task number {n}", "status": "complete" if n < 9_990 else "pending"} for n in range(10_000)]
    path = add_session(box, tasks=tasks)
    assert len(box.loopctl("resume", "--no-launch").stdout) < 5000
    assert json.loads(path.read_text())["currentTaskIndex"] == 9_990
