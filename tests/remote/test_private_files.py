"""Secrets and `always_save` files reach the remote neither by content nor by name, and outlast the loop's return."""

import pytest

from tests.support.clones import clone, everything_in, remote_git, remote_refs, start, with_remote
from tests.support.hosts import bare_repository
from tests.support.leases import ONE_TASK
from tests.support.loops import COMMIT, ScriptedAgent, add_ralph, worktree_of
from tests.support.sandbox import write_files
from tests.support.travels import (
    BLOCK,
    EXIT_NEEDS_YOU,
    blocked_loop,
    carry_back,
    carry_worktree,
    go_on,
    worktree_with_submodule,
)
from tests.support.uncommitted_work import agent_runs

ALWAYS_SAVE = {"always_save": ["*.mine"]}


def leaks(box, remote):
    """Return the words around each `hush` in any object there, or in any pack that is stored as one."""
    unpacked = box.root / "unpacked.git"
    box.git("init", "-q", "--bare", unpacked)
    text = ""
    for store in (remote, unpacked, unpacked):
        listing = remote_git(box, store, "cat-file", "--batch-all-objects", "--batch-check=%(objectname) %(objecttype)")
        blobs = " ".join(line.split()[0] for line in listing.splitlines() if line.endswith("blob"))
        unpack = f"git -C {store} cat-file blob $id | git -C {unpacked} unpack-objects -q"
        box.run("sh", "-c", f"for id in {blobs}; do {unpack}; done; true")
        text += remote_git(box, store, "cat-file", "--batch-all-objects", "--batch")
    return [text[max(at - 40, 0) : at + 40] for at in range(len(text)) if text.startswith("hush", at)]


def contents(folder, names):
    return {name: (folder / name).read_text() for name in names}


def test_uncommitted_ones_stay_whatever_their_state(box):
    box.commit({"tracked.pem": "public\n", ".gitignore": ".claude/\n*.mine\n"})
    remote = with_remote(box, **ALWAYS_SAVE)
    here = box.add_worktree()
    names = ["hush-untracked.pem", "hush-staged.key", "hush-intended.pem", "hush-marked.pem", "deep/hush.mine"]
    private = {name: f"hush in {name}\n" for name in [*names, "hush-staged.mine", "tracked.pem"]}
    write_files(here, private | {"draft.txt": "draft\n"})
    box.git("add", "-f", "hush-staged.key", "hush-staged.mine", "hush-marked.pem", cwd=here)
    box.git("add", "-N", "hush-intended.pem", cwd=here)
    box.git("update-index", "--assume-unchanged", "hush-marked.pem", cwd=here)
    agent_runs(box, here, "echo hush > /dev/null; echo more >> draft.txt", always_save=("*.mine",))

    other, there = carry_worktree(box, here, remote, **ALWAYS_SAVE)

    assert other.git("status", "--porcelain", "--ignored", cwd=there) == "?? draft.txt"
    write_files(there, {"draft.txt": "better\n"})
    carry_back(other, box)
    assert contents(here, [*private, "draft.txt"]) == private | {"draft.txt": "better\n"}
    box.loopctl("handoff", cwd=here)
    assert leaks(box, remote) == []


def test_from_a_commit_that_holds_one_the_work_travels_uncommitted(box):
    box.commit({"tracked.pem": "public\n"})
    remote = with_remote(box)
    write_files(box.root, {"keys/hush.pem": "hush\n", "keys/tracked.pem": "hush\n"})
    work = f"""
        echo 1 > one.txt; git add -A; git commit -qm one
        cp {box.root}/keys/* .; echo 2 > two.txt; git add -A; git commit -qm two
        echo 3 > three.txt; git add -A; git commit -qm three
    """
    agent = blocked_loop(box, work)
    other = clone(box, "other", remote)

    go_on(other, agent)

    assert other.git("log", "-1", "--format=%s", "loop/auth") == "one"
    assert other.git("status", "--porcelain", cwd=worktree_of(other, "auth")) == "A  three.txt\nA  two.txt"
    go_on(other, agent, "git commit -qm elsewhere")
    go_on(box, agent)
    assert box.git("log", "-1", "--format=%s", "loop/auth") == "elsewhere"
    assert contents(worktree_of(box, "auth"), ["hush.pem", "tracked.pem"]) == dict.fromkeys(
        ["hush.pem", "tracked.pem"], "hush\n"
    )
    assert leaks(box, remote) == []


