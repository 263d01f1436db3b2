import pytest

from loopctl.git import program
from loopctl.git.landed import landed_at
from loopctl.repository import find_repository
from tests.support.sandbox import write_files
from tests.support.tools import old_git


def text(**lines):
    return "".join(f"{lines.get(f'l{number}', f'line {number}')}\n" for number in range(40))


class History:
    """A branch `work` of two commits, and a `main` that has since changed another part of the same file."""

    def __init__(self, box):
        self.box = box
        box.commit({"a.txt": text(), "data.bin": b"\0one"})
        box.git("branch", "work")
        self.on("work", {"a.txt": text(l5="first"), "new file*\n.txt": "new\n"})
        self.on("work", {"a.txt": text(l5="first", l15="second"), "data.bin": b"\0two"})
        self.on("main", {"a.txt": text(l8="main")})

    def on(self, branch, files):
        """Content None deletes the file."""
        self.box.git("switch", "-q", branch)
        write_files(self.box.repo, {name: content for name, content in files.items() if content is not None})
        for name in (name for name, content in files.items() if content is None):
            (self.box.repo / name).unlink()
        return self.commit()

    def commit(self):
        self.box.git("add", "-A")
        self.box.git("commit", "-qm", "change")
        return self.box.git("rev-parse", "HEAD")

    def squash(self):
        self.box.git("switch", "-q", "main")
        self.box.git("merge", "-q", "--squash", "work")
        return self.commit()

    def landed_at(self):
        return landed_at(find_repository(str(self.box.repo)), *self.box.git("rev-parse", "work", "main").split())


@pytest.fixture
def history(box):
    return History(box)


def test_a_true_merge_lands_at_the_tip(box, history):
    assert history.landed_at() == ""
    box.git("merge", "-q", "work")
    assert history.landed_at() == box.git("rev-parse", "work")


@pytest.mark.parametrize("git", ["system", "2.34", "current"])
@pytest.mark.parametrize("way", ["squash", "rebase"])
def test_a_squash_or_rebase_is_found_though_the_base_rewrote_the_files_since(box, history, way, git):
    if git == "2.34":
        box.install(old_git(git))
    elif git == "current":
        box.use_current_git()
    if way == "squash":
        history.squash()
    else:
        box.git("cherry-pick", "main..work")
    all_in = box.git("rev-parse", "main")
    history.on("main", {"a.txt": "rewritten\n", "data.bin": None})
    refs = box.git("for-each-ref")
    assert history.landed_at() == all_in
    assert (box.git("for-each-ref"), box.git("status", "--porcelain")) == (refs, "")


@pytest.mark.parametrize(
    "later",
    [
        {"more.txt": "more\n"},
        {"a.txt": text(l5="first", l15="second", l30="third")},
        {"a.txt": text(l5="first ", l15="second")},
        {"a.txt": text(l5="first\r", l15="second")},
        {"a.txt": text(l5="first", l15="second").removesuffix("\n")},
        {"a.txt": text(l5="first")},
        {"new file*\n.txt": None},
        {"README.md": None},
        {"data.bin": b"\0three"},
        {"data.bin": b"\0one"},
    ],
)
def test_a_commit_after_the_squash_has_not_landed_even_if_it_only_takes_something_back(history, later):
    history.squash()
    history.on("work", later)
    assert history.landed_at() == ""


@pytest.mark.parametrize("path", ["a.txt", "README.md"])
def test_a_change_of_mode_counts(box, history, path):
    history.squash()
    box.git("switch", "-q", "work")
    (box.repo / path).chmod(0o755)
    tip = history.commit()
    assert history.landed_at() == ""
    box.git("switch", "-q", "main")
    box.git("cherry-pick", tip)
    assert history.landed_at() == box.git("rev-parse", "main")


def test_a_submodules_commit_counts_whatever_the_settings_say(box, history):
    history.squash()
    box.git("config", "diff.ignoreSubmodules", "all")
    box.git("switch", "-q", "work")
    box.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    box.git("update-ref", "HEAD", box.git("commit-tree", "-p", "HEAD", "-m", "lib", box.git("write-tree")))
    assert history.landed_at() == ""


@pytest.mark.parametrize("picked", ["work", "work~"])
def test_a_rebase_that_dropped_a_commit_has_not_landed(box, history, picked):
    box.git("cherry-pick", picked)
    assert history.landed_at() == ""


def test_a_merge_driver_that_keeps_our_side_has_no_say(box, history):
    box.git("config", "merge.ours.driver", "true")
    history.on("main", {".gitattributes": "a.txt merge=ours\n"})
    history.squash()
    assert history.landed_at() == ""


def test_a_squash_of_a_renamed_file_that_the_base_had_edited(box, history):
    history.on("work", {"a.txt": None, "b.txt": text(l5="first", l15="second")})
    assert history.squash() == history.landed_at()


def test_deleting_a_file_does_not_land_its_renaming(history):
    history.squash()
    history.on("work", {"README.md": None, "README.txt": "hello\n"})
    history.on("main", {"README.md": None})
    assert history.landed_at() == ""


def test_a_squash_that_came_in_by_a_merge_of_another_branch(box, history):
    squashed = history.squash()
    history.on("main", {"a.txt": "rewritten\n"})
    box.git("branch", "upstream")
    box.git("reset", "-q", "--hard", f"{squashed}~")
    history.on("main", {"local.txt": "local\n"})
    box.git("merge", "-q", "upstream")
    assert history.landed_at() == squashed


def test_a_branch_that_took_in_the_base_before_and_after_its_squash(box, history):
    box.git("switch", "-q", "work")
    box.git("merge", "-q", "main")
    squashed = history.squash()
    assert history.landed_at() == squashed
    box.git("switch", "-q", "work")
    box.git("merge", "-q", "main")
    assert history.landed_at() == squashed


def test_commits_that_cancel_out_and_unrelated_ones_have_not_landed(box, history):
    box.git("switch", "-q", "work")
    box.git("revert", "--no-edit", "main..work")
    assert history.landed_at() == ""
    box.git("update-ref", "HEAD", box.git("commit-tree", "-m", "root", "main^{tree}"))
    assert history.landed_at() == ""
    assert landed_at(find_repository(str(box.repo)), "1" * 40, "main") == ""


def test_thousands_of_commits_to_the_same_file_cost_few_processes(box, monkeypatch):
    box.commit({"a.txt": text()})
    box.git("switch", "-qc", "work")
    box.commit({"a.txt": text(l5="work")})
    stream = "reset refs/heads/main\nfrom refs/heads/main^0\n"
    for number in range(2000):
        content = text(l30=number, l5="work") if number >= 1900 else text(l30=number)
        stream += "commit refs/heads/main\ncommitter T <t@example.invalid> 1 +0000\ndata 0\n"
        stream += f"M 100644 inline a.txt\ndata {len(content)}\n{content}\n"
    box.git("fast-import", "--quiet", input=stream)
    started = []
    spawn = program._spawn
    monkeypatch.setattr(program, "_spawn", lambda *arguments: started.append(1) or spawn(*arguments))

    repo = find_repository(str(box.repo))
    assert landed_at(repo, "work", "main~100") == ""
    assert landed_at(repo, "work", "main") == box.git("rev-parse", "main~99")
    assert len(started) < 100
