import pytest

from loopctl.checkpoints.restore.merge_entries import ConflictError, merge_entries
from loopctl.git.plumbing import Git

OLD, OURS, THEIRS, LINK, NONE = "100644 old", "100644 ours", "100644 theirs", "120000 link", ""


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        (OLD, OLD, THEIRS, THEIRS),
        (OLD, OURS, OLD, OURS),
        (OLD, OURS, OURS, OURS),
        (OLD, OLD, NONE, NONE),
        (NONE, NONE, LINK, LINK),
    ],
)
def test_a_change_on_one_side_needs_no_git(base, ours, theirs, merged):
    assert merge_entries(None, base=base, ours=ours, theirs=theirs) == merged


@pytest.mark.parametrize(("base", "ours", "theirs"), [(OLD, NONE, THEIRS), (NONE, OURS, THEIRS), (OLD, OURS, LINK)])
def test_only_regular_files_can_be_merged(base, ours, theirs):
    with pytest.raises(ConflictError):
        merge_entries(None, base=base, ours=ours, theirs=theirs)


def test_lines_and_modes_from_both_sides_are_kept(box):
    def entry(mode, text):
        return f"{mode} {box.git('hash-object', '-w', '--stdin', input=text)}"

    merged = merge_entries(
        Git(str(box.repo / ".git")),
        base=entry("100644", "a\nb\nc\n"),
        ours=entry("100644", "A\nb\nc\n"),
        theirs=entry("100755", "a\nb\nC\n"),
    )
    assert merged == entry("100755", "A\nb\nC\n")