def test_one_that_an_agent_commits_in_the_main_checkout_stays(box):
    box.commit({"fixture.pem": "the project's own\n"})
    before = box.git("rev-parse", "HEAD")
    remote = with_remote(box)
    add_ralph(box.repo)
    agent = ScriptedAgent(box, {"*": f"echo hush > hush.pem; git add -A; git commit -qm key; {BLOCK}"})

    agent.resume("--force", expect=EXIT_NEEDS_YOU)
    box.loopctl("handoff")

    assert leaks(box, remote) == []
    assert (
        remote_git(box, remote, "log", "-1", "--format=%P", "--glob=refs/loopctl/*", "--grep=loopctl: index") == before
    )


@pytest.mark.parametrize("command", ["merge", "merge --squash", "rebase", "cherry-pick", "am"])
def test_one_in_a_conflict_stays(box, command):
    remote = with_remote(box)
    here = box.add_worktree()
    box.git("switch", "-qc", "side", cwd=here)
    box.commit({"hush.pem": "hush theirs\n", "README.md": "theirs\n"}, cwd=here)
    patch = box.git("format-patch", "-1", "-o", box.root, cwd=here)
    box.git("switch", "-q", "loop/work", cwd=here)
    box.commit({"README.md": "ours\n"}, cwd=here)
    if command != "am":
        box.commit({"hush.pem": "hush ours\n"}, cwd=here)
    box.git(*command.split(), patch if command == "am" else "side", cwd=here, expect=None)

    box.loopctl("handoff", cwd=here)

    assert leaks(box, remote) == []


def test_a_squashed_merge_does_not_name_one_in_its_message(box):
    remote = with_remote(box)
    here = box.add_worktree()
    git_dir = box.git("rev-parse", "--absolute-git-dir", cwd=here)
    write_files(git_dir, {"MERGE_MSG": "Merge\n\n# Conflicts:\n#\thush.pem\n#\tREADME.md\n"})
    write_files(here, {"hush.pem": "hush\n"})

    other, there = carry_worktree(box, here, remote)

    assert leaks(box, remote) == []
    message = other.git("rev-parse", "--git-path", "MERGE_MSG", cwd=there)
    assert (there / message).read_text() == "Merge\n\n# Conflicts:\n#\tREADME.md\n"


def test_a_lent_one_stays(box):
    write_files(box.repo, {"notes.md": "hush\n", "brief.md": "brief\n"})
    remote = with_remote(box, always_save=["notes.md"])

    blocked_loop(box, plan="- [ ] Read `notes.md` and `brief.md`\n- [ ] two\n")

    assert (worktree_of(box, "auth") / "notes.md").read_text() == "hush\n"
    assert leaks(box, remote) == []


def test_those_inside_other_repositories_stay(box):
    here = worktree_with_submodule(box)
    remote = with_remote(box, **ALWAYS_SAVE)
    box.git("init", "-q", here / "tool")
    box.commit({"l.py": "tool\n"}, cwd=here / "tool")
    private = {"hush-committed.pem": "hush 1\n", "hush-staged.key": "hush 2\n", "hush.mine": "hush 3\n"}
    for nested in (here / "lib", here / "tool"):
        write_files(nested, {"hush-stashed.pem": "hush 4\n"})
        box.git("stash", "-qu", cwd=nested)
        box.commit({"hush-committed.pem": "hush 1\n", "beside.py": "beside\n"}, cwd=nested)
        box.git("tag", "-am", "release", "v1", cwd=nested)
        write_files(nested, private)
        box.git("add", "hush-staged.key", cwd=nested)

    other, there = carry_worktree(box, here, remote, **ALWAYS_SAVE)

    for name in ("lib", "tool"):
        assert other.git("status", "--porcelain", cwd=there / name) == "A  beside.py"
        other.git("commit", "-qm", "elsewhere", cwd=there / name)
    carry_back(other, box)
    for name in ("lib", "tool"):
        assert box.git("log", "-1", "--format=%s", cwd=here / name) == "elsewhere"
        assert contents(here / name, private) == private
        assert box.git("stash", "list", cwd=here / name)
    assert leaks(box, remote) == []


