"""Random edits under odd names: saving changes nothing, equals git's plain method, and all of it comes back."""

import os
import random
import shutil
import time

import pytest

from tests.support.sandbox import read_tree
from tests.support.uncommitted_work import checkpoint, cli, delete, destroy, state_of

NAMES = [
    "a",
    "b",
    "a.txt",
    "-n",
    "sp ace",
    'q"uo\\te',
    "new\nline",
    "é日本",
    "\udcff",
    "$(x)*",
    ":(top)",
    "\t\r",
    "[a]",
]
CONTENTS = [b"", b"one\n", b"two\n", b"dos\r\n", b"mixed\r\nends\n", b"\0\r\n", b"$Id: x $\n", b"done\ndata 3\n"]
ATTRIBUTES = ["", "* text=auto\n", "*.txt text\nb ident\n", "* text=auto eol=crlf\n"]


def clear(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def edit_at_random(box, worktree, rng):
    path = worktree
    for name in rng.choices(NAMES[: rng.choice([3, len(NAMES)])], k=rng.choice([1, 1, 2, 3])):
        if path.is_symlink() or not path.is_dir():
            clear(path)
            path.mkdir()
        path /= name
    known = sorted(read_tree(worktree).keys() - {".gitattributes", ".gitignore"})
    if known and rng.random() < 0.5:
        path = worktree / rng.choice(known)
    action = rng.choice(["write"] * 4 + ["link", "delete", "delete", "chmod"])
    if action == "chmod" and path.is_file() and not path.is_symlink():
        path.chmod(path.stat().st_mode ^ 0o111)
    else:
        clear(path)
        if action == "link":
            path.symlink_to(rng.choice(NAMES))
        elif action != "delete":
            path.write_bytes(rng.choice(CONTENTS))
    command = rng.choice([None] * 4 + [["add", "-A"], ["add", "-A"], ["add", "-N"], ["rm", "-rf", "--cached"]])
    if command:
        box.run("git", "--literal-pathspecs", *command, "--", path.relative_to(worktree), cwd=worktree, expect=None)


def plain_trees(box, worktree):
    """Return the index's tree and all files' tree, made in the slow and obvious way."""
    env = {"GIT_INDEX_FILE": str(box.root / "plain-index")}
    shutil.copy2(box.git("rev-parse", "--git-path", "index", cwd=worktree), env["GIT_INDEX_FILE"])
    index = box.git("write-tree", cwd=worktree, env=env)
    box.git("add", "-A", cwd=worktree, env=env)
    return [index, box.git("write-tree", cwd=worktree, env=env)]


def what_is_the_users(box, worktree):
    ours = ("loopctl", "objects")
    return read_tree(worktree), read_tree(box.repo / ".git", skip=ours)


@pytest.mark.parametrize("seed", range(8))
def test_round_trip(box_with_each_git, seed):
    box, rng = box_with_each_git, random.Random(seed)
    worktree = box.add_worktree()
    for _ in range(12):
        edit_at_random(box, worktree, rng)
    box.git("add", "-A", cwd=worktree)
    box.git("commit", "-qm", "base", cwd=worktree)
    attributes = ATTRIBUTES[seed % len(ATTRIBUTES)]
    box.commit({".gitattributes": attributes}, cwd=worktree)
    states = {}
    for _ in range(3):
        for _ in range(rng.randint(1, 8)):
            edit_at_random(box, worktree, rng)
        time.sleep(rng.choice([0, 0.04]))  # Files that have settled are cached between saves.
        untouched = what_is_the_users(box, worktree)
        saved = checkpoint(box, worktree)
        assert what_is_the_users(box, worktree) == untouched
        saved_trees = box.git("rev-parse", f"{saved.id}^2^{{tree}}", f"{saved.id}^4^{{tree}}").split()
        assert saved_trees == plain_trees(box, worktree)
        states[saved.id] = state_of(box, worktree)

    def assert_is_back(wanted):
        found = state_of(box, worktree)
        if attributes:
            # git converts the files that it thinks unchanged, so only the untracked ones must keep every byte.
            new = [record[2:] for record in wanted["status"] if record.startswith("? ")]
            assert found["files"].keys() == wanted["files"].keys()
            assert [found["files"][name] for name in new] == [wanted["files"][name] for name in new]
        else:
            assert found == wanted

    if seed % 3 == 0:
        delete(worktree)
    else:
        destroy(box, worktree)
    cli(box, "recover", worktree)
    assert_is_back(states[saved.id])
    for earlier, state in states.items():
        cli(box, "restore", earlier)
        assert_is_back(state)
    box.git("fsck", "--no-dangling")
