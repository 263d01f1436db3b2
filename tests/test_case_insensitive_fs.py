"""A file system that ignores case and Unicode form, as macOS's does: any spelling names the one worktree."""

import os

from tests.support.sandbox import write_files

COMPOSED = "caf\u00e9"
DECOMPOSED = "cafe\u0301"


def test_the_file_system_keeps_spellings_and_ignores_them(case_insensitive_box):
    box = case_insensitive_box
    write_files(box.repo, {f"new/{COMPOSED}": "one file"})
    assert (box.repo / "NEW" / DECOMPOSED.upper()).read_text() == "one file"
    assert os.listdir(box.repo / "New") == [COMPOSED]
    assert box.git("config", "core.ignoreCase") == "true"
    box.git("mv", "README.md", "readme.md")
    assert "readme.md" in os.listdir(box.repo)
