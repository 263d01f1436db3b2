"""A loop called `plan` with a script for each task, and ways to ask what it did."""

from tests.support.loops import ScriptedAgent, status_of, worktree_of
from tests.support.tools import LOOPCTL

TITLES = ("One", "Two", "Three")


def commit(name, text=None):
    return f"echo {text or name} > {name}; git add {name}; git commit -qm 'Add {name}'"


class Reviewed:
    """A task's script is a snippet that then promises, or a list with a whole snippet for each turn."""

    def __init__(self, box, *scripts):
        self.box, self.worktree = box, worktree_of(box, "plan")
        self.plan = box.root / "plan.md"
        self.plan.write_text("".join(f"- [ ] {title}\n" for title in TITLES[: len(scripts)]))
        turns = [script if isinstance(script, list) else f"{script}; promise" for script in scripts]
        self.agent = ScriptedAgent(box, {f"task:{number}": turn for number, turn in enumerate(turns, 1)})

    def start(self, *arguments, **options):
        self.output = self.box.loopctl("start", self.plan, self.agent.flag, *arguments, **options).stderr
        return self

    def start_and_kill_at(self, flag):
        self.start("--no-launch")
        driver = self.agent.resume_until(flag)
        driver.kill()
        driver.wait()
        return self

    def git(self, *arguments):
        return self.box.git(*arguments, cwd=self.worktree)

    @property
    def review(self):
        return status_of(self.box, "plan")

    @property
    def kinds(self):
        return [finding["kind"] for finding in self.review["findings"]]

    @property
    def table(self):
        return self.box.loopctl("status").stdout

    @property
    def files_on_branch(self):
        return set(self.box.git("ls-tree", "--name-only", "loop/plan").split()) - {".gitignore", "README.md", "src"}

    def details(self, columns=None):
        return self.box.run(LOOPCTL, "status", "plan", env={"COLUMNS": str(columns)} if columns else None).stdout
