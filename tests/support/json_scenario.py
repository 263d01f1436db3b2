"""Run every command with --json, in states that fill every list, and note the keys and exit codes.

Released lists in fixtures/released/ are matched by each step's name. So add steps, but never rename or change one.
"""

import json
import shutil
from pathlib import Path

from tests.support.loops import SESSION_ID, ScriptedAgent, add_phases, add_ralph, add_session, phases_worktree
from tests.support.sandbox import wait_for, write_files

PLAN = """\
goal = "Let users log in."
verify = "true"
setup = "true"

[[tasks]]
name = "Model"
objective = "Add the user model."
constraints = ["Use no new dependency"]
success_criteria = ["It has a name"]
verify = "true"

[[tasks]]
name = "Routes"
"""

# These are the sentences of a diagnosis and of a receipt, which the steps of `recover` show.
_FILLED_BY_RECOVER = {"restore repair.notes[]", "resume repairs[].notes[]"}


def key_paths(value, path=""):
    """Return the path of everything in a JSON value, as in `loops[].id`. A list that has items adds `loops[]`."""
    paths = {path} if path else set()
    if isinstance(value, dict):
        for key, inner in value.items():
            paths |= key_paths(inner, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for item in value:
            paths |= key_paths(item, f"{path}[]")
    return paths


def empty_lists(value, path=""):
    if value == []:
        yield path
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from empty_lists(inner, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for item in value:
            yield from empty_lists(item, f"{path}[]")


class JsonScenario:
    """Runs the `loopctl` that is on the sandbox's PATH."""

    def __init__(self, box):
        self.box = box
        self.agent = ScriptedAgent(box, {"task:2": ["hang second-task", "promise"]})
        self.worktree = box.repo / ".claude/worktrees/loop-auth"
        self.outputs = {}
        self.exit_codes = {}
        self.record_keys = []

    @property
    def json_keys(self):
        return {name: sorted(key_paths(output)) for name, output in self.outputs.items()}

    def lists_never_filled(self):
        """Return the lists whose items no step of their command shows, and whose keys would go unchecked."""
        empty, filled = set(), set()
        for name, output in self.outputs.items():
            command = name.split()[0].removesuffix(":")
            if command == "start":
                command = "resume"  # Once it runs, it prints through `resume`, with nothing yet to repair or warn of.
            empty |= {f"{command} {path}[]" for path in empty_lists(output)}
            filled |= {f"{command} {path}" for path in key_paths(output)}
        return sorted(empty - filled - _FILLED_BY_RECOVER)

    def play(self):
        demo = self.box.spawn("loopctl", "demo", "--json")  # It has a repository of its own, so it can run meanwhile.
        self._errors_and_settings()
        self._a_loop_is_interrupted_and_finished()
        self._checkpoints()
        self._recovery()
        self._other_formats()
        self._hooks()
        self._cleaning()
        self._collect("demo", demo)
        return self

    def _step(self, name, command, *arguments, cwd=None):
        result = self.box.run("loopctl", command, "--json", *arguments, cwd=cwd, expect=None)
        return self._note(name, result.returncode, result.stdout)

    def _collect(self, name, process):
        process.wait(120)
        [printed] = [line for line in process.log.read_text().splitlines() if line.startswith("{")]
        self._note(name, process.returncode, printed)

    def _note(self, name, exit_code, printed):
        output = json.loads(printed)
        self.outputs[name] = output
        self.exit_codes[name] = f"{exit_code} {output['error']['kind']}" if "error" in output else str(exit_code)
        return output

    def _errors_and_settings(self):
        write_files(self.box.root, {"bad.yaml": "tasks: [\n"})
        self._step("status: unknown flag", "status", "--no-such-flag")
        self._step("resume: no loop", "resume")
        self._step("start: bad plan", "start", self.box.root / "bad.yaml")
        self._step("start: no agent", "start", "Do it")
        self._step("config: set", "config", "claude_args", "--model opus")
        self._step("config: unset, dry run", "config", "--unset", "--dry-run", "claude_args")
        self._step("config: show", "config", "claude_args")

    def _a_loop_is_interrupted_and_finished(self):
        write_files(self.box.root, {"auth.toml": PLAN})
        start = ("start", self.box.root / "auth.toml", self.agent.flag)
        self._step("start: dry run", *start, "--dry-run")

        driver = self.box.spawn("loopctl", *start, "--json", "--max-turns=9")
        wait_for(lambda: (self.agent.folder / "second-task").exists() or driver.poll() is not None)
        self._step("resume: busy", "resume", "auth")
        driver.terminate()
        self._collect("start: SIGTERM", driver)
        [record] = self.box.repo.glob(".git/loopctl/loops/*/record.json")
        self.record_keys = sorted(key_paths(json.loads(record.read_text())))

        self._step("resume --all: dry run", "resume", "--all", "--dry-run")
        self._step("resume --all", "resume", "--all")
        self._step("resume: finished", "resume", "auth")
        self._step("logs", "logs", "auth")

    def _checkpoints(self):
        write_files(self.worktree, {"draft.txt": "draft\n", "big.txt": "small\n", ".env": "secret\n"})
        self._step("checkpoint: dry run", "checkpoint", "--dry-run", cwd=self.worktree)
        saved = self._step("checkpoint", "checkpoint", "-m", "A note", cwd=self.worktree)
        # A file that is too large to save is one that `restore` must skip.
        write_files(self.worktree, {"draft.txt": "changed\n", "later.txt": "later\n", "big.txt": bytes(11 * 2**20)})
        self._step("diff", "diff", cwd=self.worktree)
        self._step("restore: dry run", "restore", "--dry-run", saved["id"])
        self._step("restore", "restore", saved["id"])
        self._step("checkpoints", "checkpoints", "--all")
        self._step("checkpoints: unpin", "checkpoints", "--unpin", saved["id"])

    def _recovery(self):
        lock = Path(self.box.git("rev-parse", "--absolute-git-dir", cwd=self.worktree), "index.lock")
        lock.touch()
        self._step("recover: healthy, dry run", "recover", "--dry-run", "auth")
        self._step("recover: healthy", "recover", "auth")
        lock.unlink()

        newest = self.outputs["checkpoints"]["checkpoints"][0]["id"]
        shutil.rmtree(self.worktree)
        self._step("recover: dry run", "recover", "--dry-run", "auth")
        self._step("restore: damaged, dry run", "restore", "--dry-run", newest)

        taken = self.box.add_worktree("taken")
        shutil.rmtree(taken)
        self.box.git("init", "-q", taken)
        self._step("recover --all: one fails", "recover", "--all")
        shutil.rmtree(taken)

    def _other_formats(self):
        add_session(self.box, task_fields={3: {"status": "odd"}})
        self._step("resume: tasks, dry run", "resume", SESSION_ID, "--dry-run", "--from-task=1", self.agent.flag)
        ralph = add_ralph(self.box.repo)
        self._step("resume: ralph, unfinished", "resume", "ralph", "--max-turns=1", "--agent-cmd=true")
        ralph.unlink()
        self._step("set: lost state", "set", "--loop=ralph", "iteration=1")

        add_phases(self.box, documents={})
        write_files(phases_worktree(self.box), {"dark.css": "half\n", ".env": "secret\n"})
        self._step("set", "set", "--loop=dark-mode", "max_cycles=5")
        shutil.rmtree(phases_worktree(self.box))
        self._step("resume: phases, repaired", "resume", "dark-mode", "--no-launch", self.agent.flag)
        self._step("cancel", "cancel", "dark-mode")

    def _hooks(self):
        write_files(self.box.repo, {".claude/commands/loopctl-resume.md": "My own\n"})
        self._step("install-hooks: dry run", "install-hooks", "--dry-run")
        self._step("install-hooks", "install-hooks", "--agent=claude")
        write_files(self.box.repo, {".git/loopctl/hook-failure": "Python ended with status 1\n"})
        add_phases(self.box, "flow-over-map.yaml")
        self._step("status", "status")
        self._step("doctor", "doctor")
        hooks = {"hooks/post-checkout": "#!/bin/sh\n", "hooks.before-loopctl/post-checkout": "#!/bin/sh\ntrue\n"}
        write_files(self.box.repo / ".git", hooks)
        self._step("uninstall-hooks", "uninstall-hooks")

    def _cleaning(self):
        write_files(self.worktree, {".env": "secret\n"})
        removed = self.box.add_worktree("removed")
        write_files(removed, {"draft.txt": "draft\n"})
        self.box.run("loopctl", "checkpoint", cwd=removed)
        self.box.git("worktree", "remove", "--force", removed)
        self.box.git("worktree", "lock", self.box.add_worktree("locked"))
        write_files(self.box.repo, {".git/refs/heads/loop/auth.lock": ""})
        self._step("clean: dry run", "clean", "--dry-run")
        self._step("clean: a branch is left", "clean", "--yes")
