import shutil

import pytest

from tests.support.live_plans import DRAW, PARSE, checklist
from tests.support.loops import add_ralph, add_session, on_terminal, once, worktree_of
from tests.support.merging import ADD_FILE, EDIT_README, RESOLVE, Merging
from tests.support.sandbox import read_tree, wait_for, write_files
from tests.support.tools import LOOPCTL


def test_the_base_advances_to_the_tested_commit_and_the_loop_is_cleaned_up(box):
    merging = Merging(box)
    worktree = merging.finish()
    tip = box.git("rev-parse", "loop/auth")
    assert "Merged auth into main" in box.loopctl("merge", "--yes").stdout
    assert merging.main == tip == merging.tested[0]
    assert (box.repo / "auth.txt").read_text() == "auth\n"
    assert box.git("status", "--porcelain") == ""
    assert not worktree.exists()
    assert box.git("branch", "--list", "loop/*") == ""
    assert box.json("status")["loops"] == []


def test_a_base_that_moved_is_brought_in_and_stays_the_first_parent(box):
    merging = Merging(box)
    merging.finish()
    tip = box.git("rev-parse", "loop/auth")
    box.commit({"other.txt": "other\n"})
    moved = merging.main
    merging.merge()
    assert box.git("rev-parse", "main^@").split() == [moved, tip]
    assert merging.main == merging.tested[0]
    assert (box.repo / "auth.txt").exists()


def test_a_squash_is_one_commit_with_the_tested_files_and_the_tasks_as_text(box):
    title = "-m $(touch pwned) `id` #1 \x1b[31m"
    merging = Merging(box, {"*": f'echo "$LOOPCTL_STEP" >> steps; {ADD_FILE}'})
    write_files(box.root, {"plan.md": checklist(title, DRAW)})
    merging.finish(what=box.root / "plan.md")
    box.commit({"other.txt": "other\n"})
    moved = merging.main
    merging.merge("--squash")
    assert box.git("rev-parse", "main^@") == moved
    assert box.git("rev-parse", "main^{tree}") == merging.tested[1]
    message = box.git("log", "-1", "--format=%an%n%B", "main")
    assert message.startswith("Test\n")
    assert "$(touch pwned)" in message and DRAW in message and "\x1b" not in message
    assert box.git("branch", "--list", "loop/*") == ""


def test_a_dry_run_shows_the_plan_and_changes_nothing(box):
    merging = Merging(box, {"*": "echo draft > draft.txt; promise"})
    merging.finish()
    box.commit({"other.txt": "other\n"})
    before = read_tree(box.repo, skip=())
    plan = box.loopctl("merge", "--dry-run").stdout
    assert read_tree(box.repo, skip=()) == before
    for step in ("left over: draft.txt", "1 new commit of main", "Verify: git rev-parse", "Land 1 commit", "Clean up"):
        assert step in plan


def test_it_asks_on_a_terminal_and_needs_yes_elsewhere(box):
    merging = Merging(box)
    merging.finish()
    before = merging.main
    assert "--yes" in box.loopctl("merge", expect=2).stderr
    for answer, is_merged in (("n", False), ("y", True)):
        terminal = on_terminal(box, "merge")
        terminal.expect_exact("Go ahead?")
        terminal.sendline(answer)
        terminal.read()
        assert (merging.main != before) is is_merged


def test_a_failing_verify_leaves_the_base_and_keeps_the_loop(box):
    merging = Merging(box)
    worktree = merging.finish()
    box.commit({"broken": "only the merged result fails\n"})
    error = merging.refused()
    assert error["kind"] == "verify_failed"
    assert "loopctl resume auth -m" in error["hint"]
    assert (worktree / "auth.txt").exists()
    assert "Not merged" in box.loopctl("logs", "auth").stdout
    merging.merge("--verify=true")
    assert merging.on_main("auth.txt") == "auth"


def test_the_commands_of_finished_tasks_are_run_too(box):
    merging = Merging(box)
    write_files(box.root, {"plan.toml": '[[tasks]]\nname = "Add"\nverify = "! test -e undone"\n'})
    merging.finish(what=box.root / "plan.toml")
    box.commit({"undone": ""})
    assert "! test -e undone" in merging.refused()["message"]


def test_setup_runs_again_since_the_base_may_bring_new_dependencies(box):
    box.commit({"needs": "1\n", ".gitignore": ".claude/\ninstalled\n"})
    merging = Merging(box)
    merging.verify = "cmp needs installed"
    merging.finish("auth", "--setup=cp needs installed")
    box.commit({"needs": "2\n"})
    merging.merge()
    assert merging.on_main("auth.txt") == "auth"


def test_a_commit_on_the_base_during_the_test_is_brought_in_and_tested_too(box):
    merging = Merging(box)
    merging.finish()
    commit = once(box, f"cd {box.repo} && touch late && git add late && git commit -qm late")
    said = merging.merge(f"--verify={merging.verify} && ({commit})").stderr
    assert "main has moved meanwhile" in said
    assert merging.main == merging.tested[2] != merging.tested[0]
    assert {"late", "auth.txt"} <= read_tree(box.repo).keys()


