from tests.support.loops import only_entry
from tests.support.sandbox import write_files
from tests.support.tools import FIXTURES


def test_a_ralph_promise_keeps_its_inner_quotes(box):
    write_files(box.repo, {".claude/ralph-loop.local.md": (FIXTURES / "loops/ralph/ralph-loop.local.md").read_text()})
    assert only_entry(box).loop.step().promise == 'say "ok" now'
