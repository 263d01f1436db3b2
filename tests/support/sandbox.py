"""A throwaway HOME, PATH and repository, and ways to run things in them."""

import json
import os
import subprocess
import time
from pathlib import Path

from tests.support.tools import LOOPCTL, conda_tool

GIT_CONFIG = """\
[user]
    name = Test
    email = test@example.invalid
[init]
    defaultBranch = main
[protocol "file"]
    allow = always
[gc]
    auto = 0
[maintenance]
    auto = false
"""


class Sandbox:
    def __init__(self, root, system_programs):
        self.root = Path(root).resolve()
        self.home, self.bin, self.repo = self.root / "home", self.root / "bin", self.root / "repo"
        for folder in (self.home, self.bin, self.root / "tmp"):
            folder.mkdir(parents=True)
        (self.home / ".gitconfig").write_text(GIT_CONFIG)
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:{system_programs}",
            "TMPDIR": str(self.root / "tmp"),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.started = []

    def install(self, program):
        """Put a program on this sandbox's PATH."""
        (self.bin / program.name).symlink_to(program)

    def use_current_git(self):
        self.install(conda_tool("git"))

    def init(self, *init_arguments):
        self.git("init", "-q", *init_arguments, self.repo, cwd=self.root)
        self.commit({"README.md": "hello\n", "src/app.py": "print('app')\n", ".gitignore": ".claude/\n"})
        return self

    def commit(self, files, message="change", cwd=None):
        write_files(cwd or self.repo, files)
        self.git("add", "--", *files, cwd=cwd)
        self.git("commit", "-qm", message, cwd=cwd)

    def add_worktree(self, name="work"):
        path = self.repo / ".claude/worktrees" / f"loop-{name}"
        self.git("worktree", "add", "-q", "-b", f"loop/{name}", path)
        return path

    def run(self, *argv, cwd=None, expect=0, input="", env=None, timeout=180):
        """`expect=None` accepts any exit code."""
        result = subprocess.run(
            argv,
            cwd=cwd or self.repo,
            env={**self.env, **(env or {})},
            input=input,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=timeout,
        )
        assert "Traceback (most recent" not in result.stderr, result.stderr
        assert expect in (None, result.returncode), f"{argv}: exit {result.returncode}\n{result.stdout}{result.stderr}"
        return result

    def git(self, *arguments, **options):
        return self.run("git", *arguments, **options).stdout.rstrip("\n")

    def loopctl(self, *arguments, **options):
        return self.run(LOOPCTL, *arguments, **options)

    def json(self, command, *arguments, **options):
        return json.loads(self.loopctl(command, "--json", *arguments, **options).stdout)

    def spawn(self, *argv, cwd=None, env=None):
        """Start a process that the sandbox ends at teardown. Its output collects in the file `process.log`."""
        log = self.root / f"process-{len(self.started)}.log"
        with log.open("wb") as stream:
            process = subprocess.Popen(
                argv,
                cwd=cwd or self.repo,
                env={**self.env, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
                start_new_session=True,
            )
        process.log = log
        self.started.append(process)
        return process

    def close(self):
        for process in self.started:
            process.terminate()
            try:
                process.wait(15)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def write_files(folder, files):
    for name, content in files.items():
        path = Path(folder) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def read_tree(folder, skip=(".git",)):
    """Every file below `folder`: a link's target, or the bytes and the exec bit."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in skip]
        for path in (Path(parent, name) for name in folders + files if name not in skip):
            if path.is_symlink():
                found[str(path.relative_to(folder))] = os.readlink(path)
            elif path.is_file():
                found[str(path.relative_to(folder))] = (path.read_bytes(), bool(path.stat().st_mode & 0o100))
    return found


def wait_for(condition, timeout=90):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.03)
    return result
