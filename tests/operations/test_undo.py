import pytest

from tests.support.loops import on_terminal
from tests.support.sandbox import read_tree, write_files
from tests.support.uncommitted_work import agent_runs, checkpoint, cli, cli_json, every_file, make_work, state_of

WIPE = "git reset -q --hard; git clean -qfd"
LINES = "".join(f"line {number}\n" for number in range(10))


def read(box, name):
    return (box.repo / name).read_text()


def finds_nothing(box):
    return cli_json(box, "undo", "--yes")["losses"] == []


@pytest.mark.parametrize("saves_after", [True, False])
def test_all_kinds_of_work_come_back_and_later_work_stays(box_with_each_git, saves_after):
    box = box_with_each_git
    make_work(box, box.repo)
    box.git("reset", "-q", "intended")
    before = state_of(box, box.repo)
    agent_runs(box, box.repo, WIPE, saves_after=saves_after)
    write_files(box.repo, {"later": "work\n"})
    wiped, untouched = state_of(box, box.repo), every_file(box)

    assert f"by `{WIPE}`" in cli(box, "undo", "--dry-run").stdout
    assert "--yes" in cli(box, "undo", expect=2).stderr
    assert every_file(box) == untouched
    way_back = cli(box, "undo", "--yes").stdout.partition("To undo: loopctl ")[2].split()

    after = state_of(box, box.repo)
    assert after["files"] == before["files"] | {"later": (b"work\n", False)}
    assert set(after["status"]) == {*before["status"], "? later"}
    assert finds_nothing(box)
    cli(box, *way_back)
    assert state_of(box, box.repo) == wiped


@pytest.mark.parametrize("saves_after", [True, False])
@pytest.mark.parametrize(
    ("lost", "later", "both"),
    [
        pytest.param(f"one\n{LINES}", f"{LINES}two\n", f"one\n{LINES}two\n", id="apart"),
        pytest.param(f"{LINES}one\n", f"{LINES}two\n", f"{LINES}one\ntwo\n", id="both add at the end"),
        pytest.param(f"a\nb\nend\n{LINES}", f"{LINES}c\nend\n", f"a\nb\nend\n{LINES}c\nend\n", id="one line alike"),
        pytest.param(f"  {LINES}", f"{LINES}two\n", f"  {LINES}two\n", id="only indentation"),
    ],
)
def test_a_file_that_was_edited_again_gets_both_edits(box, saves_after, lost, later, both):
    box.commit({"file": LINES})
    write_files(box.repo, {"file": lost})
    agent_runs(box, box.repo, WIPE, saves_after=saves_after)
    write_files(box.repo, {"file": later})
    assert cli_json(box, "undo", "--yes")["losses"][0]["merged"] == ["file"]
    assert read(box, "file") == both
    assert finds_nothing(box)


def test_edits_of_the_same_line_get_markers_and_a_binary_file_is_left_alone(box):
    write_files(box.repo, {"README.md": "lost\n", "image": b"\0lost", "other": "lost\n"})
    agent_runs(box, box.repo, WIPE)
    write_files(box.repo, {"README.md": "later\n", "image": b"\0later"})
    result = cli(box, "undo", "--yes", expect=1)
    assert "same lines of README.md" in result.stderr
    assert "Not brought back: image" in result.stderr
    assert {"lost", "later", "<<<<<<< thrown away"} <= set(read(box, "README.md").splitlines())
    assert (read(box, "image"), read(box, "other")) == ("\0later", "lost\n")


@pytest.mark.parametrize(
    "command", ["git checkout -q .", "git restore src", "rm -rf src", ": > src/app.py", "git stash -q; git stash drop"]
)
def test_other_ways_to_throw_work_away(box, command):
    box.commit({"src/clean.py": "committed\n"})
    write_files(box.repo, {"src/app.py": "edited\n"})
    before = read_tree(box.repo)
    agent_runs(box, box.repo, command)
    cli(box, "undo", "--yes")
    assert read_tree(box.repo) == before


@pytest.mark.parametrize(
    "command",
    [
        "git add -A; git commit -qm work",
        "git stash -qu",
        "echo more >> README.md; git stash -qu",
        "git switch -qc side; git add -A; git commit -qm work; git switch -q main",
        "sed -i s/edited/better/ README.md",
        "mv new renamed",
        "mv new renamed; echo more >> renamed",
        "sed -i s/edited/Edited/ README.md; git checkout -qb side; git commit -qam work",
        "echo new >> .gitignore",
        "git rm -rq src",
    ],
)
def test_what_is_not_throwing_away(box, command):
    write_files(box.repo, {"README.md": "hello\nedited\n", "new": "work\n"})
    agent_runs(box, box.repo, command)
    assert finds_nothing(box)


def test_a_stash_that_is_dropped_later_was_thrown_away(box):
    write_files(box.repo, {"README.md": "edited\n"})
    agent_runs(box, box.repo, "git stash -q")
    agent_runs(box, box.repo, "git stash drop -q")
    cli(box, "undo", "--yes")
    assert read(box, "README.md") == "edited\n"


