import pytest

from tests.support.merging import ADD_FILE, Merging
from tests.support.sandbox import write_files


def test_work_that_was_promised_and_never_committed_is_merged(box):
    never_commits = (
        "echo new > 'a *.txt'; echo edit > README.md; rm src/app.py; echo s > staged; git add staged; promise"
    )
    merging = Merging(box, {"*": never_commits})
    merging.finish()
    merging.merge()
    assert box.git("ls-tree", "-r", "--name-only", "main").split("\n") == [
        ".gitignore",
        "README.md",
        "a *.txt",
        "staged",
    ]
    assert merging.on_main("README.md") == "edit"


def test_a_secret_is_not_committed_and_keeps_its_worktree(box):
    merging = Merging(box, {"*": "echo key > .env; echo code > code.py; promise"})
    worktree = merging.finish()
    assert "Leave out .env (looks like a secret)" in merging.merge().stdout
    assert ".env" not in box.git("ls-tree", "main")
    assert merging.on_main("code.py") == "code"
    assert (worktree / ".env").read_text() == "key\n"


def test_what_tools_generate_is_not_committed(box):
    merging = Merging(box, {"*": "mkdir src/__pycache__; touch src/__pycache__/app.pyc code.py; promise"})
    worktree = merging.finish()
    assert "Leave out src/__pycache__/" in merging.merge().stdout
    assert "pycache" not in box.git("ls-tree", "-r", "main")
    assert not worktree.exists()


def test_a_hook_that_refuses_the_commit_stops_the_merge(box):
    merging = Merging(box, {"*": "echo code > code.py; promise"})
    worktree = merging.finish()
    write_files(box.repo, {".git/hooks/pre-commit": "#!/bin/sh\necho 'lint says no' >&2; exit 1\n"})
    (box.repo / ".git/hooks/pre-commit").chmod(0o755)
    assert "lint says no" in merging.refused()["message"]
    assert (worktree / "code.py").exists()


@pytest.mark.parametrize("committed_since", [False, True])
def test_lent_files_stay_the_users(box, committed_since):
    write_files(box.repo, {"design.md": "draft\n", "README.md": "my edit\n"})
    merging = Merging(box, {"*": "cat design.md README.md > code.py; promise"})
    merging.finish(what="Follow design.md and README.md")
    if committed_since:
        box.commit({"design.md": "final\n", "README.md": "final\n"})
    merging.merge()
    assert merging.on_main("code.py") == "draft\nmy edit"
    assert box.git("status", "--porcelain") == ("" if committed_since else " M README.md\n?? design.md")


def test_a_lent_file_that_the_agent_committed_unchanged_is_not_in_the_way(box):
    write_files(box.repo, {"design.md": "draft\n"})
    merging = Merging(box)
    merging.finish(what="Follow design.md")
    merging.merge()
    assert merging.on_main("design.md") == "draft"
    assert box.git("status", "--porcelain") == ""


@pytest.fixture
def with_library(box):
    box.git("clone", "-q", box.repo, box.root / "library")
    box.git("submodule", "-q", "add", box.root / "library", "lib")
    box.git("commit", "-qm", "library")


def test_a_submodule_that_the_base_moved_is_tested_and_not_moved_back(box, with_library):
    merging = Merging(box)
    merging.finish()
    box.commit({"new": "in the library\n"}, cwd=box.repo / "lib")
    box.git("commit", "-qam", "Update the library")
    pointer = box.git("rev-parse", "main:lib")
    merging.merge("--verify=test -e lib/new")
    assert box.git("rev-parse", "main:lib") == pointer


def test_a_commit_in_a_submodule_lands_and_outlives_the_worktree(box, with_library):
    merging = Merging(box, {"*": f"cd lib; {ADD_FILE}"})
    merging.finish()
    merging.merge()
    box.git("submodule", "update", "--no-fetch")
    assert (box.repo / "lib/auth.txt").exists()


def test_uncommitted_work_in_a_submodule_is_not_left_behind(box, with_library):
    merging = Merging(box, {"*": "echo edit > lib/README.md; promise"})
    merging.finish()
    assert "submodule lib has uncommitted work" in merging.refused()["message"]


def test_source_in_a_folder_that_is_named_like_a_generated_one_is_work(box):
    box.commit({"node_modules/kept/index.js": "vendored\n"})
    new_files = ("src/venv/create.py", "node_modules/kept/more.js", "env/pyvenv.cfg", "env/lib/site.py")
    script = "".join(f"mkdir -p $(dirname {path}); touch {path}; " for path in new_files)
    merging = Merging(box, {"*": f"{script}promise"})
    merging.finish()
    result = box.json("merge", "--yes")
    assert result["uncommitted"] == ["node_modules/kept/more.js", "src/venv/create.py"]
    assert [left["path"] for left in result["left_out"]] == ["env/"]


@pytest.mark.parametrize("left", [".env", "__pycache__/a.pyc"])
def test_what_merge_leaves_out_does_not_have_it_offered_again(box, left):
    merging = Merging(box, {"*": f"git commit -q --allow-empty -m work; mkdir -p __pycache__; touch {left}; promise"})
    merging.finish()
    merging.merge("--keep")
    assert box.json("status")["loops"][0]["next"] == "loopctl clean auth"
