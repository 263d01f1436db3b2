"""The round trip in repositories as they really are, with the system's git and a current one."""

import pytest

from loopctl.git import worktree_add
from tests.support.sandbox import write_files
from tests.support.tools import conda_tool
from tests.support.uncommitted_work import checkpoint, delete, destroy, make_work, recover, state_of


@pytest.fixture
def box(box_with_each_git):
    return box_with_each_git


def round_trip(box, worktree):
    """Lose it twice: first the directory alone, then everything."""
    saved, before = checkpoint(box, worktree), state_of(box, worktree)
    delete(worktree)
    recover(box, worktree, damage=["deleted"])
    assert state_of(box, worktree) == before
    destroy(box, worktree)
    receipt = recover(box, worktree, damage=["branch_deleted", "gone"])
    assert state_of(box, worktree) == before
    assert receipt["checkpoint"]["id"] == saved.id
    return receipt


def with_work(box):
    worktree = box.add_worktree()
    make_work(box, worktree)
    return worktree


def become_a_clone(box, *options):
    box.commit({"history": "x"})
    box.git("config", "uploadpack.allowFilter", "true")
    box.git("clone", "-q", *options, f"file://{box.repo}", box.root / "clone")
    box.repo = box.root / "clone"


@pytest.mark.parametrize(
    ("attributes", "files", "with_libgit2"),
    [("* text=auto\n", 0, True), ("*.x filter=any\n", 0, False), ("", 2000, False)],
)
def test_pygit2_creates_the_worktree_unless_it_would_be_wrong_or_slow(
    box, monkeypatch, attributes, files, with_libgit2
):
    box.commit({"src/.gitattributes": attributes} | {f"many/{number}": "" for number in range(files)})
    results, add = [], worktree_add.add_with_libgit2
    monkeypatch.setattr(worktree_add, "add_with_libgit2", lambda *args: results.append(add(*args)) or results[-1])
    round_trip(box, with_work(box))
    assert results == [True] * with_libgit2


@pytest.mark.parametrize("setting", ["core.splitIndex", "feature.manyFiles", "worktree.useRelativePaths"])
def test_settings(box, setting):
    box.git("config", setting, "true")
    round_trip(box, with_work(box))


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_shallow_and_partial_clones(box, option):
    become_a_clone(box, option)
    round_trip(box, with_work(box))


def test_bare_repository_with_worktrees(box):
    become_a_clone(box, "--bare")
    box.git("worktree", "add", "-q", "-b", "loop/work", worktree := box.root / "work")
    make_work(box, worktree)
    round_trip(box, worktree)


def test_sha256(box):
    box.repo = box.root / "other"
    round_trip(box, with_work(box.init("--object-format=sha256")))


def test_reftable(empty_box):
    empty_box.use_current_git()
    round_trip(empty_box, with_work(empty_box.init("--ref-format=reftable")))


def test_lfs(box):
    box.install(conda_tool("git-lfs"))
    box.git("lfs", "install")
    box.commit({".gitattributes": "*.bin filter=lfs -text\n", "kept.bin": "kept", "edited.bin": "old"})
    worktree = box.add_worktree()
    write_files(worktree, {"edited.bin": "edited", "new.bin": "new"})
    saved = round_trip(box, worktree)["checkpoint"]["id"]
    assert box.git("show", f"{saved}^4:new.bin").startswith("version https://git-lfs")


def test_an_encrypting_filter_leaks_no_plain_text(box):
    for direction in ("clean", "smudge"):
        box.git("config", f"filter.rot.{direction}", "tr a-z n-za-m")
    box.commit({".gitattributes": "*.txt filter=rot\n", "kept.txt": "plain\n"})
    worktree = box.add_worktree()
    write_files(worktree, {"new.txt": "plain too\r\n"})
    round_trip(box, worktree)
    (worktree / ".gitattributes").unlink()
    write_files(worktree, {"kept.txt": "plain again\n"})
    checkpoint(box, worktree)
    assert "plain" not in box.git("cat-file", "--batch-all-objects", "--batch")


@pytest.mark.parametrize("autocrlf", ["true", "input"])
def test_line_endings_and_encodings(box, autocrlf):
    box.git("config", "core.autocrlf", autocrlf)
    box.commit({".gitattributes": "*.16 working-tree-encoding=UTF-16LE\n", "a.16": "kept".encode("utf-16-le")})
    worktree = box.add_worktree()
    write_files(worktree, {"dos": "a\r\n", "unix": "a\n", "README.md": "a\r\nb\n", "b.16": "é".encode("utf-16-le")})
    round_trip(box, worktree)


@pytest.mark.parametrize("options", [["src"], ["--sparse-index", "src"], ["--no-cone", "/*", "!/far/"]])
def test_sparse_checkout(box, options):
    box.commit({"far/away": "x"})
    worktree = box.add_worktree()
    box.git("sparse-checkout", "set", *options, cwd=worktree)
    make_work(box, worktree)
    round_trip(box, worktree)
    before = state_of(box, worktree)
    delete(box.git("rev-parse", "--git-dir", cwd=worktree))
    recover(box, worktree, damage=["unlisted"])
    assert state_of(box, worktree) == before
    assert not (worktree / "far").exists()
    assert (box.repo / "far/away").exists()


def test_a_full_worktree_of_a_sparse_main_checkout(box):
    box.commit({"far/away": "x"})
    worktree = with_work(box)
    box.git("sparse-checkout", "set", "src")
    round_trip(box, worktree)


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_edits_that_the_index_hides(box, flag):
    worktree = box.add_worktree()
    box.git("update-index", flag, "README.md", "src/app.py", cwd=worktree)
    write_files(worktree, {"README.md": "hidden edit\n"})
    round_trip(box, worktree)


def test_before_the_first_commit(box):
    worktree = box.add_worktree()
    box.git("switch", "-q", "--orphan", "fresh", cwd=worktree)
    write_files(worktree, {"staged": "1", "untracked": "2"})
    box.git("add", "staged", cwd=worktree)
    checkpoint(box, worktree)
    before = state_of(box, worktree)
    delete(worktree)
    recover(box, worktree, damage=["deleted"])
    assert state_of(box, worktree) == before
    destroy(box, worktree)
    recover(box, worktree, damage=["gone"])
    assert state_of(box, worktree) == before
