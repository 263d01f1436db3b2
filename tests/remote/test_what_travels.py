"""A worktree arrives as it left, and a loop of any format goes on from where it was."""

import random

import pytest

from tests.checkpoints.test_round_trip import edit_at_random
from tests.support.clones import clone, remote_refs, with_remote
from tests.support.git_servers import Relay, serve_with_daemon
from tests.support.loops import COMMIT, ScriptedAgent, add_phases, add_ralph, session_folder, status_of, worktree_of
from tests.support.sandbox import read_tree, write_files
from tests.support.tools import conda_tool
from tests.support.travels import (
    BLOCK,
    EXIT_NEEDS_YOU,
    blocked_loop,
    carry_back,
    carry_worktree,
    go_on,
    worktree_with_submodule,
)
from tests.support.uncommitted_work import make_work, state_of


def served_remote(box):
    box.git("clone", "-q", "--bare", box.repo, box.root / "served/remote.git")
    return serve_with_daemon(box, box.root / "served") + "/remote.git"


@pytest.mark.parametrize("option", ["--object-format=sha256", "--ref-format=reftable"])
def test_every_kind_of_change_goes_there_and_back(empty_box, option):
    empty_box.use_current_git()
    box = empty_box.init(option)
    here = box.add_worktree()
    make_work(box, here)

    other, there = carry_worktree(box, here)

    assert state_of(other, there) == state_of(box, here)
    other.git("commit", "-qm", "elsewhere", cwd=there)
    other.git("add", "link", "unstaged", cwd=there)
    carry_back(other, box)
    assert state_of(box, here) == state_of(other, there)


@pytest.mark.parametrize("seed", range(3))
def test_a_random_worktree_goes_there_and_back(box, seed):
    rng = random.Random(seed)

    def work(machine, worktree):
        for _ in range(8):
            edit_at_random(machine, worktree, rng)
        machine.git("commit", "-qm", "work", "--allow-empty", cwd=worktree)
        for _ in range(8):
            edit_at_random(machine, worktree, rng)

    here = box.add_worktree()
    work(box, here)
    other, there = carry_worktree(box, here)
    assert state_of(other, there) == state_of(box, here)
    work(other, there)
    carry_back(other, box)
    assert state_of(box, here) == state_of(other, there)


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_an_unfinished_operation_can_be_finished_on_either_machine(box, operation):
    here = box.add_worktree()
    box.commit({"README.md": "ours\n"}, cwd=here)
    box.commit({"later.txt": "later\n"}, cwd=here)
    box.commit({"README.md": "theirs\n"})
    options = ["--exec", f"touch {box.root}/ran"] if operation == "rebase" else []
    box.git(operation, *options, "main", cwd=here, expect=1)

    other, there = carry_worktree(box, here)

    assert state_of(other, there) == state_of(box, here)
    write_files(there, {"README.md": "both\n"})
    other.git("add", "README.md", cwd=there)
    carry_back(other, box)
    for machine, worktree in ((box, here), (other, there)):
        machine.git(operation, "--continue", cwd=worktree, env={"GIT_EDITOR": "true"})
        assert machine.git("status", "--porcelain", "--branch", cwd=worktree) == "## loop/work"
        assert machine.git("show", "loop/work:README.md", "loop/work:later.txt") == "both\nlater"
    assert not (box.root / "ran").exists()


@pytest.mark.parametrize("leave", ["git switch -q --detach", "git switch -qc idea"])
def test_the_work_of_a_worktree_off_its_branch_arrives(box, leave):
    remote = with_remote(box)
    agent = blocked_loop(box)
    box.run(
        "sh",
        "-c",
        f"{leave}; echo 1 > one; git add one; git commit -qm off; echo 2 > two",
        cwd=worktree_of(box, "auth"),
    )
    box.loopctl("handoff")
    other = clone(box, "other", remote)

    go_on(other, agent)

    there = worktree_of(other, "auth")
    assert read_tree(there) == read_tree(worktree_of(box, "auth"))
    assert other.git("log", "-1", "--format=%s", cwd=there) == "off"