def test_a_base_that_never_rests_is_left_alone(box):
    merging = Merging(box)
    merging.finish()
    restless = f"--verify=git -C {box.repo} commit -q --allow-empty -m again"
    assert box.json("merge", "--yes", restless, expect=1)["error"]["kind"] == "base_moved"
    assert "auth.txt" not in box.git("ls-tree", "main")


def test_two_merges_at_once_each_land_a_commit_that_was_tested(box):
    merging = Merging(box)
    for name in ("auth", "docs"):
        merging.finish(name)
    began = merging.main
    held = f"--verify={merging.verify}; until test -e {box.root}/go; do sleep 0.05; done"
    first = box.spawn(LOOPCTL, "merge", "auth", "--yes", held)
    wait_for(lambda: merging.tested)
    second = box.spawn(LOOPCTL, "merge", "docs", "--yes")
    wait_for(lambda: "Waiting for another merge" in second.log.read_text())
    merging.merge(expect=4)
    (box.root / "go").touch()
    assert (first.wait(120), second.wait(120)) == (0, 0), first.log.read_text() + second.log.read_text()
    assert set(box.git("rev-list", "--first-parent", f"{began}..main").split()) == set(merging.tested[::2])
    assert {"auth.txt", "docs.txt"} <= read_tree(box.repo).keys()


def test_the_base_is_the_branch_at_start_wherever_the_user_has_gone_since(box):
    merging = Merging(box)
    box.git("switch", "-qc", "release")
    merging.finish()
    box.git("switch", "-q", "main")
    main = merging.main
    merging.merge()
    assert merging.main == main
    assert box.git("show", "release:auth.txt") == "auth"
    assert not (box.repo / "auth.txt").exists()
    assert box.git("branch", "--list", "loop/*") == ""


def test_a_base_in_another_worktree_has_its_files_updated(box):
    merging = Merging(box)
    box.git("worktree", "add", "-qb", "release", other := box.root / "release")
    merging.finish("auth", "--base=release")
    merging.merge()
    assert (other / "auth.txt").exists()
    assert box.git("status", "--porcelain", cwd=other) == ""


def test_a_base_that_is_gone_is_not_guessed(box):
    merging = Merging(box)
    box.git("branch", "release")
    merging.finish("auth", "--base=release")
    box.git("branch", "-D", "release")
    assert "--into" in merging.refused()["hint"]
    merging.merge("--into=main")
    assert merging.on_main("auth.txt") == "auth"
    assert box.git("branch", "--list", "loop/*") == ""


def test_a_loop_that_start_did_not_make_lands_on_the_main_checkouts_branch(box):
    merging = Merging(box)
    worktree = box.add_worktree("old")
    add_session(box, "old", worktreePath=str(worktree), worktreeBranch="loop/old")
    merging.agent.resume("old")
    merging.merge(name="old")
    assert merging.on_main("old.txt") == "old"


def test_a_loop_in_the_main_checkout_has_nothing_of_its_own_to_merge(box):
    add_ralph(box.repo)
    assert "no worktree and branch of its own" in Merging(box).refused(name="ralph")["message"]


def test_a_running_loop_is_busy(box):
    merging = Merging(box, {"*": "hang busy"})
    box.loopctl("start", "Wait", "--name=auth", "--no-launch")
    merging.agent.resume_until("busy")
    merging.merge(expect=4)


@pytest.mark.parametrize("how", [(), ("--squash",)])
def test_an_unfinished_loop_is_kept_and_can_be_merged_again(box, how):
    rewrite = 'echo "$LOOPCTL_STEP" > README.md; git commit -qam work; promise'
    merging = Merging(box, {"task:1": rewrite, "task:2": ["echo '<blocked>wait</blocked>'", rewrite]})
    box.commit({"plan.md": checklist(PARSE, DRAW)})
    merging.finish(what="plan.md", expect=5)
    assert "not finished (1/2 tasks)" in merging.merge(*how).stdout
    assert merging.on_main("README.md") == "task:1"
    merging.agent.resume("auth")
    merging.merge(*how)
    assert merging.on_main("README.md") == "task:2"
    assert "merge" not in merging.agent.steps


def test_work_that_has_landed_is_not_merged_twice_but_is_cleaned_up(box):
    merging = Merging(box)
    worktree = merging.finish()
    merging.merge("--squash", "--keep")
    landed = merging.main
    assert worktree.exists()
    assert "Nothing to merge" in merging.merge("--squash").stdout
    assert merging.main == landed
    assert not worktree.exists()


def test_a_loop_that_began_from_work_since_squashed_has_no_conflict_with_it(box):
    merging = Merging(box, {"auth/task:1": EDIT_README, "next/task:1": EDIT_README.replace("loop", "later")})
    merging.finish()
    merging.finish("next", f"--base={box.git('rev-parse', 'loop/auth')}")
    merging.merge("--squash")
    merging.merge("--squash", name="next")
    assert merging.on_main("README.md") == "later"
    assert "merge" not in merging.agent.steps


