"""After each step, loopctl looks at where the work really went."""

import pytest

from tests.support.live_plans import checklist
from tests.support.loops import ScriptedAgent, add_phases, add_ralph, status_of
from tests.support.reviewing import Reviewed, commit
from tests.support.sandbox import write_files


def test_work_that_was_promised_and_never_committed_shows_until_it_is_committed(box):
    loop = Reviewed(box, "echo work > work.txt", commit("b")).start()
    assert loop.output.count("Warning: There is uncommitted work in the worktree: work.txt") == 2  # Step one, ending.
    assert "work is left uncommitted" in loop.table
    assert "1 file uncommitted:\n  work.txt" in loop.details()

    loop.git("add", "work.txt")
    loop.git("commit", "-qm", "By hand")
    assert (loop.kinds, "uncommitted" in loop.table + loop.details()) == ([], False)


def test_tasks_that_were_promised_with_no_file_touched_are_flagged_in_the_ending_and_in_status(box):
    box.commit({"plan.md": checklist("One", "Two")})
    agent = ScriptedAgent(box)
    output = box.loopctl("start", "plan.md", agent.flag).stderr
    assert box.git("rev-list", "--count", "main..loop/plan") == "2"  # These are loopctl's own ticks.
    assert 'Complete: Task 1 of 2: One\nWarning: "One" changed nothing\n' in output
    assert 'Warning: 2 steps changed nothing: "One", "Two"\n' in output
    assert "2 steps changed nothing" in box.loopctl("status").stdout
    assert box.loopctl("status", "plan").stdout.count("Warning: This step changed nothing") == 2
    assert agent.steps == ["task:1", "task:2"]


def test_a_task_that_runs_again_is_judged_by_its_last_run(box):
    loop = Reviewed(box, ["promise", f"{commit('a')}; promise"], ["echo '<blocked>wait</blocked>'"]).start(expect=5)
    assert loop.kinds == ["no_change"]
    loop.agent.resume("--from-task", "1", expect=5)
    assert (loop.kinds, loop.review["steps"][0]["turns"], "nothing" in loop.table) == ([], 2, False)


def test_committing_earlier_work_is_a_change_and_so_is_work_before_a_kill(box):
    loop = Reviewed(box, "echo a > a", ["git add a; git commit -qm a; hang committed", "promise"])
    loop.start_and_kill_at("committed").agent.resume()
    assert loop.kinds == []


def test_work_inside_a_submodule_is_a_change(box):
    box.git("clone", "-q", box.repo, box.root / "library")
    box.git("submodule", "-q", "add", box.root / "library", "library")
    box.git("commit", "-qm", "Add the library")
    loop = Reviewed(box, "echo one >> library/README.md", "echo two >> library/README.md", "true").start()
    assert [step["findings"] for step in loop.review["steps"]] == [[], [], ["no_change"]]
    assert loop.review["uncommitted"] == ["library"]
    assert "Not shown: library" in box.loopctl("diff", "plan").stderr


def test_steps_that_only_write_documents_are_not_flagged(box):
    agent = ScriptedAgent(box)
    box.loopctl("start", "--phases", "Dark mode", agent.flag, expect=5)
    agent.resume("--approve")
    steps = [(step["title"].split()[0], step["findings"]) for step in status_of(box, "dark-mode")["steps"]]
    assert steps == [("Challenge", []), ("Specify:", []), ("Explore", []), ("Build,", ["no_change"]), ("Review", [])]


def test_a_later_loop_of_the_same_name_inherits_nothing(box):
    add_phases(box)
    ScriptedAgent(box).resume()
    assert status_of(box)["findings"]
    add_phases(box, started_at="2031-01-01T00:00:00Z")
    later = status_of(box, "dark-mode")
    assert (status_of(box)["findings"], later["findings"], [step["turns"] for step in later["steps"]]) == ([], [], [0])
    ScriptedAgent(box).resume()
    assert [step["turns"] for step in status_of(box, "dark-mode")["steps"]] == [1, 1, 1]


def test_an_idle_last_iteration_is_not_flagged_and_each_iteration_is_listed(box):
    add_ralph(box.repo)
    ScriptedAgent(box, {"*": [f"{commit('a')}; echo First", "echo Second; promise"]}).resume()
    review = status_of(box, "ralph")
    steps = [(step["title"], step["outcome"], step["summary"]) for step in review["steps"]]
    assert steps == [("Iteration 3/10", "ran", "First"), ("Iteration 4/10", "done", "Second")]
    assert (review["findings"], [made["subject"] for made in review["commits"]]) == ([], ["Add a"])