@pytest.mark.parametrize("over", ["path", "daemon"])
def test_lfs_content_goes_there_and_back(box, over):
    box.install(conda_tool("git-lfs"))
    box.git("lfs", "install")
    box.commit({".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "in the base"})
    remote = with_remote(box, served_remote(box) if over == "daemon" else None)
    here = box.add_worktree()
    box.commit({"committed.bin": "committed"}, cwd=here)
    write_files(here, {"staged.bin": "staged", "new.bin": "new"})
    box.git("add", "staged.bin", cwd=here)
    box.loopctl("handoff", cwd=here)
    other = clone(box, "other", remote)
    other.git("lfs", "install")

    other.loopctl("recover", "loop/work")

    there = worktree_of(other, "work")
    assert state_of(other, there) == state_of(box, here)
    other.commit({"committed.bin": "changed elsewhere"}, cwd=there)
    write_files(there, {"new.bin": "newer"})
    carry_back(other, box)
    assert state_of(box, here) == state_of(other, there)


def test_work_inside_other_repositories_goes_there_and_back(box):
    here = worktree_with_submodule(box)
    box.git("init", "-q", here / "tool")
    for name in ("lib", "tool"):
        box.git("switch", "-qc", "fix", cwd=here / name)
        box.commit({"unpushed.py": "committed\n"}, cwd=here / name)
        write_files(here / name, {"unpushed.py": "edited\n", "new.py": "new\n"})

    def everything(machine, worktree):
        folders = [worktree, worktree / "lib", worktree / "tool"]
        branches = [machine.git("branch", "-v", cwd=folder) for folder in folders[1:]]
        return [state_of(machine, folder) for folder in folders], branches

    other, there = carry_worktree(box, here)

    assert everything(other, there) == everything(box, here)
    for name in ("lib", "tool"):
        other.git("commit", "-qam", "elsewhere", cwd=there / name)
        other.git("branch", "idea", cwd=there / name)
        write_files(there / name, {"new.py": "newer\n"})
    carry_back(other, box)
    assert everything(box, here) == everything(other, there)


def test_a_second_publish_sends_little(box):
    box.install(conda_tool("git-lfs"))
    box.git("lfs", "install")
    box.commit({".gitattributes": "*.bin filter=lfs -text\n"})
    here = box.add_worktree()
    box.git("init", "-q", here / "tool")
    box.commit({"t.py": "tool\n"}, cwd=here / "tool")
    rng = random.Random(0)
    write_files(here, {name: rng.randbytes(200_000) for name in ("plain", "large.bin", "tool/inside")})
    with Relay(served_remote(box)) as relay:
        with_remote(box, relay.url)
        box.loopctl("handoff", cwd=here)
        first = relay.bytes_from_clients
        write_files(here, {"README.md": "edited\n", "tool/t.py": "edited\n"})

        box.loopctl("handoff", cwd=here)

        assert first > 600_000
        assert relay.bytes_from_clients - first < 10_000


def test_a_phases_loop_brings_its_documents_and_waits_at_its_gate(box):
    remote = with_remote(box)
    add_phases(box, "fresh.yaml", documents={})
    agent = ScriptedAgent(box)
    agent.resume(expect=EXIT_NEEDS_YOU)
    other = clone(box, "other", remote)

    assert "--approve" in other.loopctl("resume", "dark-mode", "--accept-commands", expect=EXIT_NEEDS_YOU).stderr

    assert agent.steps == ["challenge", "specify"]
    assert read_tree(session_folder(other)) == read_tree(session_folder(box))
    write_files(session_folder(box), {"spec/design.md": "edited here\n"})
    write_files(session_folder(other), {"spec/design.md": "edited there\n", "spec/tasks.md": "edited there\n"})
    other.loopctl("resume", "--approve")
    box.loopctl("resume", "dark-mode")
    spec = {name: data for name, (data, _) in read_tree(session_folder(box) / "spec").items()}
    assert spec == {
        "requirements.md": b"R\n",
        "tasks.md": b"edited there\n",
        "design.md": b"edited there\n",
        "design.md.1": b"edited here\n",
    }
    assert status_of(box)["state"] == "done"
    assert len(remote_refs(box, remote)) == 1


@pytest.mark.parametrize("place", ["main checkout", "linked worktree", "outside the project"])
def test_a_ralph_loop_goes_there_and_back(box, place):
    remote = with_remote(box)
    here = {"main checkout": box.repo, "linked worktree": box.repo / "inside/work"}.get(place, box.root / "work")
    if here != box.repo:
        box.git("worktree", "add", "-q", "-b", "work", here)
    name = "ralph" if here == box.repo else "ralph-work"
    add_ralph(here)
    agent = ScriptedAgent(box, {"*": f"echo 1 > one; git add one; git commit -qm one; echo draft > draft; {BLOCK}"})
    agent.resume(name, "--force", expect=EXIT_NEEDS_YOU)
    other = clone(box, "other", remote)

    go_on(other, agent, "git add draft; git commit -qm two; echo 3 > three", name=name)
    go_on(box, agent, name=name)

    there = other.repo if here == box.repo else other.repo / ".claude/worktrees/work"
    assert [turn["cwd"] for turn in agent.turns] == [str(here), str(there), str(here)]
    assert box.git("log", "-2", "--format=%s", cwd=here) == "two\none"
    assert box.git("status", "--porcelain", cwd=here) == "?? three"


def test_the_main_checkout_keeps_work_of_its_own(box):
    remote = with_remote(box)
    add_ralph(box.repo)
    agent = ScriptedAgent(box, {"*": f"echo draft > draft; {BLOCK}"})
    agent.resume("--force", expect=EXIT_NEEDS_YOU)
    other = clone(box, "other", remote)

    def assert_refused(machine, words):
        before = state_of(machine, machine.repo)
        assert words in machine.loopctl("resume", "ralph", "--accept-commands", expect=1).stderr
        assert state_of(machine, machine.repo) == before

    write_files(other.repo, {"README.md": "mine\n"})
    assert_refused(other, "has work that the remote lacks")
    other.git("commit", "-qam", "mine")
    assert_refused(other, "has work that the remote lacks")
    other.git("switch", "-qc", "mine")
    other.git("branch", "-f", "main", "origin/main")
    assert_refused(other, "not on its branch main")
    other.git("switch", "-q", "main")
    go_on(other, agent, name="ralph")
    write_files(box.repo, {"draft": "edited since\n"})
    assert_refused(box, "has work that the remote lacks")


def test_a_committed_state_file_gives_way_to_the_remotes(box):
    state = add_phases(box, worktree=False)
    box.git("add", "-f", ".claude")
    box.git("commit", "-qm", "state")
    remote = with_remote(box)
    agent = ScriptedAgent(box, {"*": COMMIT, "review": BLOCK})
    box.add_worktree("dark-mode")
    agent.resume("--force", expect=EXIT_NEEDS_YOU)
    done_here = agent.steps
    other = clone(box, "other", remote)
    assert (other.repo / state.relative_to(box.repo)).exists()

    other.loopctl("resume", "--accept-commands", expect=EXIT_NEEDS_YOU)

    assert agent.steps == [*done_here, "review"]


def test_lent_files_arrive_and_stay_lent(box):
    box.commit({".gitignore": ".claude/\ndata/\n"})
    write_files(box.repo, {"brief.md": "brief\n", "data/rows.md": "1,2\n"})
    remote = with_remote(box)
    agent = blocked_loop(box, plan="- [ ] Read `brief.md` and `data/rows.md`\n- [ ] two\n")
    other = clone(box, "other", remote)
    agent.script({"*": "cat brief.md data/rows.md > seen; git add seen; git commit -qm seen; promise"})

    other.loopctl("resume", "auth", "--accept-commands")
    other.loopctl("merge", "--yes")

    assert other.git("show", "main:seen") == "brief\n1,2"
    assert other.git("ls-files", "brief.md", "data") == ""