def test_a_deleted_worktree_is_brought_back_with_its_uncommitted_work(box):
    merging = Merging(box, {"*": "echo draft > draft.txt; promise"})
    shutil.rmtree(merging.finish())
    assert "Land its work on main" in merging.merge().stdout
    assert merging.on_main("draft.txt") == "draft"


def test_merging_from_inside_the_worktree_says_where_to_go(box):
    merging = Merging(box)
    merging.finish("docs")
    result = box.loopctl("merge", "--yes", cwd=merging.finish())
    assert f"cd {box.repo}" in result.stderr
    assert worktree_of(box, "docs").exists()


@pytest.mark.parametrize("setting", ["merge.ff=only", "merge.ff=false", "branch.main.mergeOptions=--squash"])
def test_the_users_merge_settings_change_nothing(box, setting):
    merging = Merging(box)
    merging.finish()
    box.commit({"other.txt": "other\n"})
    box.git("config", *setting.split("="))
    merging.merge()
    assert merging.main == merging.tested[0]


def test_commits_are_signed_where_the_users_are(box):
    merging = Merging(box)
    merging.finish()
    box.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key := box.root / "key")
    for setting in (("gpg.format", "ssh"), ("user.signingKey", key), ("commit.gpgSign", "true")):
        box.git("config", *setting)
    merging.merge("--squash")
    assert "gpgsig" in box.git("cat-file", "commit", "main")


def test_commits_on_a_branch_that_was_made_in_the_worktree_land_too(box):
    merging = Merging(box)
    worktree = merging.finish()
    box.git("switch", "-qc", "touch-up", cwd=worktree)
    box.commit({"later.txt": "later\n"}, cwd=worktree)
    merging.merge()
    assert (merging.on_main("auth.txt"), merging.on_main("later.txt")) == ("auth", "later")


def test_the_agent_has_the_standing_messages_at_a_conflict(box):
    merging = Merging(box, {"task": EDIT_README, "merge": RESOLVE})
    merging.finish("auth", "--no-launch")
    box.loopctl("resume", "auth", "-m", "Keep the old flag")
    box.commit({"README.md": "main\n"})
    merging.merge()
    assert merging.agent.steps[-1] == "merge"
    assert "> Keep the old flag" in merging.agent.turns[-1]["prompt"]


@pytest.mark.parametrize(
    ("careless", "lost"),
    [
        ("git checkout HEAD -- .", "src/app.py"),
        ("git merge --abort; git merge -s ours main", "src/app.py"),
        ("git checkout MERGE_HEAD -- .; git rm -qf auth.txt", "auth.txt"),
    ],
)
def test_an_agent_that_takes_one_whole_side_at_a_conflict_lands_nothing(box, careless, lost):
    merging = Merging(box, {"task": f"echo loop > README.md; {ADD_FILE}", "merge": f"{careless}; {RESOLVE}"})
    merging.finish()
    tip = box.git("rev-parse", "loop/auth")
    box.commit({"README.md": "main\n", "src/app.py": "main\n"})
    assert merging.refused()["message"] == f"The agent took back changes that had no conflict, in {lost}"
    assert box.git("rev-parse", "loop/auth") == tip


@pytest.mark.parametrize("flags", [(), ("--squash",)])
def test_what_a_formatter_in_the_verify_command_edits_is_tested_and_lands(box, flags):
    merging = Merging(box)
    merging.finish()
    box.commit({"other.txt": "other\n"})
    merging.merge(f"--verify={merging.verify}; echo formatted > auth.txt; touch report.xml", *flags)
    assert merging.on_main("auth.txt") == "formatted"
    assert box.git("rev-parse", "main^{tree}") == merging.tested[-1]
    assert "report.xml" not in box.git("ls-tree", "main")


def test_a_verify_command_that_edits_a_tracked_report_each_time_runs_twice(box):
    merging = Merging(box)
    merging.finish()
    merging.merge(f"--verify={merging.verify}; date +%N > auth.txt")
    assert merging.tested[::2][1:] == [merging.main]


def test_a_hook_that_refuses_the_merge_commit_leaves_a_way_through(box):
    merging = Merging(box)
    worktree = merging.finish()
    box.commit({"other.txt": "other\n"})
    write_files(box.repo, {".git/hooks/commit-msg": '#!/bin/sh\ngrep -q ^chore "$1"\n'})
    (box.repo / ".git/hooks/commit-msg").chmod(0o755)
    assert "Or run `git merge main` in" in merging.refused()["hint"]
    box.git("merge", "-m", "chore: merge", "main", cwd=worktree)
    merging.merge()
    assert merging.on_main("auth.txt") == "auth"


def test_a_merge_that_is_under_way_in_the_worktree_is_called_that(box):
    merging = Merging(box, {"task": EDIT_README})
    worktree = merging.finish()
    box.commit({"README.md": "main\n"})
    box.git("merge", "main", cwd=worktree, expect=1)
    assert "a merge is under way" in box.json("status")["loops"][0]["why"]
    assert "Conclude the merge" in box.loopctl("merge", "--dry-run").stdout
