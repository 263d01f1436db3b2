"""`make bench`: each target beside its measured ratio. `make bench ARGS="status recover"` runs some of them."""

import itertools
import os
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from loopctl.config import Config
from loopctl.loops.save_state import save_worktree
from loopctl.repository import find_repository
from tests.bench.remote import hook_with_remote, publish, take_up
from tests.bench.report import memory, ratio, row
from tests.bench.timing import ROUNDS, WARM_UP_ROUNDS, medians
from tests.bench.workloads import RECIPE, Workload
from tests.support.loops import COMMIT, ScriptedAgent, add_ralph
from tests.support.sandbox import read_tree, wait_for
from tests.support.terminal import Terminal
from tests.support.tools import LOOPCTL, link_system_programs
from tests.support.uncommitted_work import shift_clock

BARE_PYTHON = (sys.executable, "-I", "-S", "-c", "pass")
CHATTY_AGENT = "sh -c 'yes $(printf %0999d 0) | head -c 1000000000; echo \"<promise>$LOOPCTL_PROMISE</promise>\"'"
LOGGING_AGENT = (
    "sh -c 'for line in $(seq 50); do echo Line $line; sleep 0.2; done;"
    ' echo $$ >> work.txt; echo "<promise>$LOOPCTL_PROMISE</promise>"\''
)
WATCH_SECONDS = 60


def stop_hook(make, files, target):
    ours, peer, recipe = make(files), make(files), make(files)
    size = f"{files // 1000}k"
    jobs = (ours.hook("Stop", ours.edit), peer.jj(peer.edit), recipe.job("sh", "-c", RECIPE, before=recipe.edit))
    hook, jj, shell = medians(ROUNDS, *jobs)
    assert ours.checkpoint_count() >= ROUNDS + WARM_UP_ROUNDS
    ratio(f"Stop hook, 10 of {size} files changed", hook, "jj", jj, target)
    ratio("The same", hook, "the shell recipe", shell)
    if files == 10_000:
        idle = (ours.hook("Stop"), ours.before_command_hook(), peer.jj(None), ours.job(*BARE_PYTHON))
        hook, before_command, jj, python = medians(ROUNDS, *idle)
        ratio(f"Stop hook, nothing changed, {size}", hook, "jj plus a Python start", jj + python, 1.0)
        ratio(
            f"Before-command hook, nothing changed, {size}", before_command, "jj plus a Python start", jj + python, 1.0
        )
        iterations = itertools.count()
        jobs[0].before = lambda: (ours.edit(), add_ralph(ours.repo, iteration=next(iterations), max_iterations=0))
        hook, jj = medians(ROUNDS, *jobs[:2])
        ratio(f"Stop hook, 10 of {size} files changed, with a loop's state", hook, "jj", jj, 1.3)
    if files == 100_000:
        shutil.rmtree(ours.repo / ".git/loopctl/worktrees")
        memory(f"Stop hook's peak memory, first run at {size}", jobs[0].peak_megabytes())


def shims(make):
    box = make(1000)
    box.add_worktree()
    tool, head = box.hook("PostToolUse"), box.git("rev-parse", "HEAD")
    checkout = box.job(box.repo / ".git/hooks/post-checkout", head, head, "1")
    tool.run()
    *hooks, shell = medians(10 * ROUNDS, tool, checkout, box.job("sh", "-c", ":", stdin=tool.stdin))
    assert box.checkpoint_count() == 1
    for work, hook in zip(
        ("Tool-call hook inside its throttle", "post-checkout with nothing to do"), hooks, strict=True
    ):
        ratio(work, hook, "`sh -c :`", shell, 4)


def recover(make):
    box = make(10_000)
    lost, added = box.add_worktree(), box.root / "added"
    box.edit(lost)
    box.git("add", box.git("diff", "--name-only", cwd=lost).split()[0], cwd=lost)
    (lost / "new.txt").write_text("new")
    box.loopctl("checkpoint", cwd=lost)
    before = read_tree(lost)

    def delete(folder):
        shutil.rmtree(folder, ignore_errors=True)
        os.sync()

    ours = box.job(LOOPCTL, "recover", lost, before=lambda: delete(lost))
    git = box.job("git", "worktree", "add", "-q", "-f", "--detach", added, before=lambda: delete(added))
    recovery, addition = medians(11, ours, git)
    assert read_tree(lost) == before
    ratio("`recover` of a deleted 10k worktree", recovery, "`git worktree add`", addition, 2.2)
    ours.before = lambda: (box.git("worktree", "remove", "--force", lost), os.sync())
    recovery, addition = medians(11, ours, git)
    assert read_tree(lost) == before
    ratio("The same, with git's entry for it gone too", recovery, "`git worktree add`", addition, 2.2)


def status(make):
    box = make(100)
    for number in range(50):
        box.loopctl("start", *["--phases"] * (number % 2), "Work", "--name", f"n{number}", "--no-launch")
        box.add_checkpoints(39, box.repo / f".claude/worktrees/loop-n{number}")
    assert box.checkpoint_count() >= 2000
    table, version = medians(ROUNDS, box.job(LOOPCTL, "status"), box.job(LOOPCTL, "--version"))
    ratio("`status`, 50 loops and 2,000 checkpoints", table, "`loopctl --version`", version, 2)


