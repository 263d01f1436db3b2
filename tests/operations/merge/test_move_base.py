"""What a merge does to the checkout in which the user works."""

import pytest

from tests.support.live_plans import DOCS, DRAW, PARSE, PAUSE, PlannedLoop, checklist
from tests.support.merging import ADD_FILE, EDIT_README, Merging
from tests.support.sandbox import read_tree, write_files


def test_uncommitted_work_in_other_files_stays_as_it_is(box):
    merging = Merging(box)
    merging.finish()
    write_files(box.repo, {"README.md": "staged\n", "mine.txt": "untracked\n"})
    box.git("add", "README.md")
    write_files(box.repo, {"README.md": "edited again\n"})
    (box.repo / "src/app.py").unlink()
    box.git("config", "merge.autoStash", "true")
    before = box.git("status", "--porcelain=v2")
    merging.merge()
    assert box.git("status", "--porcelain=v2") == before
    assert (box.repo / "README.md").read_text() == "edited again\n"


USERS_WORK = {
    "edited": "echo mine > README.md",
    "deleted": "rm README.md",
    "only staged": "echo mine > README.md; git add README.md; echo loop > README.md",
    "untracked": "echo mine > auth.txt",
    "ignored": "echo mine > auth.txt; echo auth.txt >> .git/info/exclude",
    "hidden from git": "git update-index --assume-unchanged README.md; echo mine > README.md",
    "a folder": "mkdir auth.txt; echo mine > auth.txt/inside",
}


@pytest.mark.parametrize("during_the_test", [False, True])
@pytest.mark.parametrize("kind", USERS_WORK)
def test_uncommitted_work_in_the_loops_files_stops_the_merge_and_is_untouched(box, kind, during_the_test):
    merging = Merging(box, {"*": f"echo loop > README.md; {ADD_FILE}"})
    merging.finish()
    main = merging.main
    work = f"cd {box.repo}; {USERS_WORK[kind]}; git ls-files --stage > ../index; cp -a . ../copy"
    if not during_the_test:
        box.run("sh", "-c", work)
    error = merging.merge(f"--verify={work if during_the_test else 'true'}", expect=1).stderr
    assert "README.md" in error or "auth.txt" in error
    assert merging.main == main
    assert read_tree(box.repo, skip=(".git", ".claude")) == read_tree(box.root / "copy", skip=(".git", ".claude"))
    assert box.git("ls-files", "--stage") == (box.root / "index").read_text().rstrip()


def test_work_in_the_way_is_named_before_anything_is_tested(box):
    merging = Merging(box, {"*": EDIT_README})
    merging.finish()
    write_files(box.repo, {"README.md": "mine\n"})
    assert merging.refused()["kind"] == "uncommitted_changes"
    assert merging.tested == []


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_a_base_in_the_middle_of_something_is_left_alone(box, operation):
    merging = Merging(box)
    merging.finish()
    box.git("switch", "-qc", "side")
    box.commit({"README.md": "side\n"})
    box.git("switch", "-q", "main")
    box.commit({"README.md": "main\n"})
    box.git(operation, "side", expect=1)
    assert f"in the middle of a {operation}" in merging.refused()["message"]


def test_files_that_git_wrote_before_it_failed_to_move_the_branch_are_taken_back(box):
    merging = Merging(box, {"*": f"echo loop > README.md; rm src/app.py; {ADD_FILE}"})
    merging.finish()
    before = read_tree(box.repo, skip=(".git", ".claude"))
    (lock := box.repo / ".git/refs/heads/main.lock").touch()
    assert "main.lock" in merging.refused()["message"]
    assert read_tree(box.repo, skip=(".git", ".claude")) == before
    lock.unlink()
    merging.merge()
    assert merging.on_main("README.md") == "loop"


def test_a_plan_that_was_edited_while_the_loop_ran_gains_its_ticks(box):
    loop = PlannedLoop(box, checklist(PARSE, DRAW), {"task:1": PAUSE})
    loop.run_with_edit(lambda: loop.edit(checklist(PARSE, DOCS)))
    box.loopctl("merge", "--yes")
    assert (box.repo / "plan.md").read_text() == checklist(PARSE, DOCS, ticked=[PARSE, DOCS])
    assert box.git("status", "--porcelain") == ""


def test_a_plan_with_edits_that_the_branch_lacks_stays_byte_for_byte(box):
    loop = PlannedLoop(box, checklist(PARSE, DRAW))
    loop.start()
    loop.edit(edited := checklist(PARSE, DRAW) + "\nA note for tomorrow.\n")
    assert "plan.md stays as you edited it" in box.loopctl("merge", "--yes").stderr
    assert (box.repo / "plan.md").read_text() == edited
    assert box.git("show", "main:plan.md") + "\n" == checklist(PARSE, DRAW, ticked=[PARSE, DRAW])


@pytest.mark.parametrize("agent_does", ["", "echo '- [ ] Other' > plan.md;"])
def test_an_untracked_plan_is_not_in_the_way(box, agent_does):
    loop = PlannedLoop(box, checklist(PARSE), {"*": f"{agent_does} {ADD_FILE}"}, tracked=False)
    loop.start()
    loop.edit(edited := checklist(PARSE) + "\nA note.\n")
    box.loopctl("merge", "--yes")
    assert (box.repo / "plan.md").read_text() == edited
    assert (box.repo / "ferries.txt").exists()


@pytest.mark.parametrize("mark", ["--skip-worktree", "--assume-unchanged"])
def test_an_edit_that_git_was_told_to_overlook_is_in_the_way_too(box, mark):
    merging = Merging(box, {"*": f"echo loop > README.md; {ADD_FILE}"})
    merging.finish()
    box.git("update-index", mark, "README.md")
    write_files(box.repo, {"README.md": ""})
    assert merging.refused()["kind"] == "uncommitted_changes"
    assert (box.repo / "README.md").read_text() == ""
