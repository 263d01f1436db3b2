"""What a remote costs."""

import os
import shutil
import statistics

from tests.bench.report import ratio, row
from tests.bench.timing import ROUNDS, WARM_UP_ROUNDS, Job, medians
from tests.support.clones import another_machine, remote_git, remote_refs
from tests.support.git_servers import Relay, serve_with_daemon
from tests.support.loops import worktree_of
from tests.support.sandbox import read_tree, write_files
from tests.support.tools import LOOPCTL

FILES = 10_000


def loop_with_uncommitted_work(box):
    """51 files, of which one is 1 MiB that nothing can compress."""
    box.loopctl("start", "Work", "--name=work", "--no-launch")
    worktree = worktree_of(box, "work")
    write_files(worktree, {name: os.urandom(500).hex() for name in box.names[::200]})
    write_files(worktree, {"data.bin": os.urandom(2**20)})
    box.settle(worktree)
    return worktree


def publish(make):
    """Every byte that the client sends counts, those of the handoff's look at the remote too."""
    box = make(FILES)
    worktree = loop_with_uncommitted_work(box)
    box.git("clone", "-q", "--bare", box.repo, bare := box.root / "remote.git")
    sent = []
    try:
        with Relay(f"{serve_with_daemon(box, box.root)}/{bare.name}") as relay:
            box.loopctl("remote", "set", relay.url)
            box.loopctl("handoff")
            for number in range(11):
                edited = box.names[number + 1 :: FILES // 3][:3]
                for name in edited:
                    write_files(worktree, {name: (worktree / name).read_text() + f"edit = {number}\n"})
                before = relay.bytes_from_clients
                box.loopctl("handoff")
                sent.append(relay.bytes_from_clients - before)
    finally:
        box.close()
    [ref] = remote_refs(box, bare)
    assert remote_git(box, bare, "show", f"{ref}^1^1^4:{edited[0]}").endswith(f"edit = {number}")
    kilobytes = statistics.median(sent) / 1000
    work = "A publish after three small edits, with 1 MiB of other uncommitted work, 10k"
    row(work, f"{kilobytes:.1f} kB sent", "", "10 kB", kilobytes <= 10)


def take_up(make):
    """Each run has a fresh clone. git fetches the same ref, and checks the same files out."""
    box = make(FILES)
    box.loopctl("remote", "set", remote := box.root / "remote.git")
    worktree = loop_with_uncommitted_work(box)
    box.loopctl("handoff")
    [ref] = remote_refs(box, remote)
    handed_off = remote_git(box, remote, "rev-parse", ref)
    ours, peer = another_machine(box, "ours"), another_machine(box, "peer")

    def clone_anew(machine):
        shutil.rmtree(machine.repo, ignore_errors=True)
        remote_git(box, remote, "update-ref", ref, handed_off)
        machine.git("clone", "-q", "--no-local", remote, machine.repo, cwd=box.root)
        machine.loopctl("remote", "set", remote)
        machine.settle()

    resume = (LOOPCTL, "resume", "work", "--no-launch", "--accept-commands")
    by_hand = f"git fetch -q origin {ref} && git worktree add -q -b work .claude/worktrees/work FETCH_HEAD^1^1^4"
    resuming, fetching = medians(
        7,
        Job(resume, ours.repo, ours.env, before=lambda: clone_anew(ours)),
        Job(("sh", "-c", by_hand), peer.repo, peer.env, before=lambda: clone_anew(peer)),
    )
    assert read_tree(worktree_of(ours, "work")) == read_tree(worktree)
    ratio("`resume --no-launch` in another clone, 10k", resuming, "`git fetch` plus `git worktree add`", fetching, 2)


def hook_with_remote(make):
    """The hook saves a loop's worktree. The target allows for the noise between two equal jobs."""
    with_remote, without = make(FILES), make(FILES)
    with_remote.loopctl("remote", "set", with_remote.root / "remote.git")
    jobs = []
    for box in (with_remote, without):
        worktree = loop_with_uncommitted_work(box)
        jobs.append(box.hook("Stop", lambda box=box, worktree=worktree: box.edit(worktree), cwd=str(worktree)))
    ours, theirs = medians(ROUNDS, *jobs)
    assert with_remote.json("status")["loops"][0]["remote"]["sent_at"]
    assert min(with_remote.checkpoint_count(), without.checkpoint_count()) >= ROUNDS + WARM_UP_ROUNDS
    ratio("Stop hook with a remote set, 10 of 10k files changed", ours, "without one", theirs, 1.05)
