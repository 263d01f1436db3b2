import time

import pytest

from loopctl.loops.discovery import find_loops
from loopctl.repository import find_repository
from tests.support.detached import wait_for_state
from tests.support.loops import COMMIT, ScriptedAgent, add_ralph, status_of, worktree_of
from tests.support.sandbox import wait_for, write_files
from tests.support.tools import LOOPCTL

LEAVES_WORK = "echo a > a.txt; git add a.txt; git commit -qm a; echo left > left.txt; rm README.md; promise"


def start(box, agent, name, *flags, prompt="Do", **options):
    return box.loopctl("start", prompt, "--name", name, agent.flag, *flags, **options)


def record_of(box, name):
    return next(entry.record for entry in find_loops(find_repository(str(box.repo))) if entry.id == name)


def files_of(box, branch):
    return set(box.git("ls-tree", "--name-only", branch).split("\n")) - {".gitignore", "src"}


def test_it_waits_and_begins_from_the_commits_and_what_was_left_uncommitted(box, detached):
    box.git("switch", "-qc", "develop")
    agent = ScriptedAgent(box, {"a/task:1": f"await go; {LEAVES_WORK}", "b/task:1": COMMIT})
    detached.run("start", "Do", "--name=a", agent.flag)
    box.git("switch", "-q", "main")
    detached.run("start", "Do", "--name=b", "--after=a", "--setup=test -e left.txt", "--max-duration=1h", agent.flag)
    assert (status_of(box, "b")["state"], status_of(box, "b")["why"]) == ("waiting", "waits for a")
    end_of_wait = time.time()
    agent.signal("go")
    detached.wait_until_all_have_ended()
    record = record_of(box, "b")
    assert files_of(box, "loop/b") == {"a.txt", "left.txt", "b.txt"}
    assert (record.grants.base_branch, record.grants.first_commit) == ("develop", box.git("rev-parse", "loop/a"))
    assert record.progress.spent["since"] > end_of_wait
    assert box.git("status", "--porcelain", cwd=worktree_of(box, "a")) == ""


@pytest.mark.parametrize("is_queued_first", [True, False])
@pytest.mark.parametrize("how", ["merge", "squash"])
def test_after_a_merge_and_a_clean_it_begins_from_the_base(box, how, is_queued_first):
    agent = ScriptedAgent(box, {"*": COMMIT})
    start(box, agent, "a", "--no-launch")
    if is_queued_first:
        start(box, agent, "b", "--after=a", "--no-launch")
    box.loopctl("resume", "a")
    box.commit({"newer.txt": "main\n"})
    if how == "merge":
        box.git("merge", "-q", "--no-edit", "loop/a")
    else:
        box.git("merge", "-q", "--squash", "loop/a")
        box.git("commit", "-qm", "squashed")
    box.loopctl("clean", "a", "--yes")
    if is_queued_first:
        box.loopctl("resume", "--all")
    else:
        start(box, agent, "b", "--after=a")
    assert record_of(box, "b").grants.first_commit == box.git("rev-parse", "main") == box.git("rev-parse", "loop/b~")


def test_what_a_cleaned_loop_left_uncommitted_comes_from_its_checkpoint_without_what_was_lent(box):
    box.commit({".gitignore": ".claude/\nideas.md\n"})
    write_files(box.repo, {"design.md": "lent\n", "ideas.md": "ignored\n"})
    agent = ScriptedAgent(box, {"a/task:1": f"echo more >> ideas.md; {LEAVES_WORK}"})
    assert "ideas.md" in start(box, agent, "a", prompt="Follow design.md and ideas.md").stdout
    box.loopctl("clean", "a", "--yes")
    start(box, agent, "b", "--after=a")
    assert files_of(box, "loop/b") == {"a.txt", "left.txt"}


def test_lent_files_are_not_committed_and_give_way_to_the_earlier_work(box):
    write_files(box.repo, {"design.md": "lent\n", "notes.md": "lent\n", "src/app.py": "edited\n"})
    prompt = "Follow design.md and notes.md in src/app.py"
    agent = ScriptedAgent(box, {"a/task:1": "echo a | tee design.md > src/app.py; promise"})
    start(box, agent, "a", "--no-launch", prompt=prompt)
    start(box, agent, "b", "--after=a", "--no-launch", prompt=prompt)
    assert "begins without your copy of design.md" in box.loopctl("resume", "--all").stderr
    assert files_of(box, "loop/b") == {"README.md", "design.md"}
    contents = [(worktree_of(box, "b") / name).read_text() for name in ("design.md", "src/app.py", "notes.md")]
    assert contents == ["a\n", "a\n", "lent\n"]
    assert (box.repo / "src/app.py").read_text() == "edited\n"


