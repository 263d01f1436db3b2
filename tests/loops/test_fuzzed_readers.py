"""Whatever a file holds, our own readers give a result or a clear error; and text that is set stays text."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loopctl.errors import LoopctlError, UsageError
from loopctl.loops.formats.key_lines import KeyLines
from loopctl.loops.formats.registry import FORMATS, loop_class
from loopctl.loops.model import ResumeChoice, Standing, TurnResult
from loopctl.loops.plans.reader import plan_in, with_ticks
from loopctl.repository import find_repository
from loopctl.system.text_files import TextFile
from tests.support.loops import add_phases
from tests.support.plans import SAMPLES
from tests.support.tools import FIXTURES

SCRAPS = [b"\n", b"\r", b" ", b":", b'"', b"'", b"---\n", b"{", b"}", b"[", b"]", b",", b"- ", b".", b"/", b"0", b"-1"]
SCRAPS += [b"null", b"\\ud800", b"\\u0000", b"\x00", b"\xff", "٣²".encode(), b"&a ", b"*a", b"!!x ", b"1e999", b"```"]
EDITS = st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 12), st.sampled_from([b"", *SCRAPS])), max_size=4)


def edited(path, edits):
    data = path.read_bytes()
    for place, length, scrap in edits:
        place %= len(data) + 1
        data = data[:place] + scrap + data[place + length :]
    return data


@pytest.mark.parametrize("kind", FORMATS)
def test_a_mangled_state_is_refused_or_stays_readable_through_a_step(box, kind):
    add_phases(box, worktree=False)
    repo, samples = find_repository(str(box.repo)), sorted((FIXTURES / "loops" / kind).iterdir())

    def read(data):
        return loop_class(kind)(repo, repo.root, TextFile(f"{repo.root}/state.json", data))

    @settings(max_examples=400)
    @given(st.sampled_from(samples), EDITS)
    def check(sample, edits):
        try:
            loop = read(edited(sample, edits))
            loop.resume(ResumeChoice(reopen=True, driver_is_gone=True))
        except LoopctlError:
            return
        loop.begin_step()
        again = read(loop.encode())
        assert (again.key, again.standing, again.progress) == (loop.key, Standing.ACTIVE, loop.progress)
        loop.complete_step(TurnResult("VERDICT: FAIL", {}))
        assert read(loop.encode()).key == loop.key

    check()


def test_a_mangled_plan_is_refused_or_has_tasks_that_can_be_ticked():
    @settings(max_examples=600)
    @given(st.sampled_from(SAMPLES), EDITS)
    def check(sample, edits):
        try:
            file = TextFile(sample.name, edited(sample, edits))
            tasks = plan_in(file).tasks
        except LoopctlError:
            return
        assert tasks and all(isinstance(task.objective, str) and task.name for task in tasks)
        ticked = TextFile(sample.name, with_ticks(file, range(len(tasks))))
        assert sorted(task.name for task in plan_in(ticked).tasks) == sorted(task.name for task in tasks)

    check()


@settings(max_examples=400)
@given(
    st.sampled_from(sorted((FIXTURES / "loops/phases").iterdir())),
    st.sampled_from(["status", "new", "agent_status.opnet-auditor", "agent_status.new", "redispatch_count.a", "x.y"]),
    st.text(st.sampled_from("ab \"':#{},-$()\n\r\x1b\x85é")),
)
def test_a_value_that_is_set_reads_back_and_changes_no_other(sample, key, value):
    def everything(keys):
        nested = {
            f"{name}.{child}": text
            for name in ("agent_status", "redispatch_count", "x")
            for child, text in keys.mapping(name).items()
        }
        return {name: keys.get(name) for name in keys._keys if name != key.partition(".")[0] or name == key} | nested

    keys = KeyLines(sample.read_text(), "\n")
    expected = everything(keys)
    with contextlib.suppress(UsageError):
        keys.set(key, value)
        expected[key] = value
    assert everything(KeyLines(keys.raw(), "\n")) == expected
