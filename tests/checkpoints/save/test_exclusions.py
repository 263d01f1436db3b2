import stat
from types import SimpleNamespace

import pytest

from loopctl.checkpoints.save import exclusions
from loopctl.config import Config
from tests.support.uncommitted_work import config_with

FILE = SimpleNamespace(st_mode=stat.S_IFREG)
LINK = SimpleNamespace(st_mode=stat.S_IFLNK)


@pytest.mark.parametrize(
    ("patterns", "path", "is_secret"),
    [
        (Config().secret_patterns, "deep/.ENV.local", True),
        (Config().secret_patterns, ".env.example", False),
        (Config().secret_patterns, "credentials/readme", False),
        (("!a.key", "*.key"), "a.key", True),
        (("/top/*.txt",), "top/a.txt", True),
        (("top/*.txt",), "other/top/a.txt", False),
        (("ab*ba",), "aba", False),
        (("a?c",), "abc", True),
        ((), ".env", False),
    ],
)
def test_what_looks_secret(patterns, path, is_secret):
    assert exclusions.looks_secret(config_with(secret_patterns=patterns), path) == is_secret


@pytest.mark.parametrize(
    ("path", "state", "is_refused"),
    [
        ("a/.GIT/x", FILE, True),
        ("a\\.git", FILE, True),
        (".git. ", FILE, True),
        (".git:stream", FILE, True),
        ("GIT~1", FILE, True),
        (".gitmodules", LINK, True),
        (".gitmodules", FILE, False),
        (".github/git", FILE, False),
    ],
)
def test_the_names_that_git_refuses(path, state, is_refused):
    assert exclusions.git_refuses(path, state) == is_refused


@pytest.mark.parametrize(
    ("sizes", "overflow"),
    [
        ({"a": 1, "b": exclusions.MIB - 1}, []),
        ({"a": exclusions.MIB, "b": 1}, ["a"]),
        ({"crowd/1": 1, "crowd/2": 1, "work": 1}, ["crowd/2"]),
    ],
)
def test_what_is_over_budget(sizes, overflow):
    assert exclusions.over_budget(config_with(max_new_files=2, max_new_mib=1), sizes) == overflow


def test_overflow_is_named_once_for_each_top_folder():
    why = "past the limit of 20000 new files or 500 MiB"
    named = exclusions.name_overflow(Config(), ["a/b/1", "a/b/c/2", "d/3"])
    assert named == {"a/b/": f"2 files {why}", "d/3": why}
