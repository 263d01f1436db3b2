import time

import pytest

from loopctl.checkpoints import history
from loopctl.checkpoints.loop_files import read_loop_files
from loopctl.checkpoints.retention import drop_old, thinned_out
from loopctl.config import Config
from tests.support.sandbox import write_files
from tests.support.uncommitted_work import (
    agent_runs,
    checkpoint,
    cli,
    config_with,
    delete,
    destroy,
    repo_of,
    shift_clock,
)

HOUR, DAY = 3600, 86400


def ids(box):
    return [found.id for found in history.read_checkpoints(repo_of(box))]


def pinned(box, worktree):
    return [found.id for found in history.pinned(repo_of(box), str(worktree))]


def expire_everything(box, **options):
    time.sleep(0.005)
    return drop_old(repo_of(box), config_with(keep_recent=0, keep_days=0), **options)


@pytest.mark.parametrize(
    ("ages", "keep_recent", "dropped_ages"),
    [
        ([], 0, []),
        ([1, 2, 3], 3, []),
        ([1, 2, 3], 1, [2, 3]),
        ([1, HOUR + 1, HOUR + 2], 0, [HOUR + 2]),
        ([DAY + HOUR, DAY + 2 * HOUR, 2 * DAY + HOUR], 0, [DAY + 2 * HOUR]),
        ([30 * DAY, 30 * DAY + 1], 50, [30 * DAY + 1]),
    ],
)
def test_the_schedule(ages, keep_recent, dropped_ages):
    now = 1000 * DAY
    dropped = thinned_out([now - age for age in ages], config_with(keep_recent=keep_recent), now)
    assert dropped == {now - age for age in dropped_ages}


