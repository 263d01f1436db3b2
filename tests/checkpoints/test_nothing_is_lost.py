"""Whatever was on disk before a destructive command can be brought back, however hard retention thins."""

import random

import pytest

from loopctl.checkpoints.retention import drop_old
from tests.support.sandbox import read_tree, write_files
from tests.support.uncommitted_work import agent_runs, checkpoint, cli, config_with, repo_of

NAMES = ["README.md", "src/app.py", "src/new.py", "notes", "deep/er/file"]
HARMLESS = [
    "git add -A",
    "git add -A; git commit -qm work --allow-empty",
    "git commit -qam work --allow-empty",
    "git stash -q",
    "git stash -qu",
]
DESTRUCTIVE = [
    "git reset -q --hard",
    "git checkout -q . || true",
    "git clean -qfd",
    "git reset -q --hard; git clean -qfd",
    "rm -rf src",
    "rm -f README.md notes",
    "git stash -qu; git stash clear",
    "git reset -q --hard HEAD~ || true",
]
MOVES = 40


def edit(box, chance, number):
    """Add a line that no other version has, at either end of a file."""
    path = box.repo / chance.choice(NAMES)
    old = path.read_text() if path.exists() else ""
    line = f"edit {number}\n"
    write_files(path.parent, {path.name: chance.choice([old + line, line + old])})


def lines_of(tree):
    return {(name, line) for name, (content, _) in tree.items() for line in content.decode().splitlines()}


def lines_that_can_be_had(box):
    """Those in any checkpoint's files, in any commit that a checkpoint or a branch leads to, or in a stash."""
    stashes = box.git("stash", "list", "--format=%H").split()
    commits = box.git("rev-list", "--all", *stashes).split()
    found = box.git("grep", "--null", "-e", "", *commits, "--", *NAMES)
    return {(name.partition(":")[2], line) for name, _, line in (hit.partition("\0") for hit in found.split("\n"))}


@pytest.mark.parametrize("seed", range(6))
def test_what_was_on_disk_before_each_destructive_command_can_be_brought_back(box, seed):
    chance = random.Random(seed)
    at_stake = set()
    undone = 0
    for number in range(MOVES):
        move = chance.choices(["edit", "harmless", "destructive", "save", "thin"], weights=[8, 2, 4, 2, 2])[0]
        if move == "edit":
            edit(box, chance, number)
        elif move == "harmless":
            agent_runs(box, box.repo, chance.choice(HARMLESS), saves_after=chance.random() < 0.5)
        elif move == "save":
            checkpoint(box, box.repo)
        elif move == "thin":
            drop_old(repo_of(box), config_with(keep_recent=0))
        else:
            undone += destroy_and_perhaps_undo(box, chance, at_stake, f"later{number}")
    checkpoint(box, box.repo)
    drop_old(repo_of(box), config_with(keep_recent=0))
    box.git("gc", "-q", "--prune=now")

    assert at_stake
    assert at_stake - lines_that_can_be_had(box) == set()
    print(f"{len(at_stake)} lines were at stake, and {undone} losses were undone at once")


def destroy_and_perhaps_undo(box, chance, at_stake, later):
    before = lines_of(read_tree(box.repo))
    uncommitted = set(box.git("diff", "--name-only", "HEAD").split() + box.git("ls-files", "-o").split())
    command = chance.choice(DESTRUCTIVE)
    agent_runs(box, box.repo, command, saves_after=chance.random() < 0.5)
    gone = before - lines_of(read_tree(box.repo))
    at_stake |= {(name, line) for name, line in gone if name in NAMES}
    lost_work = {(name, line) for name, line in gone if name in uncommitted and name in NAMES}
    if not lost_work or "HEAD~" in command or chance.random() < 0.5:
        return False
    write_files(box.repo, {later: command})
    cli(box, "undo", "--yes")
    assert lost_work | {(later, command)} <= lines_of(read_tree(box.repo))
    return True
