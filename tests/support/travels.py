"""Ways to send a loop or a worktree to another machine, and to write over a remote's copy of one."""

import json

from tests.support.clones import card_of, clone, remote_git, start, with_remote
from tests.support.loops import ScriptedAgent, worktree_of

BLOCK = "echo '<blocked>wait</blocked>'"
EXIT_NEEDS_YOU = 5


def blocked_loop(box, work="true", *arguments, **options):
    """Run the loop `auth` until its agent has done `work` and is blocked. Return the agent."""
    agent = ScriptedAgent(box, {"*": f"{work}\n{BLOCK}"})
    start(box, agent, "auth", *arguments, expect=EXIT_NEEDS_YOU, **options)
    return agent


def go_on(box, agent, work="true", *arguments, name="auth", **options):
    """Resume the loop on this machine for one more blocked turn."""
    agent.script({"*": f"{work}\n{BLOCK}"})
    return box.loopctl("resume", name, "--accept-commands", *arguments, expect=EXIT_NEEDS_YOU, **options)


def carry_worktree(box, here, remote=None, **settings):
    """Hand the worktree of loop/work off, and return the machine that has recovered it, with its path there."""
    remote = remote or with_remote(box, **settings)
    box.loopctl("handoff", cwd=here)
    other = clone(box, "other", remote, **settings)
    other.loopctl("recover", "loop/work")
    return other, worktree_of(other, "work")


def carry_back(other, box):
    other.loopctl("handoff", "loop/work")
    return box.loopctl("recover", "loop/work")


def make_library(box, name="library"):
    box.git("init", "-q", box.root / name)
    box.commit({"l.py": "library\n"}, cwd=box.root / name)
    return box.root / name


def worktree_with_submodule(box):
    box.git("submodule", "-q", "add", make_library(box), "lib")
    box.git("commit", "-qm", "library")
    here = box.add_worktree()
    box.git("submodule", "-q", "update", "--init", cwd=here)
    return here


class RemoteCopy:
    """Each method makes the loop's ref hold the copy that was first there, with one change.

    Files are given by path, each as its text, as a mode and its text, or as None to delete it.
    """

    def __init__(self, box, remote, name="auth"):
        self.box, self.remote = box, remote
        self.ref = card_of(box, remote, name)["ref"]
        self.card = self.git("rev-parse", self.ref)
        self.parcel, self.checkpoint, self.extras = (self.card + path for path in ("^1", "^1^1", "^1^1^5"))

    def git(self, *arguments, **options):
        return remote_git(self.box, self.remote, *arguments, **options)

    def read(self, commit, path):
        return json.loads(self.git("show", f"{commit}:{path}"))

    def put_back(self):
        self.git("update-ref", self.ref, self.card)

    def with_card(self, **keys):
        self.git("update-ref", self.ref, self._rewrite(self.card, keys=keys))

    def with_files(self, files):
        self._set_parcel(self._rewrite(self.parcel, files=files))

    def with_record(self, files=None, **keys):
        self.with_files({"record.json": json.dumps(self.read(self.parcel, "record.json") | keys), **(files or {})})

    def with_summary(self, **keys):
        self._set_checkpoint(self._rewrite(self.checkpoint, keys=keys))

    def with_work(self, files, **record):
        work = self._rewrite(f"{self.checkpoint}^4", files=files)
        record_file = {"record.json": json.dumps(self.read(self.parcel, "record.json") | record)}
        self._set_checkpoint(self._rewrite(self.checkpoint, parents={3: work}), record_file)

    def with_extras(self, files):
        self._set_checkpoint(self._rewrite(self.checkpoint, parents={4: self._rewrite(self.extras, files=files)}))

    def with_manifest(self, files=None, **keys):
        manifest = json.dumps(self.read(self.extras, "manifest.json") | keys)
        self.with_extras({"manifest.json": manifest, **(files or {})})

    def with_nested(self, path, **keys):
        description = self.read(self.extras, "nested/" + self.read(self.extras, "manifest.json")["nested"][path])
        text = json.dumps(description | keys)
        self.with_manifest({"nested/changed": text}, nested={path: self._blob(text)})

    def _set_checkpoint(self, checkpoint, files=None):
        self._set_parcel(self._rewrite(self.parcel, files=files, parents={0: checkpoint}))

    def _set_parcel(self, parcel):
        self.git("update-ref", self.ref, self._rewrite(self.card, parents={0: parcel}))

    def _rewrite(self, commit, files=None, parents=None, keys=None):
        described = self.git("log", "-1", "--format=%T%x00%P%x00%s%x00%b", commit)
        tree, old_parents, subject, body = described.split("\0")
        for path, content in (files or {}).items():
            tree = self._tree_with(tree, path, content)
        if keys:
            body = json.dumps(json.loads(body) | keys)
        new_parents = dict(enumerate(old_parents.split())) | (parents or {})
        options = [word for parent in new_parents.values() for word in ("-p", parent)]
        return self.git("commit-tree", *options, tree, input=f"{subject}\n\n{body}\n")

    def _tree_with(self, tree, path, content):
        """`git mktree` takes the names that git's other commands refuse."""
        lines = self.git("ls-tree", "-z", tree).split("\0")[:-1] if tree else []
        entries = {line.partition("\t")[2]: line.partition("\t")[0] for line in lines}
        name, _, rest = path.partition("/")
        if rest:
            inner = entries.get(name, "").rpartition(" ")[2]
            entries[name] = f"040000 tree {self._tree_with(inner, rest, content)}"
        elif content is None:
            del entries[name]
        else:
            mode, text = content if isinstance(content, tuple) else ("100644", content)
            entries[name] = f"{mode} blob {self._blob(text)}"
        return self.git("mktree", "-z", input="".join(f"{entry}\t{name}\0" for name, entry in entries.items()))

    def _blob(self, text):
        return self.git("hash-object", "-w", "--stdin", input=text)