def test_work_that_a_person_did_in_the_waiting_worktree_stays(box):
    agent = ScriptedAgent(box, {"a/task:1": COMMIT})
    start(box, agent, "a", "--no-launch")
    start(box, agent, "b", "--after=a", "--no-launch")
    box.commit({"mine.txt": "mine\n"}, cwd=worktree_of(box, "b"))
    in_the_way = worktree_of(box, "b") / "a.txt"
    in_the_way.write_text("mine\n")
    assert "can't be moved" in box.loopctl("resume", "--all", expect=1).stderr
    assert in_the_way.read_text() == "mine\n"
    in_the_way.unlink()
    box.loopctl("resume", "b")
    assert files_of(box, "loop/b") == {"README.md", "a.txt", "mine.txt"}


def test_a_submodule_follows_the_earlier_work(box):
    box.git("clone", "-q", box.repo, box.root / "library")
    box.git("submodule", "add", "-q", box.root / "library", "library")
    box.git("commit", "-qm", "library")
    agent = ScriptedAgent(box, {"a/task:1": "git -C library commit -q --allow-empty -m newer; promise"})
    start(box, agent, "a", "--no-launch")
    start(box, agent, "b", "--after=a", "--no-launch")
    box.loopctl("resume", "--all")
    assert box.git("log", "-1", "--format=%s", cwd=worktree_of(box, "b") / "library") == "newer"
    assert box.git("status", "--porcelain", cwd=worktree_of(box, "b")) == ""


def test_a_hook_that_refuses_the_leftovers_stops_it_and_force_goes_on(box):
    agent = ScriptedAgent(box, {"a/task:1": LEAVES_WORK})
    start(box, agent, "a")
    write_files(box.repo, {".git/hooks/pre-commit": "#!/bin/sh\necho a secret >&2; exit 1\n"})
    (box.repo / ".git/hooks/pre-commit").chmod(0o755)
    assert "a secret. `loopctl resume b --force`" in start(box, agent, "b", "--after=a", expect=5).stderr
    box.loopctl("resume", "b", "--force")
    assert files_of(box, "loop/b") == {"README.md", "a.txt"}
    assert (worktree_of(box, "a") / "left.txt").exists()


def test_one_resume_all_with_one_job_finishes_a_chain_in_order(box):
    agent = ScriptedAgent(box, {"*": COMMIT})
    start(box, agent, "c", "--no-launch")
    start(box, agent, "b", "--after=c", "--no-launch")
    assert "it waits for b, and c before that is queued" in start(box, agent, "a", "--after=b", "--no-launch").stderr
    assert [loop["id"] for loop in box.json("resume", "--all", "--dry-run")["loops"]] == ["c", "b", "a"]
    box.loopctl("resume", "--all", "--jobs=1")
    assert [turn["loop"] for turn in agent.turns] == ["c", "b", "a"]
    assert files_of(box, "loop/a") == {"README.md", "a.txt", "b.txt", "c.txt"}


def test_a_loop_that_waits_for_another_driver_takes_no_job_slot(box, detached):
    agent = ScriptedAgent(box, {"a/task:1": "await go; promise", "c/task:1": 'touch "$FLAGS/go"; promise'})
    detached.run("start", "Do", "--name=a", agent.flag)
    start(box, agent, "b", "--after=a", "--no-launch")
    start(box, agent, "c", "--no-launch")
    box.loopctl("resume", "--all", "--jobs=1")
    assert [turn["loop"] for turn in agent.turns] == ["a", "c", "b"]


def test_a_failed_predecessor_is_named_all_down_the_chain_and_can_be_resumed(box):
    agent = ScriptedAgent(box)
    start(box, agent, "a", "--no-launch")
    start(box, agent, "b", "--after=a", "--no-launch")
    start(box, agent, "c", "--after=b", "--no-launch")
    agent.script({"a/task:1": "true"})
    said = box.loopctl("resume", "--all", expect=5)
    assert said.stdout == "a: unfinished\nb: skipped\nc: skipped\n"
    assert "c: comes after b, and a before that failed; resume a and then this loop" in said.stderr
    status = status_of(box, "b")
    assert (status["state"], status["next"]) == ("needs you", "loopctl resume a")
    assert "comes after a, which failed" in box.loopctl("resume", "b", expect=5).stderr
    agent.script({})
    box.loopctl("resume", "a")
    assert box.loopctl("resume", "--all").stdout == "b: done\nc: done\n"


def test_a_blocked_predecessor_is_waited_for_and_a_cancelled_one_is_not(box):
    agent = ScriptedAgent(box, {"a/task:1": f"{COMMIT}; echo '<blocked>Which key?</blocked>'"})
    start(box, agent, "a", expect=5)
    follower = box.spawn(LOOPCTL, "start", "Do", "--name=b", "--after=a", agent.flag)
    wait_for(lambda: "waits for a" in follower.log.read_text())
    assert wait_for_state(box, "b", "waiting")["why"] == "waits for a, which needs you"
    box.loopctl("cancel", "a")
    assert follower.wait() == 5
    assert "Loop b has not begun: it comes after a, which was cancelled" in follower.log.read_text()
    box.loopctl("resume", "b", "--force")
    assert "a.txt" in files_of(box, "loop/b")