def test_losses_come_back_newest_first_or_by_their_checkpoint(box):
    holders = {}
    for name in ("first", "second", "third"):
        write_files(box.repo, {name: f"{name}\n"})
        holders[name] = agent_runs(box, box.repo, f"rm {name}").id
    assert f"loopctl undo {holders['first']}" in cli(box, "undo", "--dry-run").stderr
    assert cli_json(box, "undo", holders["first"], "--yes")["losses"][0]["written"] == ["first"]
    assert [cli_json(box, "undo", "--yes")["losses"][0]["command"] for _ in range(2)] == ["rm third", "rm second"]
    assert finds_nothing(box)
    assert "still missing" in cli(box, "undo", holders["first"], expect=1).stderr


def test_a_loss_outlives_retention_and_later_commits(box):
    write_files(box.repo, {"README.md": "edited\n"})
    agent_runs(box, box.repo, WIPE)
    box.commit({"later": "committed\n"})
    for number in range(22):
        write_files(box.repo, {"counter": f"{number}\n"})
        checkpoint(box, box.repo, keep_recent=2)
    assert cli_json(box, "undo", "--yes")["losses"][0]["written"] == ["README.md"]
    assert box.git("status", "--short") == " M README.md\n?? counter"


def test_a_build_folder_that_is_back_hides_no_loss(box):
    write_files(box.repo, {"README.md": "edited\n"})
    agent_runs(box, box.repo, WIPE)
    write_files(box.repo, {f"dist/{number}": "old" for number in range(30)})
    agent_runs(box, box.repo, "rm -rf dist")
    write_files(box.repo, {f"dist/{number}": "new" for number in range(30)})
    assert cli_json(box, "undo", "--yes")["losses"][0]["written"] == ["README.md"]


def test_a_loop_is_named_by_its_id(box):
    cli(box, "start", "Work", "--name", "work", "--no-launch")
    worktree = box.repo / ".claude/worktrees/loop-work"
    write_files(worktree, {"new": "work\n"})
    agent_runs(box, worktree, WIPE)
    assert "loopctl undo ID" in cli(box, "undo").stderr
    cli(box, "undo", "work", "--yes")
    assert (worktree / "new").read_text() == "work\n"


@pytest.mark.parametrize(("answer", "is_back"), [("y", True), ("", False)])
def test_it_asks_on_a_terminal_and_a_command_stays_text(box, answer, is_back):
    write_files(box.repo, {"new": "work\n"})
    agent_runs(box, box.repo, "rm new # \x1b[2J")
    terminal = on_terminal(box, "undo")
    terminal.expect_exact("rm new # \\x1b[2J")
    terminal.expect_exact("[y/N]")
    terminal.sendline(answer)
    assert (terminal.wait(), (box.repo / "new").exists()) == (0, is_back)


def test_work_that_was_only_in_the_index(box):
    box.run("sh", "-c", "echo staged >> README.md; git add README.md; echo hello > README.md")
    agent_runs(box, box.repo, WIPE)
    cli(box, "undo", "--yes")
    assert box.git("show", ":README.md") == "hello\nstaged"


@pytest.fixture
def diverged(box):
    box.git("switch", "-qc", "other")
    box.commit({"README.md": "theirs\n"})
    box.git("switch", "-q", "main")
    box.commit({"README.md": "ours\n"})
    return box


@pytest.mark.parametrize("ending", ["git merge --abort", "git checkout --ours README.md; git commit -qam merge"])
def test_the_end_of_a_merge_throws_no_work_away(diverged, ending):
    agent_runs(diverged, diverged.repo, "git merge other || true")
    agent_runs(diverged, diverged.repo, ending)
    assert finds_nothing(diverged)


def test_an_autostash_is_a_stash(diverged):
    write_files(diverged.repo, {"src/app.py": "edited\n"})
    agent_runs(diverged, diverged.repo, "git rebase --autostash other || true")
    assert finds_nothing(diverged)


def test_an_unresolved_conflict_stays_unresolved(diverged):
    box = diverged
    box.run("sh", "-c", "echo work >> README.md; git add README.md")
    agent_runs(box, box.repo, WIPE)
    agent_runs(box, box.repo, "git merge other || true")
    before = state_of(box, box.repo)
    assert "unresolved conflict" in cli(box, "undo", "--yes", expect=1).stderr
    assert state_of(box, box.repo) == before


def test_a_loss_that_cannot_come_back_does_not_hide_the_one_before(box):
    write_files(box.repo, {"README.md": "edited\n"})
    agent_runs(box, box.repo, WIPE)
    write_files(box.repo, {"thing": "a file\n"})
    holder = agent_runs(box, box.repo, "rm thing; mkdir thing; echo x > thing/inside")
    assert f"loopctl undo {holder.id}" in cli(box, "undo", "--yes", expect=1).stderr
    cli(box, "undo", "--yes")
    assert read(box, "README.md") == "edited\n"


def test_what_went_and_was_never_saved_is_named(box):
    for number in range(5):
        write_files(box.repo, {"app.db": str(number) * 8 * 2**20, ".env": "KEY=1"})
        checkpoint(box, box.repo)
    agent_runs(box, box.repo, WIPE)
    [loss] = cli_json(box, "undo", "--yes", expect=1)["losses"]
    assert (loss["written"], [unsaved["path"] for unsaved in loss["unsaved"]]) == (["app.db"], [".env", "app.db"])


def test_commits_that_a_reset_left_behind_are_pointed_out(box):
    box.commit({"work": "committed\n"})
    commit = box.git("rev-parse", "--short=10", "HEAD")
    agent_runs(box, box.repo, "git reset -q --hard HEAD~")
    assert f"branch rescued {commit}" in cli(box, "undo").stderr
