"""The demo: the real commands, run as processes in a throwaway repository and HOME."""

import os
import shlex
import shutil
import site
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable

from loopctl.demo.scripted_agent import STAGED, STALL, UNTRACKED
from loopctl.driver.release import end_started_processes
from loopctl.errors import LoopctlError
from loopctl.loops.discovery import find_loops
from loopctl.repository import find_repository
from loopctl.system.atomic_files import write_atomic

_PLAN = b"- [ ] Add the user model\n- [ ] Add the login routes\n- [ ] Test the routes\n"
_GIT_CONFIG = b"[user]\nname = Demo\nemail = demo@example.invalid\n[init]\ndefaultBranch = main\n"
_WORKTREE, _BRANCH = ".claude/worktrees/loop-login", "loop/login"
_PATIENCE_SECONDS = 90


def run_demo(heading: Callable[[str], None], line: Callable[[str], None]) -> None:
    """Raises LoopctlError unless the work really came back."""
    with tempfile.TemporaryDirectory(prefix="loopctl-demo-") as folder:
        story = _Story(os.path.realpath(folder), heading, line)
        story.set_up()
        try:
            draft = story.start_and_kill()
            story.destroy()
            story.resume(draft)
        finally:
            for entry in find_loops(find_repository(story.repo)):
                end_started_processes(entry.record)


class _Story:
    def __init__(self, home: str, heading: Callable[[str], None], line: Callable[[str], None]) -> None:
        self.repo = os.path.join(home, "shop")
        self._heading = heading
        self._line = line
        kept = {name: os.environ[name] for name in ("PATH", "LANG", "LC_ALL", "PYTHONPATH") if name in os.environ}
        self._env = {**kept, "HOME": home, "TMPDIR": home, "GIT_CONFIG_NOSYSTEM": "1", "COLUMNS": "100"}
        self._python = (sys.executable, "-P", "-m")
        # HOME moves, so a `pip install --user` must be pointed at.
        self._env["PYTHONUSERBASE"] = site.getuserbase()

    def set_up(self) -> None:
        write_atomic(os.path.join(self._env["HOME"], ".gitconfig"), _GIT_CONFIG)
        write_atomic(os.path.join(self.repo, "plan.md"), _PLAN)
        for arguments in (("init",), ("add", "plan.md"), ("commit", "--message", "Plan the login")):
            self._run("git", *arguments, quiet=True)
        self._run("loopctl", "config", "checkpoint_seconds", "0.5", quiet=True)

    def start_and_kill(self) -> str:
        """Kill a loop in the middle of its second task, and return the text of the file that it was writing."""
        self._heading("1. An agent works through three tasks in its own worktree.")
        self._line("$ loopctl start plan.md --name login --agent-cmd scripted-agent")
        agent = shlex.join((*self._python, "loopctl.demo.scripted_agent"))
        start = ("loopctl", "start", "plan.md", "--name", "login", "--agent-cmd", agent)
        with self._start(start, {STALL: "1"}) as driver:
            relay = threading.Thread(target=self._relay, args=(driver,))
            relay.start()
            try:
                self._await_checkpoint(driver)
            finally:
                driver.kill()
                relay.join()
        self._heading("2. Halfway through task 2, with work uncommitted, the loop is killed.")
        self._line(f"$ kill -9 {driver.pid}")
        self._run("git", "-C", _WORKTREE, "status", "--short")
        with open(os.path.join(self.repo, _WORKTREE, STAGED)) as file:
            return file.read()

    def destroy(self) -> None:
        self._heading("3. Then its worktree and its branch are deleted.")
        self._line(f"$ rm -rf {_WORKTREE}")
        shutil.rmtree(os.path.join(self.repo, _WORKTREE))
        self._run("git", "worktree", "prune")
        self._run("git", "branch", "-D", _BRANCH)
        self._run("loopctl", "status")

    def resume(self, draft: str) -> None:
        self._heading("4. One command gets the work back and carries on.")
        self._run("loopctl", "resume")
        commits = self._run("git", "log", "--format=%s", f"main..{_BRANCH}")
        finished_file = "\n".join(self._run("git", "show", f"{_BRANCH}:{STAGED}", quiet=True))
        has_work_and_tick_of_each_task = len(commits) == 6
        if not has_work_and_tick_of_each_task or not finished_file.startswith(draft):
            raise LoopctlError("The demo failed: the finished branch lacks the work that was interrupted")

    def _await_checkpoint(self, driver: subprocess.Popen[str]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        saved = ("git", "rev-list", "--objects", "--glob=refs/loopctl/*")
        while not any(line.endswith(f" {UNTRACKED}") for line in self._run(*saved, quiet=True)):
            if driver.poll() is not None or time.monotonic() > deadline:
                raise LoopctlError("The demo failed: the loop saved no checkpoint of task 2")
            time.sleep(0.1)

    def _run(self, *argv: str, quiet: bool = False) -> list[str]:
        if not quiet:
            self._line(f"$ {shlex.join(argv)}")
        with self._start(argv, {}) as process:
            lines = self._relay(process, quiet)
        if process.returncode:
            failure = f"The demo failed: `{shlex.join(argv)}` exited {process.returncode}"
            raise LoopctlError("\n".join([failure, *lines[-5:]]))
        return lines

    def _start(self, argv: tuple[str, ...], env: dict[str, str]) -> subprocess.Popen[str]:
        if argv[0] == "loopctl":
            argv = (*self._python, *argv)
        return subprocess.Popen(
            argv,
            cwd=self.repo,
            env=self._env | env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )

    def _relay(self, process: subprocess.Popen[str], quiet: bool = False) -> list[str]:
        lines = []
        for text in process.stdout or ():
            lines.append(text.rstrip("\n"))
            if not quiet:
                self._line(f"  {lines[-1]}".rstrip())
        return lines
