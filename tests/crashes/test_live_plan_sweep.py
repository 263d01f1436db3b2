"""Kill a resume that follows an edited plan and ticks it, at each of its writes and program starts."""

import itertools
import json
import subprocess

from tests.crashes.faults import kill, run_with_fault
from tests.support.live_plans import DOCS, DRAW, MAIL, PARSE, checklist
from tests.support.sandbox import wait_for, write_files
from tests.support.uncommitted_work import cli

AGENT = """sh -c 'head -1 >> "$0"; printf "<promise>%s</promise>" "$LOOPCTL_PROMISE"' """


def test_the_loop_does_what_the_plan_says_and_ends_with_it_ticked(box, tmp_path_factory):
    outside = tmp_path_factory.mktemp("sweep")
    turns = outside / "turns"
    box.commit({"plan.md": checklist(PARSE, MAIL, DRAW)})
    cli(box, "start", "plan.md", "--name=ferries", "--no-launch")
    edited = checklist(PARSE, DOCS, DRAW, ticked=[DRAW])
    write_files(box.repo, {"plan.md": edited})
    subprocess.run(["cp", "-a", f"{box.root}/.", outside / "start"], check=True)
    arguments = ("resume", "ferries", f"--agent-cmd={AGENT}{turns}")
    # The agent outlives a killed driver for a moment, and must not write into the second run's list.
    unlisted = ("resume", "ferries", f"--agent-cmd={AGENT}/dev/null")

    for point in itertools.count(1):
        subprocess.run(["sh", "-c", 'rm -rf "$0"/* && cp -a "$1"/. "$0"', box.root, outside / "start"], check=True)
        first = run_with_fault(box, unlisted, kill, point)
        if not first.struck:
            break
        where = f"At point {point}, {first.struck}:\n{first.output}"
        wait_for(lambda: not list(box.repo.glob(".git/worktrees/*/index.lock")))
        session = json.loads((box.repo / ".claude/task-harness/sessions/ferries.json").read_text())
        finished = [task["name"] for task in session["tasks"] if task["status"] == "complete"]
        turns.write_text("")

        second = run_with_fault(box, arguments)
        assert second.code in (0, 3), where + second.output
        run_now = [line.partition(": ")[2] for line in turns.read_text().splitlines()]
        assert run_now == [name for name in (PARSE, DOCS) if name not in finished], where
        assert box.git("show", "loop/ferries:plan.md") + "\n" == edited.replace("[ ]", "[x]"), where
        assert (box.repo / "plan.md").read_text() == edited, where
    print(f"{point - 1} points")
    assert point > 50