def test_those_in_the_outbox_stay(box):
    remote = with_remote(box, **ALWAYS_SAVE)

    blocked_loop(box, 'cd "$LOOPCTL_OUTBOX"; for name in a.pem a.mine; do echo "hu"sh > $name; done; echo x > notes.md')

    assert "notes.md" in everything_in(box, remote)
    assert leaks(box, remote) == []


def test_one_that_the_loop_before_committed_stays(box):
    remote = with_remote(box)
    agent = ScriptedAgent(box, {"first/task:1": f'echo "hu"sh > a.pem; {COMMIT}', "*": BLOCK})
    start(box, agent, "first", plan=ONE_TASK)

    start(box, agent, "second", "--base", "loop/first", expect=EXIT_NEEDS_YOU)

    assert len(remote_refs(box, remote)) == 2
    assert leaks(box, remote) == []


@pytest.mark.parametrize("main_branch", ["main", "trunk", "production"])
def test_one_that_is_committed_on_a_branch_of_the_main_checkout_stays(box, main_branch):
    box.git("branch", "-M", main_branch)
    remote = with_remote(box, bare_repository(box))
    box.git("switch", "-qc", "feature")
    box.commit({"hush.pem": "hush\n", "draft": "draft\n"})

    box.loopctl("handoff")

    assert "draft" in everything_in(box, remote)
    assert leaks(box, remote) == []


AFTER_THE_COMMIT = {
    "a branch with a main one's name is made at it": "git branch develop loop/auth",
    "it is pushed to origin": "git push -q origin loop/auth",
    "its base is renamed, and it is tried out": "git branch -m main master; git switch -qc try loop/auth",
}


@pytest.mark.parametrize("event", AFTER_THE_COMMIT)
def test_a_commit_that_holds_one_does_not_come_to_pass_for_the_projects_own(box, event):
    box.git("remote", "add", "origin", bare_repository(box))
    remote = with_remote(box)
    blocked_loop(box, 'echo "hu"sh > a.pem; git add -A; git commit -qm key')
    box.run("sh", "-c", AFTER_THE_COMMIT[event])

    assert box.json("handoff", "auth")["withheld"] == ["a.pem"]
    assert leaks(box, remote) == []


@pytest.mark.parametrize("main_branch", ["trunk", "production"])
def test_the_projects_own_history_goes_as_it_is(box, main_branch):
    box.git("branch", "-M", main_branch)
    box.commit({"fixture.pem": "the project's own\n"})
    here = box.add_worktree()
    box.commit({"work": "work\n"}, cwd=here)

    other, _ = carry_worktree(box, here)

    assert other.git("rev-parse", "loop/work") == box.git("rev-parse", "loop/work")


HIDING_PLACES = {
    "a nested repository": 'git init -q tool; cd tool; echo "hu"sh > a.pem; git add -A; git commit -qm key',
    "the outbox": 'echo "hu"sh > "$LOOPCTL_OUTBOX/local.cfg"',
}


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_a_new_path_gets_none_that_a_checkpoint_holds(box, place):
    blocked_loop(box, HIDING_PLACES[place])

    remote = with_remote(box, always_save=["/local.cfg"])

    assert leaks(box, remote) == []


def test_a_branch_that_origin_has_goes_as_it_is(box):
    box.git("remote", "add", "origin", bare_repository(box))
    remote = with_remote(box)
    box.git("switch", "-qc", "release")
    box.commit({"fixture.pem": "the project's own\n"})
    box.git("push", "-q", "origin", "release")

    assert box.json("handoff")["withheld"] == []
    assert "the project's own" in everything_in(box, remote)


def test_the_only_branch_of_a_clone_is_not_the_projects_own_while_it_is_sent(box):
    box.git("branch", "-M", "feature")
    remote = with_remote(box, bare_repository(box))
    box.commit({"hush.pem": "hush\n"})

    box.loopctl("handoff")

    assert leaks(box, remote) == []
