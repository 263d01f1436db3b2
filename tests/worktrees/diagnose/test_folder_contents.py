import pytest

from loopctl.worktrees.diagnose.folder_contents import Contents, Overlap, verdict


@pytest.mark.parametrize(
    ("present", "alike", "strangers", "claim", "expected"),
    [
        (6, 1, True, False, Contents.WORKTREE),
        (6, 0, True, True, Contents.WORKTREE),
        (6, 0, False, False, Contents.UNRELATED),
        (5, 5, False, False, Contents.REMNANT),
        (3, 3, True, False, Contents.REMNANT),
        (2, 2, True, False, Contents.UNRELATED),
        (2, 1, False, False, Contents.REMNANT),
        (0, 0, False, False, Contents.REMNANT),
        (0, 0, True, False, Contents.UNRELATED),
        (0, 0, True, True, Contents.REMNANT),
    ],
)
def test_whose_a_folder_is_when_ten_files_are_known(present, alike, strangers, claim, expected):
    assert verdict(Overlap(10, present, alike), claim=claim, has_strangers=lambda: strangers) is expected