def test_a_later_loop_of_the_same_name_is_not_the_predecessor(box):
    agent = ScriptedAgent(box, {"a/task:1": COMMIT})
    start(box, agent, "a", "--no-launch")
    start(box, agent, "b", "--after=a", "--no-launch")
    box.loopctl("clean", "a", "--yes")
    assert "cleaned before it was done" in start(box, agent, "c", "--after=a", expect=3).stderr
    start(box, agent, "a")
    assert "comes after a, which was removed unfinished" in status_of(box, "b")["why"]
    box.loopctl("resume", "b", "--force")
    assert files_of(box, "loop/b") == {"README.md"}


def test_a_refusal_or_a_dry_run_makes_nothing(box):
    agent = ScriptedAgent(box, {"a/task:1": LEAVES_WORK})
    start(box, agent, "a")
    add_ralph(box.repo)
    before = box.git("for-each-ref")
    start(box, agent, "b", "--after=absent", expect=1)
    start(box, agent, "b", "--after=", expect=1)
    start(box, agent, "b", "--after=a", "--base=main", expect=2)
    start(box, agent, "b", "--after=a", "--with-changes", expect=2)
    assert "no branch and worktree of its own" in start(box, agent, "b", "--after=ralph", expect=1).stderr
    assert "from the finished work of a" in start(box, agent, "b", "--after=a", "--dry-run").stdout
    assert box.git("for-each-ref") == before


def test_a_loop_that_never_ran_stays_queued(box):
    agent = ScriptedAgent(box)
    start(box, agent, "a", "--no-launch")
    box.loopctl("resume", "a", "--no-launch")
    assert status_of(box)["state"] == "queued"
    driver = box.spawn(LOOPCTL, "start", "Do", "--name=b", "--setup=sleep 100", agent.flag)
    wait_for(lambda: "Setting up" in driver.log.read_text())
    driver.terminate()
    driver.wait()
    assert status_of(box, "b")["state"] == "queued"
    assert box.loopctl("resume", "--all", "--setup=true").stdout == "a: done\nb: done\n"


@pytest.mark.parametrize("is_cleaned", [False, True])
def test_secrets_and_installed_files_of_the_earlier_loop_are_not_committed(box, is_cleaned):
    litter = "echo key > .env; mkdir node_modules; echo x > node_modules/x.js"
    agent = ScriptedAgent(box, {"a/task:1": f"{litter}; {LEAVES_WORK}"})
    start(box, agent, "a")
    if is_cleaned:
        box.loopctl("clean", "a", "--yes")
    said = start(box, agent, "b", "--after=a").stderr
    assert files_of(box, "loop/b") == {"a.txt", "left.txt"}
    assert ("without the changes of a to .env:" in said) != is_cleaned


def test_a_waiting_loop_outlives_a_git_clean_and_can_be_made_to_begin(box, detached):
    agent = ScriptedAgent(box, {"*": COMMIT})
    start(box, agent, "a", "--no-launch")
    detached.run("start", "Write the manual", "--name=b", "--after=a", agent.flag)
    assert "`loopctl cancel b`, then" in box.loopctl("resume", "b", "--force", expect=4).stderr
    (box.repo / ".claude/task-harness/sessions/b.json").unlink()
    detached.close()
    box.loopctl("resume", "b", "--force")
    assert "Write the manual" in agent.turns[-1]["prompt"]


def test_a_stranded_follower_points_at_the_loop_ahead_and_then_says_that_it_needs_resuming(box):
    agent = ScriptedAgent(box, {"*": COMMIT})
    for name, after in (("a", ()), ("b", ("--after=a",)), ("c", ("--after=b",))):
        start(box, agent, name, "--no-launch", *after)
    box.loopctl("cancel", "a")
    assert [status_of(box, name)["next"] for name in "bc"] == ["loopctl resume a"] * 2
    box.loopctl("resume", "a")
    assert status_of(box, "b")["why"].endswith("it won't begin until it is resumed")
    assert "Previous Status: queued" in box.loopctl("resume", "b").stdout


def test_work_that_the_earlier_loop_left_on_another_branch_is_named(box):
    elsewhere = "git switch -qc feat; echo x > x; git add x; git commit -qm x; git switch -q -; promise"
    agent = ScriptedAgent(box, {"a/task:1": elsewhere})
    start(box, agent, "a")
    assert "begins without some work of a" in start(box, agent, "b", "--after=a").stderr


@pytest.mark.parametrize(
    "command", [("cancel", "auth"), ("tell", "auth", "Stop"), ("merge", "auth", "-y"), ("diff", "auth")]
)
def test_the_id_of_a_merged_loop_is_not_taken_for_the_start_of_another(box, command):
    agent = ScriptedAgent(box, {"*": COMMIT})
    start(box, agent, "auth")
    start(box, agent, "auth-docs", "--no-launch")
    box.loopctl("merge", "auth", "--yes")
    assert "that loop was cleaned up" in box.loopctl(*command, expect=1).stderr
