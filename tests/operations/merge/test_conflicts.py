import psutil
import pytest

from tests.support.live_plans import DOCS, DRAW, PARSE, checklist
from tests.support.loops import configure
from tests.support.merging import EDIT_README, RESOLVE, Merging
from tests.support.sandbox import wait_for, write_files
from tests.support.tools import LOOPCTL


def conflicting(box, resolution):
    merging = Merging(box, {"task": EDIT_README, "merge": resolution})
    worktree = merging.finish()
    box.commit({"README.md": "main\n"})
    return merging, worktree


@pytest.mark.parametrize("resolution", [RESOLVE, f"{RESOLVE}; git add -A", f"{RESOLVE}; git commit -qam resolved"])
def test_the_agent_resolves_a_conflict_and_the_result_is_tested(box, resolution):
    merging, _ = conflicting(box, resolution)
    merging.merge("-m", "Keep $both `of` them")
    assert merging.on_main("README.md") == "both"
    assert merging.main == merging.tested[0]
    prompt = merging.agent.turns[-1]["prompt"]
    assert "- README.md" in prompt and "Keep $both `of` them" in prompt


@pytest.mark.parametrize(
    ("resolution", "said"),
    [
        ("promise", "conflicts in README.md"),
        ("git add -A; promise", "conflicts in README.md"),
        ("git commit -qam markers; promise", "conflicts in README.md"),
        ("git merge --abort; promise", "gave up"),
        ("git reset -q --hard main; promise", "gave up"),
        ("echo '<blocked>Which one?</blocked>'", "Which one?"),
        ("echo half > README.md; exit 1", "turn failed"),
        ("hang stuck", "no result after 1 s"),
    ],
)
def test_a_conflict_that_is_not_resolved_never_lands(box, resolution, said):
    configure(box, conflict_seconds=1 if "hang" in resolution else 100)
    merging, worktree = conflicting(box, resolution)
    tip = box.git("rev-parse", "loop/auth")
    error = merging.refused()
    assert (error["kind"], merging.agent.steps.count("merge")) == ("conflict", 1)
    assert said in error["message"]
    assert (box.git("rev-parse", "loop/auth"), box.git("status", "--porcelain", cwd=worktree)) == (tip, "")

    merging.agent.script({"merge": RESOLVE})
    merging.merge()
    assert merging.on_main("README.md") == "both"


def test_markers_that_a_merge_committed_never_land(box):
    merging, worktree = conflicting(box, RESOLVE)
    box.git("merge", "main", cwd=worktree, expect=1)
    box.git("commit", "-qam", "with markers", cwd=worktree)
    assert "conflict markers in README.md" in merging.refused()["message"]


def test_markers_that_the_loop_wrote_on_purpose_land(box):
    merging = Merging(box, {"*": "printf '<<<<<<< a\\n=======\\n>>>>>>> b\\n' > sample.txt; promise"})
    merging.finish()
    box.commit({"other.txt": "other\n"})
    merging.merge()
    assert merging.on_main("sample.txt").startswith("<<<<<<<")


def test_a_file_that_one_side_deleted_needs_a_decision(box):
    merging = Merging(box, {"task": EDIT_README, "merge": ["promise", "git rm -q README.md; promise"]})
    merging.finish()
    box.git("rm", "-q", "README.md")
    box.git("commit", "-qm", "Remove the README")
    assert merging.refused()["kind"] == "conflict"
    merging.merge()
    assert "README.md" not in box.git("ls-tree", "main")


def test_a_merge_that_the_user_resolved_by_hand_is_taken_up(box):
    merging, worktree = conflicting(box, "exit 1")
    box.git("merge", "main", cwd=worktree, expect=1)
    write_files(worktree, {"README.md": "by hand\n"})
    merging.merge()
    assert merging.on_main("README.md") == "by hand"


def test_the_agent_of_a_killed_merge_is_ended_by_the_next(box):
    merging, _ = conflicting(box, ["hang resolving", RESOLVE])
    before = merging.main
    killed = box.spawn(LOOPCTL, "merge", "--yes")
    wait_for((merging.agent.folder / "resolving").exists)
    agent = psutil.Process(merging.agent.turns[-1]["pid"])
    killed.kill()
    killed.wait()
    assert merging.main == before
    merging.merge()
    assert not agent.is_running() or agent.status() == psutil.STATUS_ZOMBIE
    assert merging.on_main("README.md") == "both"


def test_a_committed_edit_of_the_plan_is_merged_with_its_ticks_without_the_agent(box):
    merging = Merging(box)
    box.commit({"plan.md": checklist(PARSE, DRAW)})
    merging.finish(what="plan.md")
    box.commit({"plan.md": checklist(PARSE, DOCS, DRAW)})
    merging.merge()
    assert (box.repo / "plan.md").read_text() == checklist(PARSE, DOCS, DRAW, ticked=[PARSE, DRAW])
    assert "merge" not in merging.agent.steps