@pytest.mark.parametrize(
    ("script", "kind", "in_table", "remedy"),
    [
        ("echo a > a; git stash -uq", "stash", "in a stash", ["stash", "drop"]),
        (f"git switch -qc side; {commit('a')}; git switch -q -", "other_branch", "off its branch", ["merge", "side"]),
        (f"git switch -qd; {commit('a')}; git switch -q -", "other_branch", "off its", ["cherry-pick", "HEAD@{1}"]),
    ],
)
def test_work_that_was_left_elsewhere_is_flagged_for_as_long_as_it_is(box, script, kind, in_table, remedy):
    loop = Reviewed(box, script).start()
    assert (loop.kinds, in_table in loop.table, loop.output.count('Warning: "One" left')) == ([kind], True, 2)
    loop.git(*remedy)
    assert (loop.kinds, in_table in loop.table) == ([], False)


@pytest.mark.parametrize(
    "script",
    [
        f"git switch -qc side; {commit('a')}; git switch -q -; git merge -q --squash side; git commit -qm all",
        f"{commit('a')}; git commit -q --amend -m again; git switch -qd HEAD^; git switch -q -",
        "echo a > a; git stash -uq; git stash apply -q; git add a; git commit -qm a",
    ],
)
def test_a_detour_that_ends_on_the_loops_branch_is_not_flagged(box, script):
    assert "Warning" not in Reviewed(box, script).start().output


def test_a_commit_that_was_left_on_a_detached_head_outlives_the_worktree(box):
    loop = Reviewed(box, f"git switch -qd; {commit('a')}; git switch -q -").start()
    [finding] = loop.review["findings"]
    box.git("worktree", "remove", loop.worktree)
    box.git("gc", "-q", "--prune=now")
    assert box.git("show", f"{finding['commit']}:a") == "a"


def test_work_in_the_main_checkout_is_named_as_possible_when_the_step_has_nothing_else_to_show(box):
    write_files(box.repo, {"mine.txt": "from before"})
    loop = Reviewed(box, f"echo a > {box.repo}/stray", f"cd {box.repo}; {commit('b')}").start()
    assert """While "One" ran, the main checkout's stray changed. If that wasn't you""" in loop.output
    assert loop.kinds == ["no_change", "main_checkout_files", "no_change", "main_checkout_commits"]
    assert "work may be in the main checkout" in loop.table
    (box.repo / "stray").unlink()
    box.git("reset", "-q", "--hard", "HEAD^")
    assert (loop.kinds, "main checkout" in loop.table) == (["no_change"] * 2, False)


def test_a_file_in_the_main_checkout_that_the_agent_named_is_flagged_beside_real_work(box):
    loop = Reviewed(box, f"{commit('a')}; touch {box.repo}/stray {box.repo}/mine; echo Wrote {box.repo}/stray").start()
    assert [finding["paths"] for finding in loop.review["findings"]] == [["stray"]]


def test_what_the_user_does_meanwhile_is_not_laid_at_the_agents_door(box):
    user = f"(cd {box.repo}; {commit('mine')}; echo x >> README.md; git stash -q; touch draft)"
    landing = f"(cd {box.repo}; git merge -q --no-ff other)"
    box.commit({"other": "x"}, cwd=box.add_worktree("other"))
    box.git("branch", "other", "loop/other")
    loop = Reviewed(box, f"{commit('a')}; {user}", landing).start()
    assert [step["findings"] for step in loop.review["steps"]] == [[], ["no_change"]]


def test_commits_that_the_agent_put_on_the_base_are_flagged(box):
    loop = Reviewed(box, f"{commit('a')}; git -C {box.repo} merge -q loop/plan").start()
    assert (loop.kinds, "are on main already" in loop.output) == (["also_on_base"], True)


@pytest.mark.parametrize(
    ("rewrite", "kinds"),
    [
        ("git reset -q --hard main", ["dropped"]),
        ("git reset -q --soft main", []),
        ("git commit -q --amend -m reworded", []),
        ("git revert --no-edit HEAD", []),
    ],
)
def test_a_step_that_throws_away_an_earlier_steps_commits_is_flagged(box, rewrite, kinds):
    commit = 'touch "$LOOPCTL_STEP"; git add -A; git commit -qm "$LOOPCTL_STEP"; promise'
    agent = ScriptedAgent(box, {"task:1": commit, "task:2": f"{rewrite}; {commit}"})
    box.commit({"plan.md": "- [ ] One\n- [ ] Two\n"})
    box.loopctl("config", "tick_plan", "false")
    box.loopctl("start", "plan.md", agent.flag)
    findings = box.json("status")["loops"][0]["findings"]
    assert [finding["kind"] for finding in findings] == kinds
    for finding in findings:
        assert finding["paths"] == ["task:1"]
        assert box.git("for-each-ref", "refs/loopctl/kept/", f"--contains={finding['commit']}")
