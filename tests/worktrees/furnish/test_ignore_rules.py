"""What the user's checkout ignores can't be committed in the worktree."""

import shutil

import pytest

from tests.support.loops import ScriptedAgent, worktree_of
from tests.support.sandbox import write_files

FILES = {".env": "KEY=1", "notes/design.md": "design", ".worktreeinclude": ".env\n"}
COMMIT_ALL = "cat .env notes/design.md && git add -A && git commit -qm all --allow-empty && promise"


def committed(box):
    return set(box.git("diff", "--name-only", "main...loop/x").split())


@pytest.mark.parametrize(
    ("rules", "lent"),
    [
        ({".gitignore": ".env\nnotes/\n"}, {".gitignore"}),
        ({".gitignore": ".env\n", "notes/.gitignore": "*\n"}, {".gitignore"}),
        ({".git/info/exclude": ".env\n", "notes/.gitignore": "*\n"}, set()),
    ],
)
def test_uncommitted_rules_come_along(box, rules, lent):
    box.commit({".gitignore": "*.log\n"})
    write_files(box.repo, FILES | rules)
    result = box.loopctl("start", "Follow notes/design.md", "--name=x", ScriptedAgent(box, {"*": COMMIT_ALL}).flag)
    assert committed(box) == lent
    assert "not brought" not in result.stderr


def test_rules_that_are_newer_than_the_base_come_along(box):
    box.commit({".gitignore": "*.log\n"})
    box.commit({".gitignore": ".env\nnotes/\n"})
    write_files(box.repo, FILES)
    agent = ScriptedAgent(box, {"*": COMMIT_ALL})
    box.loopctl("start", "Follow notes/design.md", "--name=x", "--base=HEAD~", agent.flag)
    assert committed(box) == {".gitignore"}


def test_an_edit_to_other_rules_stays_behind(box):
    box.commit({".gitignore": ".env\nnotes/\n"})
    write_files(box.repo, FILES | {".gitignore": ".env\nnotes/\n*.log\n"})
    box.loopctl("start", "Follow notes/design.md", "--name=x", ScriptedAgent(box, {"*": COMMIT_ALL}).flag)
    assert committed(box) == set()


def test_a_recovery_leaves_out_and_names_what_the_worktree_does_not_ignore(box):
    box.loopctl("start", "Do", "--name=x", "--no-launch")
    write_files(box.repo, FILES | {".gitignore": ".env\n"})
    shutil.rmtree(worktree_of(box, "x"))
    assert ".env: the worktree doesn't ignore it" in box.loopctl("recover", "x").stdout
    assert not (worktree_of(box, "x") / ".env").exists()