def test_a_busy_two_months_is_thinned_to_a_bounded_number():
    now = 1000 * DAY
    times = [now - age for age in range(1, 60 * DAY, 300)]
    dropped = thinned_out(times, Config(), now)
    kept = [moment for moment in times if moment not in dropped]
    assert kept[:50] == times[:50]
    assert len({moment // HOUR for moment in kept if now - moment < DAY}) == 24
    assert len({moment // DAY for moment in kept}) == 30
    assert len(kept) <= 50 + 24 + 30


def test_saving_thins_by_itself_and_ids_stay(box):
    made = []
    for number in range(21):
        write_files(box.repo, {"counter": str(number)})
        made.insert(0, checkpoint(box, box.repo, keep_recent=3).id)
    assert ids(box)[:3] == made[:3]
    assert len(ids(box)) <= 4  # An hour may have struck.


@pytest.mark.parametrize("only_copy_of", ["a file", "a commit", None])
def test_the_newest_stays_while_it_is_the_only_copy(box, only_copy_of):
    worktree = box.add_worktree()
    write_files(box.repo, {".claude/state": "1"})
    checkpoint(box, worktree, {"key": {"state": str(box.repo / ".claude/state")}})
    if only_copy_of == "a file":
        write_files(worktree, {"work": "x"})
    elif only_copy_of == "a commit":
        box.commit({"work": "x"}, cwd=worktree)
    newest = checkpoint(box, worktree).id
    destroy(box, worktree)
    assert expire_everything(box, dry_run=True) == expire_everything(box) == 1
    assert ids(box) == ([newest] if only_copy_of else [])
    assert read_loop_files(repo_of(box), "key") == {"state": b"1"}


def test_a_checkpoint_before_a_mass_deletion_is_pinned_until_restored(box):
    write_files(box.repo, {f"new/{number}": "x" for number in range(5)})
    precious = checkpoint(box, box.repo).id
    delete(box.repo / "new")
    checkpoint(box, box.repo)
    write_files(box.repo, {"other": "x"})
    checkpoint(box, box.repo)
    assert expire_everything(box) == 1
    assert pinned(box, box.repo) == [precious]
    assert precious in cli(box, "recover").stdout
    cli(box, "restore", precious)
    assert pinned(box, box.repo) == []


def test_committing_or_renaming_many_files_is_no_mass_deletion(box):
    write_files(box.repo, {f"new/{number}": str(number) for number in range(30)})
    checkpoint(box, box.repo)
    box.git("add", ".")
    box.git("commit", "-qm", "all")
    checkpoint(box, box.repo)
    box.git("mv", "new", "renamed")
    checkpoint(box, box.repo)
    assert pinned(box, box.repo) == []


def test_a_new_worktree_at_the_same_path_does_not_bury_lost_work(box):
    worktree = box.add_worktree()
    write_files(worktree, {"work": "x"})
    lost = checkpoint(box, worktree).id
    box.git("worktree", "remove", "--force", worktree)
    box.git("worktree", "add", "-q", worktree, "loop/work")
    assert pinned(box, worktree) == [lost]
    checkpoint(box, worktree)
    assert (expire_everything(box), pinned(box, worktree)) == (0, [lost])
    cli(box, "checkpoints", "--unpin", lost)
    assert expire_everything(box) == 1


def test_history_follows_git_worktree_move(box):
    worktree = box.add_worktree()
    first = checkpoint(box, worktree)
    box.git("worktree", "move", worktree, box.root / "moved")
    assert checkpoint(box, box.root / "moved").id == first.id
    assert list(history.newest_times(repo_of(box))) == [str(box.root / "moved")]


def keep_saving(box, times=5):
    for number in range(times):
        write_files(box.repo, {"counter": f"{number}\n"})
        checkpoint(box, box.repo)
    return drop_old(repo_of(box), config_with(keep_recent=1))


@pytest.mark.parametrize(
    "command",
    [
        "git reset -q --hard",
        "git clean -qfd",
        "git stash -qu; git stash drop -q",
        "echo other > new",
        "printf 'work\\nmore\\n' > new; echo other > README.md",
        "git commit -qam mine; git reset -q --hard HEAD~",
    ],
)
def test_the_checkpoint_before_a_loss_stays_for_keep_days(box, command):
    write_files(box.repo, {"README.md": "edited\n", "new": "work\n"})
    precious = agent_runs(box, box.repo, command).id
    assert keep_saving(box) > 0
    (box.repo / ".git/loopctl/worktrees/main/losses.json").unlink()
    keep_saving(box)
    assert precious in ids(box)
    expire_everything(box)
    assert precious not in ids(box)


def test_a_checkpoint_with_commits_that_a_reset_dropped_stays(box):
    box.commit({"mine": "work\n"})
    precious = agent_runs(box, box.repo, "git reset -q --hard HEAD~").id
    keep_saving(box)
    assert precious in ids(box)


def test_a_checkpoint_with_a_staged_version_that_was_unstaged_stays(box):
    box.run("sh", "-c", "echo staged >> README.md; git add README.md; echo other > README.md")
    precious = agent_runs(box, box.repo, "git reset -q").id
    keep_saving(box)
    assert precious in ids(box)


def test_a_checkpoint_with_a_note_stays_for_keep_days(box):
    cli(box, "checkpoint", "-m", "before the refactoring")
    [noted] = ids(box)
    assert keep_saving(box) >= 3
    assert noted in ids(box)
    expire_everything(box)
    assert noted not in ids(box)


def test_ordinary_edits_and_commits_keep_nothing(box):
    for number in range(4):
        write_files(box.repo, {"README.md": f"hello\nversion {number}\n"})
        agent_runs(box, box.repo, "git commit -qam work" if number % 2 else "true")
    drop_old(repo_of(box), config_with(keep_recent=1))
    assert len(ids(box)) <= 2  # An hour may have struck.


def test_a_build_folder_that_comes_and_goes_leaves_no_pile(box):
    for build in range(15):
        write_files(box.repo, {f"dist/{build}-{number}.js": str(build) for number in range(30)})
        agent_runs(box, box.repo, "rm -rf dist")
    drop_old(repo_of(box), config_with(keep_recent=1))
    assert len(pinned(box, box.repo)) == 1
    assert len(ids(box)) <= 13


def test_a_pin_for_lost_work_outlasts_later_mass_deletions(box):
    worktree = box.add_worktree()
    write_files(worktree, {f"new/{number}": "x" for number in range(30)})
    lost = checkpoint(box, worktree).id
    box.git("worktree", "remove", "--force", worktree)
    box.git("worktree", "add", "-q", worktree, "loop/work")
    checkpoint(box, worktree)
    write_files(worktree, {f"dist/{number}": "x" for number in range(30)})
    agent_runs(box, worktree, "rm -rf dist")
    assert lost in pinned(box, worktree)


def test_saves_after_one_with_the_clock_ahead_show_their_true_age_and_expire(box, monkeypatch):
    with monkeypatch.context() as patch:
        shift_clock(patch, 365 * DAY)
        ahead = checkpoint(box, box.repo).id
    for number in range(3):
        write_files(box.repo, {"counter": str(number)})
        newest = checkpoint(box, box.repo).id
    shift_clock(monkeypatch, 3 * DAY + HOUR)
    rows = cli(box, "checkpoints").stdout.splitlines()
    assert rows[1].split()[:3] == [newest, "3d", "ago"]
    assert "clock ahead" in rows[-1]
    assert time.time() - history.newest_times(repo_of(box))[str(box.repo)] > 3 * DAY
    drop_old(repo_of(box), config_with(keep_days=1))
    assert ids(box) == [newest, ahead]
