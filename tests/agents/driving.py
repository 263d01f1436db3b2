"""Put one real agent through a turn in a linked worktree, with the least driver that can."""

import contextlib
import json
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import pexpect
import psutil
import pytest

from loopctl.agents.base import Launch
from loopctl.agents.hook_protocol import HOOK_EVENTS
from loopctl.agents.registry import agent_named
from tests.support.sandbox import wait_for, write_files

COMMIT = "git add -A && git commit -m \"$(cat <<'EOF'\nAdd a file\n\nIt's needed.\nEOF\n)\""
EMPTY_COMMIT = "git commit --allow-empty -F - <<'EOF'\nFrom standard input\nEOF"
PROMPT = "--dash first, then 'quotes' and $(text)\nand a second line"

# Logs what loopctl reads of each payload, and answers with the next line of the file `<event>.replies`.
HOOK = """\
import json, pathlib, sys
from loopctl.agents.registry import hooks_of
name, event = sys.argv[1:3]
folder = pathlib.Path(__file__).parent
raw = json.load(sys.stdin)
with open(folder / "hooks.log", "a") as log:
    print(json.dumps({"event": event, "raw": raw, **vars(hooks_of(name).read_payload(event, raw))}), file=log)
replies = folder / f"{event}.replies"
if replies.exists() and (lines := replies.read_text().splitlines(True)):
    replies.write_text("".join(lines[1:]))
    sys.stdout.write(hooks_of(name).render_reply(event, **json.loads(lines[0])))
"""


class Bench:
    def __init__(self, box, real):
        self.box = box
        self.real = real
        self.agent = agent_named(real.name)
        self.worktree = box.add_worktree()
        self.outbox = Path(box.env["TMPDIR"], "loopctl-outbox")
        common = box.repo / ".git"
        scratch = common / "loopctl/scratch"
        for folder in (self.outbox, scratch):
            folder.mkdir(parents=True)
        git_dirs = (str(common), str(common / "worktrees/loop-work"))
        self.launch = Launch(str(self.worktree), str(self.outbox), str(scratch), git_dirs)
        (box.root / "hook.py").write_text(HOOK)
        hook = (sys.executable, str(box.root / "hook.py"), real.name)
        self.hook_commands = {event: shlex.join((*hook, event)) for event in HOOK_EVENTS}

    def launch_with(self, **changes):
        return replace(self.launch, **changes)

    def turn(self, *replies, prompt="Do the task.", env=None, **changes):
        """Run a headless turn, and leave its progress lines in `self.shown`."""
        if replies:
            self.real.script(replies)
        launch = self.launch_with(**changes)
        command = self.agent.headless(launch)
        env = {**command.env, **(env or {})}
        result = self.box.run(*command.argv, cwd=launch.start_folder, env=env, input=prompt, expect=None)
        reader = self.agent.reader()
        lines = result.stdout.encode(errors="surrogateescape").splitlines(True)
        self.shown = [shown for line in lines for shown in reader.feed(line)]
        return reader.finish(result.returncode, result.stderr[-8000:])

    @contextlib.contextmanager
    def terminal(self, prompt, **changes):
        """Give a function that waits for a condition while the agent's own interface runs in a pty."""
        launch = self.launch_with(**changes)
        command = self.agent.interactive(launch, prompt, self.hook_commands)
        env = {**self.box.env, "TERM": "xterm-256color", **command.env}
        child = pexpect.spawn(str(self.real.program), list(command.argv[1:]), cwd=launch.start_folder, env=env)
        self.screen = ""

        def read_screen():
            with contextlib.suppress(pexpect.TIMEOUT):
                while True:
                    self.screen += child.read_nonblocking(65536, 0).decode(errors="replace")

        try:
            yield lambda condition: wait_for(lambda: read_screen() or condition(), timeout=90)
        finally:
            print(self.screen[-3000:])
            launcher = psutil.Process(child.pid)
            for process in (*launcher.children(recursive=True), launcher):
                with contextlib.suppress(psutil.Error):
                    process.kill()
            child.close()

    def change_settings(self, path, **settings):
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        present = json.loads(path.read_text()) if path.exists() else {}
        path.write_text(json.dumps(present | settings))

    def install_hooks(self):
        path = Path(self.agent.hook_file(str(self.box.repo)))
        if plugin := self.agent.hook_plugin(self.hook_commands):
            write_files(path.parent, {path.name: plugin})
        else:
            self.change_settings(path, hooks=self.agent.hook_entries(self.hook_commands))

    def turn_hooks_off(self):
        if self.agent.name == "codex":
            self.box.run("codex", "features", "disable", "hooks")
        elif self.agent.name == "gemini":
            self.change_settings(self.box.home / ".gemini/settings.json", hooksConfig={"enabled": False})
        else:
            self.change_settings(self.agent.user_hook_file(), disableAllHooks=True)

    def answer_hooks(self, event, *replies):
        (self.box.root / f"{event}.replies").write_text("".join(f"{json.dumps(reply)}\n" for reply in replies))

    def hooks_seen(self, event):
        log = self.box.root / "hooks.log"
        lines = log.read_text().split("\n")[:-1] if log.exists() else ()
        return [entry for entry in map(json.loads, lines) if entry["event"] == event]

    def hook_findings(self):
        return [finding for finding, _ in self.agent.hook_problems(str(self.box.repo), self.hook_commands)]


def only(*names):
    """Run a test that takes `bench` with these agents alone."""
    return pytest.mark.parametrize("bench", names, indirect=True)


def stop_hook(command):
    return {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}
