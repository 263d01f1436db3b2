from types import SimpleNamespace

import pytest

from loopctl.git.status import Status

FILE, LINK, NONE = "100644", "160000", "000000"
DENIED = "warning: could not open directory 'a b/': Permission denied\n"
GONE = "warning: could not open directory 'gone/': No such file or directory\n"


@pytest.mark.parametrize(
    ("line", "stderr", "expected"),
    [
        ("# branch.oid abc", "", {"head": "abc"}),
        ("# branch.oid (initial)", GONE, {}),
        ("? a b", GONE + DENIED, {"untracked": ["a b"], "unreadable": ["a b/"]}),
        (f"1 M. N... {FILE} {FILE} {FILE} old new a b", "", {"staged": {"a b": f"{FILE} new"}}),
        (f"1 D. N... {FILE} {NONE} {NONE} old 000 a", "", {"staged": {"a": ""}}),
        (f"1 .D N... {FILE} {FILE} {NONE} old old a", "", {"modified": {"a": NONE}}),
        (f"1 .A N... {NONE} {NONE} {FILE} 000 000 a", "", {"modified": {"a": FILE}, "intent_to_add": ["a"]}),
        (f"1 .M SC.. {LINK} {LINK} {LINK} old old lib", "", {"changed_submodules": ["lib"]}),
        (f"1 .D S... {LINK} {LINK} {NONE} old old lib", "", {"modified": {"lib": NONE}}),
        (
            f"u AA N... {NONE} {FILE} {FILE} {FILE} 000 ours theirs a b",
            "",
            {"conflicts": {"a b": ["", f"{FILE} ours", f"{FILE} theirs"]}, "modified": {"a b": FILE}},
        ),
    ],
)
def test_each_kind_of_line(line, stderr, expected):
    finished_git = SimpleNamespace(finish=lambda: f"{line}\0".encode(), stderr=stderr.encode())
    assert {name: value for name, value in vars(Status(finished_git)).items() if value} == expected