def watch(make):
    """Five of the loops run. Each logs five lines a second, and completes a task every ten seconds."""
    box = make(100)
    (plan := box.root / "plan.md").write_text("".join(f"- [ ] Task number {n}\n" for n in range(30)))
    for number in range(30):
        box.loopctl("start", *["--phases"] * (number % 2), "Work", "--name", f"n{number}", "--no-launch")
    agent = ScriptedAgent(box, {"task": COMMIT})
    for number in range(15):
        box.loopctl("start", "Work", "--name", f"done{number}", agent.flag)
    try:
        for number in range(5):
            driver = box.spawn(LOOPCTL, "start", plan, "--name", f"busy{number}", "--agent-cmd", LOGGING_AGENT)
            wait_for(lambda driver=driver: "Line 10" in driver.log.read_text())
        with Terminal([LOOPCTL, "status", "--watch"], cwd=box.repo, env=box.env, columns=160, rows=60) as terminal:
            terminal.wait_for("5 running, 30 queued, 15 done")
            process = psutil.Process(terminal.process.pid)
            used_before, began = cpu_seconds(process), time.monotonic()
            terminal.follow(WATCH_SECONDS)
            percent = 100 * (cpu_seconds(process) - used_before) / (time.monotonic() - began)
            assert "5 running" in terminal.text
            assert re.search(r"busy4 .* Task ([5-9]|\d\d) of 30", terminal.text), terminal.text
    finally:
        box.close()
    row("`status --watch`, 50 loops of which 5 run", f"{percent:.2f}% of a core", "", "2%", percent < 2)


def cpu_seconds(process):
    times = process.cpu_times()
    return times.user + times.system + times.children_user + times.children_system


def history(make):
    new, old, chatty = make(1000), make(1000), make(1000)
    old.add_checkpoints(2000, old.repo)
    line = b'{"type":"assistant","message":{"id":"m","content":[{"type":"text","text":"%s"}]}}\n' % (b"x" * 920)
    (transcript := chatty.root / "transcript.jsonl").write_bytes(line * 200_000)
    os.sync()
    jobs = (new.hook("Stop", new.edit), old.hook("Stop", old.edit), chatty.hook("Stop", chatty.edit, transcript))
    first, later, long = medians(ROUNDS, *jobs)
    assert old.checkpoint_count() >= 2000 + ROUNDS
    ratio("Stop hook after 2,000 checkpoints, 1k", later, "a new repository's", first, 1.2)
    ratio("Stop hook with a 200 MB transcript, 1k", long, "an empty one's", first, 1.2)


def driver(make):
    box = make(100)
    peak = box.job(LOOPCTL, "start", "Talk", "--agent-cmd", CHATTY_AGENT).peak_megabytes()
    assert box.json("status")["loops"][0]["state"] == "done"
    memory("Driver's peak memory, 1 GB of agent output", peak)


def tasks(make):
    jobs = []
    for count in (10_000, 1000):
        box = make(100)
        (box.root / "plan.md").write_text("".join(f"- [ ] Task number {n}\n" for n in range(count)))
        box.loopctl("start", box.root / "plan.md", "--no-launch")
        jobs.append(box.job(LOOPCTL, "resume", "--no-launch"))
    large, small = medians(7, *jobs)
    ratio("`resume --no-launch` of 10,000 tasks", large, "1,000 tasks", small, 10)


def night(make):
    """Six hours pass for this process alone. The database is new random bytes each time, which nothing can compress."""
    box = make(1000)
    box.git("config", "gc.auto", "6700")  # git's default, which the sandbox turns off.
    box.git("config", "gc.autoDetach", "false")
    repo, before = find_repository(str(box.repo)), disk_mebibytes(box)
    with pytest.MonkeyPatch.context() as patch:
        for _ in range(720):
            shift_clock(patch, 30)
            box.edit()
            (box.repo / "app.db").write_bytes(os.urandom(8 * 2**20))
            save_worktree(repo, Config(), str(box.repo), reason="during turn")
    added = disk_mebibytes(box) - before
    warnings = box.run("git", "gc", "--auto").stderr
    for command in ("commit -qam Night", "gc -q", "gc --auto", "commit -qm Morning --allow-empty"):
        warnings += box.run("git", *command.split()).stderr
    work = "A night: 720 saves in six hours, ten source files and an 8 MiB database changing each time"
    measured = f"{added} MiB added, {'a' if warnings else 'no'} warning from git"
    row(work, measured, "", "200 MiB and none", added <= 200 and not warnings)


def disk_mebibytes(box):
    return int(box.run("du", "-sm", ".git").stdout.split()[0])


BENCHMARKS = {
    "1k": lambda make: stop_hook(make, 1000, None),
    "10k": lambda make: stop_hook(make, 10_000, 1.0),
    "100k": lambda make: stop_hook(make, 100_000, 0.45),
    **{benchmark.__name__: benchmark for benchmark in (shims, recover, status, watch, history, driver, tasks, night)},
    **{benchmark.__name__: benchmark for benchmark in (publish, take_up, hook_with_remote)},
}

print("| Work | Measured | Medians | Target |\n|---|---|---|---|")
for name in sys.argv[1:] or BENCHMARKS:
    with tempfile.TemporaryDirectory() as folder:
        programs = link_system_programs(Path(folder, "programs"))
        BENCHMARKS[name](
            lambda files, folder=folder, programs=programs: Workload(tempfile.mkdtemp(dir=folder), programs, files)
        )
