from pathlib import Path

import pytest

from loopctl.driver.log import begin_attempt, log_files
from loopctl.operations.log_tail import LogTail, log_tail
from loopctl.repository import find_repository


@pytest.mark.parametrize(
    ("content", "count", "lines"),
    [
        (b"", 1, ()),
        (b"one\ntwo\nthree\n", 2, ("two", "three")),
        (b"one\nhalf writ", 1, ("one",)),
        (b"bad \xff\n", 1, ("bad \ufffd",)),
        (b"x" * 100_000 + b"\nlast\n", 2, ("last",)),
        (b"x" * 100_000 + b"\n", 1, ("x" * 4095,)),
    ],
    ids=["empty", "short", "half-written", "not UTF-8", "long before the last", "long last"],
)
def test_the_newest_logs_last_whole_lines(box, content, count, lines):
    repo = find_repository(str(box.repo))
    assert log_tail(repo, "key", count) == LogTail()
    begin_attempt(repo, "key")
    begin_attempt(repo, "key")
    Path(log_files(repo, "key")[-1]).write_bytes(content)
    assert log_tail(repo, "key", count).lines == lines
