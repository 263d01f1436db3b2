import pytest

from loopctl.git.exclude import exclude, unexclude
from loopctl.repository import find_repository


@pytest.mark.parametrize("original", [None, b"", b"*.log\n", b"*.log", b"\xff\r\n*.log\r\n"])
def test_removing_every_line_gives_the_file_back(box, original):
    repo, file = find_repository(str(box.repo)), box.repo / ".git/info/exclude"
    file.unlink() if original is None else file.write_bytes(original)
    (box.repo / "a").touch()
    (box.repo / "b").touch()

    exclude(repo, ["/a"])
    exclude(repo, ["/a", "/b"])
    assert box.git("status", "--short") == ""
    unexclude(repo, ["/a"])
    assert box.git("status", "--short") == "?? a"
    unexclude(repo, ["/b", "/never-added"])

    assert (file.read_bytes() if file.exists() else None) == original


def test_lines_that_the_user_wrote_stay(box):
    repo, file = find_repository(str(box.repo)), box.repo / ".git/info/exclude"
    file.write_bytes(b"/a")
    exclude(repo, ["/a"])
    file.write_bytes(file.read_bytes() + b"later\n")
    unexclude(repo, ["/a"])
    assert file.read_bytes() == b"/a\nlater\n"
