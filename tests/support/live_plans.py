"""A loop on a plan file that the user goes on editing."""

from tests.support.loops import ScriptedAgent, worktree_of
from tests.support.sandbox import wait_for, write_files
from tests.support.tools import LOOPCTL

WORK = 'echo "$LOOPCTL_STEP" >> work.txt; git add -A; git commit -qm work; promise'
PAUSE = f'touch "$FLAGS/reached"; await go; {WORK}'
BLOCK = "echo '<blocked>wait</blocked>'"

PARSE = "Parse the timetable"
DRAW = "Draw the departure board"
MAIL = "Mail a weekly digest"
DOCS = "Write the manual"


def checklist(*titles, ticked=()):
    boxes = "".join(f"- [{'x' if title in ticked else ' '}] {title}\n" for title in titles)
    return f"# Ferries\n\n{boxes}"


class PlannedLoop:
    """The loop `ferries`, whose agent commits in each task unless its script says otherwise."""

    def __init__(self, box, text, script=None, *, name="plan.md", tracked=True):
        self.box, self.name = box, name
        self.agent = ScriptedAgent(box, {"*": WORK, **(script or {})})
        self.worktree = worktree_of(box, "ferries")
        self.edit(text)
        if tracked:
            box.commit({name: text})

    def edit(self, text):
        write_files(self.box.repo, {self.name: text})

    def start(self, *arguments, **options):
        return self.box.loopctl("start", self.name, "--name=ferries", self.agent.flag, *arguments, **options)

    def run_with_edit(self, change):
        """Run the loop, call `change` while the agent is in a PAUSE, and return the loop's output."""
        driver = self.box.spawn(LOOPCTL, "start", self.name, "--name=ferries", self.agent.flag)
        wait_for(lambda: (self.agent.folder / "reached").exists() or driver.poll() is not None)
        change()
        self.agent.signal("go")
        assert driver.wait(120) == 0, driver.log.read_text()
        return driver.log.read_text()

    def resume(self, *arguments, **options):
        """Resume with an agent that does every task."""
        self.agent.script({"*": WORK})
        return self.agent.resume("ferries", *arguments, **options)

    @property
    def tasks_run(self):
        return [turn["prompt"].split("\n")[0].partition(": ")[2] for turn in self.agent.turns]

    def on_branch(self):
        return self.box.git("show", f"loop/ferries:{self.name}") + "\n"
