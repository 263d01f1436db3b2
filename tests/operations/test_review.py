"""`status ID` and `diff ID`: what a loop did."""

import shutil

import pytest
from rich.cells import cell_len

from tests.support.live_plans import checklist
from tests.support.loops import SESSION_ID, ScriptedAgent, add_session, status_of
from tests.support.real_agents import say
from tests.support.reviewing import Reviewed, commit
from tests.support.sandbox import write_files
from tests.support.tools import FIXTURES
from tests.support.uncommitted_work import every_file

BLOCK = "echo '<blocked>which colour?</blocked>'"


def steps_of(review, *keys):
    return [tuple(step[key] for key in keys) for step in review["steps"]]


def changed(box, *arguments):
    return {file["path"]: file["change"] for file in box.json("diff", *arguments)["files"]}


def test_each_task_then_the_commits_the_files_what_is_uncommitted_and_the_next_command(box):
    first = ["echo Not yet", f"{commit('a')}; echo Added a.; echo; echo It has one line.; promise"]
    loop = Reviewed(box, first, [f"echo b > b; {BLOCK}"], "true").start("--verify", "true", expect=5)
    review = loop.review
    assert steps_of(review, "number", "title", "outcome", "turns", "summary") == [
        (1, "One", "done", 2, "Added a.\nIt has one line."),
        (2, "Two", "blocked", 1, ""),
        (3, "Three", "to do", 0, ""),
    ]
    assert [step["seconds"] > 0 for step in review["steps"]] == [True, True, False]
    assert [(file["path"], file["added"]) for file in review["files"]] == [("a", 1), ("b", 1)]
    assert (review["base"], review["uncommitted"]) == ("main", ["b"])

    text = loop.details()
    places = [text.index(part) for part in ("| Added a.", "1 commit:", "2 files changed, +2 -0", "1 file uncommitted")]
    assert places == sorted(places)
    assert text.splitlines()[-1].split(maxsplit=1) == ["Next:", review["next"]]
    assert not any(word in text for word in ("task:", "the file says", "(tasks)"))


def test_an_agents_words_stay_text_and_wrap_by_their_width(box):
    words = f"[bold] \x1b[2J {'界' * 90} {'verb ' * 40}"
    (box.root / "reply").write_text(words)
    loop = Reviewed(box, f"{commit('a' * 100)}; cat {box.root}/reply")
    loop.plan.write_text(f"- [ ] {'長い題名 ' * 20}\n")
    text = loop.start().details(columns=80)
    below_the_fields = text.partition("\n\n")[2]
    assert max(map(cell_len, below_the_fields.splitlines())) <= 80
    assert ("[bold] \\x1b[2J" in text, text.count("界"), text.count("verb")) == (True, 90, 40)


def test_history_outlasts_a_kill_a_torn_line_and_a_plan_edit_that_renumbers(box):
    loop = Reviewed(box, f"{commit('a')}; echo Did one", ["hang two", "echo Did new; promise"], "echo Did two")
    loop.plan.write_text(checklist("One", "Two"))
    loop.start_and_kill_at("two")
    [log] = (box.repo / ".git/loopctl/loops").glob("*/history/*.jsonl")
    log.write_bytes(log.read_bytes() + b'\n{"version": 1, "st')
    loop.plan.write_text(checklist("One", "Something new", "Two"))
    loop.agent.resume()
    assert steps_of(loop.review, "title", "turns", "summary") == [
        ("One", 1, "Did one"),
        ("Something new", 1, "Did new"),
        ("Two", 2, "Did two"),
    ]


def test_a_turn_counts_while_it_runs_and_when_it_is_cut_off_but_not_when_it_was_only_prepared(box):
    loop = Reviewed(box, ["hang one"]).start("--no-launch")
    assert steps_of(loop.review, "outcome", "turns") == [("to do", 0)]
    driver = loop.agent.resume_until("one")
    assert steps_of(loop.review, "outcome", "turns") == [("running", 1)]
    driver.terminate()
    driver.wait(30)
    assert steps_of(loop.review, "outcome", "turns") == [("unfinished", 1)]


def test_a_session_of_the_plugin_lists_its_tasks_too(box):
    add_session(box)
    ScriptedAgent(box).resume()
    assert steps_of(status_of(box, SESSION_ID), "outcome", "turns") == [("done", 0)] * 2 + [("done", 1)] * 3


def test_thousands_of_tasks_fit_on_a_few_screens(box):
    tasks = [{"name": f"Job {number}", "status": "complete" if number < 2000 else "pending"} for number in range(3000)]
    add_session(box, tasks=tasks, currentTaskIndex=2000)
    text = box.loopctl("status", SESSION_ID).stdout
    assert len(text.splitlines()) < 50
    assert all(part in text for part in ("Job 0\n", "1,982 more", "Job 2000\n", "996 more"))
    assert len(status_of(box, SESSION_ID)["steps"]) == 3000


