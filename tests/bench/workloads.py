"""Generated repositories, and the jobs that are timed in them."""

import itertools
import json
import os
import random
import time

from loopctl.config import Config
from loopctl.loops.save_state import save_worktree
from loopctl.repository import find_repository
from tests.bench.timing import Job
from tests.support.loops import configure
from tests.support.sandbox import Sandbox, write_files
from tests.support.tools import conda_tool

CHANGED_FILES = 10
RECIPE = """
export GIT_INDEX_FILE=.git/recipe-index; cp -p .git/index $GIT_INDEX_FILE && git add -A &&
git update-ref refs/recipe $(git commit-tree -p HEAD -m snapshot $(git write-tree))
"""
_versions = itertools.count()


class Workload(Sandbox):
    """One commit of `files` files of about 1 kB, 50 in a folder, three folders deep."""

    def __init__(self, root, programs, files):
        super().__init__(root, programs)
        self.init()
        self.names = [f"p{n // 5000}/m{n // 500 % 10}/d{n // 50 % 10}/file{n}.py" for n in range(files)]
        write_files(self.repo, {name: f"# {name}\n" + "value = compute(value)\n" * 45 for name in self.names})
        for command in ("add -A", "commit -qm Files", "gc -q"):
            self.git(*command.split(), timeout=900)
        self.settle()

    def settle(self, cwd=None):
        """git reads every file whose time is as new as the index's, until the index is written again."""
        os.sync()
        time.sleep(1.1)
        self.git("status", cwd=cwd)

    def edit(self, folder=None):
        edited = random.Random(1).sample(self.names, CHANGED_FILES)
        write_files(folder or self.repo, {name: f"edit {next(_versions)}\n" * 80 for name in edited})

    def job(self, *argv, before=None, stdin=b""):
        return Job(argv, self.repo, self.env, stdin, before)

    def jj(self, before):
        jj = conda_tool("jj")
        if not (self.repo / ".jj").exists():
            self.run(jj, "git", "init", timeout=900)
            self.settle()
        return self.job(jj, "util", "snapshot", before=before)

    def hook(self, event, before=None, transcript=os.devnull, **fields):
        """The command that install-hooks wrote, run as Claude Code runs it."""
        if not (settings := self.repo / ".claude/settings.local.json").exists():
            self.loopctl("install-hooks")
        command = json.loads(settings.read_text())["hooks"][event][0]["hooks"][0]["command"]
        payload = {"session_id": "bench", "cwd": str(self.repo), "transcript_path": str(transcript)}
        stdin = json.dumps(payload | {"hook_event_name": event, "last_assistant_message": "Done."} | fields).encode()
        env = {"CLAUDE_PROJECT_DIR": str(self.repo), "CLAUDE_CODE_SESSION_ID": "bench", "CLAUDE_PID": str(os.getpid())}
        return Job(("sh", "-c", command), self.repo, self.env | env, stdin, before)

    def before_command_hook(self):
        return self.hook("PreToolUse", tool_name="Bash", tool_input={"command": "make test"})

    def add_checkpoints(self, count, worktree):
        configure(self, keep_recent=10**6)
        repo, config = find_repository(str(self.repo)), Config()
        config.keep_recent = 10**6
        for _ in range(count):
            write_files(worktree, {"notes.txt": f"{next(_versions)}\n"})
            save_worktree(repo, config, str(worktree), reason="bench")

    def checkpoint_count(self):
        """Hooks hide their failures, so a benchmark must see that they did their work."""
        assert not self.json("status")["hook_failures"]
        return len(self.git("for-each-ref", "refs/loopctl/checkpoints").splitlines())
