import pytest

from loopctl.checkpoints.model import was_left_out
from loopctl.checkpoints.restore.plan_changes import is_selected


@pytest.mark.parametrize(
    ("paths", "expected"),
    [([], True), (["."], True), (["src"], True), (["x", "src/app.py"], True), (["sr"], False), (["src/*"], False)],
)
def test_which_paths_select_a_file(paths, expected):
    assert is_selected("src/app.py", paths) == expected


@pytest.mark.parametrize(
    ("path", "entry", "expected"),
    [
        (".env", "", True),
        (".env", "100644 committed", True),
        ("lib/absent", "", True),
        ("lib/saved", "100644 saved", False),
        ("library", "", False),
    ],
)
def test_which_files_a_checkpoint_has_no_word_on(path, entry, expected):
    assert was_left_out({".env": "why", "lib/": "why"}, path, entry) == expected
