"""State files of every format as people really save them: in any encoding, damaged, or huge."""

import json
import os

import pytest

from loopctl.errors import BadFileError
from loopctl.loops.model import ResumeChoice
from loopctl.system.text_files import MAX_BYTES
from tests.support.loops import add_phases, add_ralph, add_session, only_entry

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
    report = loop.resume(ResumeChoice())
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
    assert words in only_entry(box).state_problem.message


def test_what_is_too_large_or_no_file_is_refused_unread(box):
    path = add_session(box)
    os.truncate(path, MAX_BYTES + 1)
    assert "limit of 64 MiB" in only_entry(box).state_problem.message
    path.unlink()
    os.mkfifo(path)
    assert isinstance(only_entry(box).state_problem, BadFileError)


def test_the_prompt_of_a_huge_session_is_small(box):
    tasks = [{"name": f"Task number {n}", "status": "complete" if n < 9_990 else "pending"} for n in range(10_000)]
    path = add_session(box, tasks=tasks)
    assert len(box.loopctl("resume", "--no-launch").stdout) < 5000
    assert json.loads(path.read_text())["currentTaskIndex"] == 9_990