def test_a_loop_of_the_first_release_shows_what_is_known_and_keeps_it(empty_box):
    box = empty_box
    box.run("tar", "-xzf", FIXTURES / "stored/version-1.tar.gz", cwd=box.root)
    before = status_of(box, "auth")
    assert steps_of(before, "title", "outcome", "summary")[0] == ("Model", "done", "Did it")
    assert "model.py" in before["uncommitted"]
    for name in ("dark-mode", "ralph"):
        assert "Next:" in box.loopctl("status", name).stdout
    box.loopctl("recover", "auth")
    (box.repo / ".claude/worktrees/loop-auth/go").touch()
    box.loopctl("resume", "auth")
    assert steps_of(status_of(box, "auth"), "summary", "turns") == [("Did it", 0), ("Did it", 1)]


def test_diff_shows_all_of_the_loops_work_and_nobody_elses(box):
    write_files(box.repo, {"design.md": "lent", "notes.md": "lent"})
    loop = Reviewed(box, f"{commit('a')}; echo b > b; echo more >> notes.md; rm src/app.py; echo KEY=1 > .env")
    loop.plan.write_text("- [ ] Follow design.md and notes.md\n")
    loop.start()
    box.commit({"later": "the base's"})
    untouched = every_file(box)
    expected = {"a": "added", "b": "added", "notes.md": "added", "src/app.py": "deleted"}
    assert changed(box, "plan") == expected
    assert changed(box, "pl", "--work").keys() == expected.keys() - {"a"}
    assert changed(box, "plan", "--", "src") == {"src/app.py": "deleted"}
    assert "Not shown: .env" in box.loopctl("diff", "plan", "--stat").stderr
    assert every_file(box) == untouched

    loop.git("merge", "-q", "main")
    assert changed(box, "plan") == expected
    box.loopctl("checkpoint", cwd=loop.worktree)
    shutil.rmtree(loop.worktree)
    assert changed(box, "plan") == expected
    box.git("worktree", "prune")
    box.git("branch", "-D", "loop/plan")
    assert changed(box, "plan") == expected
    assert "3 files uncommitted, and only in checkpoint" in loop.details()


def test_a_loop_that_has_landed_still_shows_only_its_own_work(box):
    loop = Reviewed(box, commit("a")).start()
    box.commit({"earlier": "the base's"})
    loop.git("merge", "-q", "main")
    box.git("merge", "-q", "--ff-only", "loop/plan")
    box.commit({"later": "the base's"})
    assert changed(box, "plan") == {"a": "added"}


def test_a_loop_that_only_caught_up_with_its_base_has_changed_nothing(box):
    loop = Reviewed(box, "true").start()
    box.commit({"later": "the base's"})
    loop.git("merge", "-q", "main")
    assert box.loopctl("diff", "plan").stderr == "Loop plan has no changes\n"


def test_a_checkpoints_id_wins_over_a_loops(box):
    box.loopctl("checkpoint")
    [saved] = box.json("checkpoints")["checkpoints"]
    Reviewed(box, commit("a")).start("--name", saved["id"][:6])
    assert "loop" not in box.json("diff", saved["id"][:6])
    assert "no checkpoint other, and no loop" in box.loopctl("diff", "other", expect=1).stderr


def test_each_task_has_its_own_share_of_a_real_agents_tokens_and_cost(box, real_agent):
    (box.root / "plan.md").write_text(checklist("One", "Two"))
    replies = ["Not yet", "Did one. <promise>TASK 1 COMPLETE</promise>", "Did two. <promise>TASK 2 COMPLETE</promise>"]
    real_agent("claude").script([say(reply) for reply in replies])
    box.loopctl("start", box.root / "plan.md")
    review = status_of(box, "plan")
    first, second = review["steps"]
    assert steps_of(review, "turns", "summary") == [(2, "Did one."), (1, "Did two.")]
    assert first["tokens"] + second["tokens"] == review["tokens"]
    assert first["cost"] > second["cost"] > 0
    assert first["cost"] + second["cost"] == pytest.approx(review["cost"], abs=1e-5)


def test_a_path_for_diff_counts_from_the_folder_in_which_it_is_typed(box):
    box.loopctl("start", "Do", "--name=x", ScriptedAgent(box, {"*": "touch src/new.py; promise"}).flag)
    assert "src/new.py" in box.loopctl("diff", "x", "--stat", "--", "new.py", cwd=box.repo / "src").stdout
    assert "has no changes in new.py" in box.loopctl("diff", "x", "--", "new.py").stderr
