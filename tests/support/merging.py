"""A finished loop that is ready to be merged, and a verify command that notes what it tested."""

from tests.support.loops import ScriptedAgent, worktree_of

ADD_FILE = 'echo "$LOOPCTL_LOOP" > "$LOOPCTL_LOOP.txt"; git add -A; git commit -qm "Add $LOOPCTL_LOOP"; promise'
EDIT_README = "echo loop > README.md; git commit -qam 'Edit the README'; promise"
RESOLVE = "echo both > README.md; promise"


class Merging:
    """`script` is the agent's. Its step for conflicts is `merge`."""

    def __init__(self, box, script=None):
        self.box = box
        self.agent = ScriptedAgent(box, {"*": ADD_FILE, **(script or {})})
        self.log = box.root / "tested"
        self.verify = f"git rev-parse HEAD 'HEAD^{{tree}}' >> {self.log}; ! test -e broken"

    def finish(self, name="auth", *arguments, what="Add a file", **options):
        """Run a loop to its end, and return its worktree."""
        flags = (f"--name={name}", self.agent.flag, f"--verify={self.verify}")
        self.box.loopctl("start", what, *flags, *arguments, **options)
        self.log.unlink(missing_ok=True)
        return worktree_of(self.box, name)

    def merge(self, *arguments, name="auth", **options):
        return self.box.loopctl("merge", name, "--yes", *arguments, **options)

    def refused(self, *arguments, name="auth"):
        """Merge in vain, check that the base is as it was, and return the error."""
        before = self.main, self.box.git("status", "--porcelain")
        error = self.box.json("merge", name, "--yes", *arguments, expect=1)["error"]
        assert (self.main, self.box.git("status", "--porcelain")) == before
        return error

    @property
    def main(self):
        return self.box.git("rev-parse", "main")

    @property
    def tested(self):
        """The commits that the verify command ran on since the last loop finished, and their trees."""
        return self.log.read_text().split() if self.log.exists() else []

    def on_main(self, path):
        return self.box.git("show", f"main:{path}")
