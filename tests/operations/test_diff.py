import pexpect

from tests.support.sandbox import write_files
from tests.support.tools import LOOPCTL
from tests.support.uncommitted_work import checkpoint, cli, cli_json, every_file


def test_diff_shows_what_changed_since_and_writes_nothing(box):
    checkpoint(box, box.repo)
    assert "No changes" in cli(box, "diff").stderr
    write_files(box.repo, {"README.md": "edited\n", "new": "x\n"})
    untouched = every_file(box)
    assert cli_json(box, "diff")["files"] == [
        {"path": "README.md", "change": "modified"},
        {"path": "new", "change": "added"},
    ]
    assert cli(box, "diff", "--", "README.md").stdout.endswith("-hello\n+edited\n")
    assert "2 files changed" in cli(box, "diff", "--stat").stdout
    assert every_file(box) == untouched


def test_diff_on_a_terminal_is_coloured_and_obeys_no_escape(box):
    checkpoint(box, box.repo)
    write_files(box.repo, {"new": "\x1b[2J[bold]\n"})
    shown = pexpect.run(f"{LOOPCTL} diff", cwd=str(box.repo), env={**box.env, "TERM": "xterm"}).decode()
    assert "\x1b[32m+\\x1b[2J[bold]" in shown


def test_git_applies_the_work_that_diff_prints(box):
    write_files(box.repo, {"binary": b"\0\1"})
    checkpoint(box, box.repo)
    (box.repo / "binary").unlink()
    box.git("apply", input=cli(box, "diff", "--work").stdout)
    assert (box.repo / "binary").read_bytes() == b"\0\1"
