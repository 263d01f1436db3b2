"""Sample loops in a sandbox, and a scripted agent to drive them."""

import json
import shlex
import sys
from pathlib import Path

import pexpect

from loopctl.loops.discovery import find_loops
from loopctl.repository import find_repository
from tests.support.sandbox import wait_for, write_files
from tests.support.tools import FIXTURES, LOOPCTL

SESSION_ID = "1234567890-12345"
SPEC = {f"spec/{name}.md": f"The {name} of dark mode\n" for name in ("requirements", "design", "tasks")}
PHASE_REPLIES = {
    "challenge": "echo 'Q: for whom? A: everyone'; promise",
    "specify": "hand requirements.md R; hand design.md D; hand tasks.md T; promise",
    "explore": "echo 'The code is small'; promise",
    "review": "echo 'VERDICT: PASS'; promise",
}


class ScriptedAgent:
    """`script` maps a step, its kind, or `loop/step` to a shell snippet, or to one for each turn."""

    def __init__(self, box, script=None):
        self.box, self.folder = box, box.root / "agent"
        self.folder.mkdir(exist_ok=True)
        program = (sys.executable, "-I", "-S", str(Path(__file__).with_name("scripted_agent.py")), str(self.folder))
        self.flag = f"--agent-cmd={shlex.join(program)}"
        self.script(script or {})

    def script(self, script):
        script = {"*": "promise", **PHASE_REPLIES, **script}
        lists = {step: [turns] if isinstance(turns, str) else turns for step, turns in script.items()}
        (self.folder / "script.json").write_text(json.dumps(lists))

    @property
    def turns(self):
        log = self.folder / "turns.jsonl"
        return [json.loads(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []

    @property
    def steps(self):
        return [turn["step"] for turn in self.turns]

    def resume(self, *arguments, **options):
        return self.box.loopctl("resume", self.flag, *arguments, **options)

    def resume_until(self, flag, *arguments):
        """Start a driver, and return it once the agent has reached `hang FLAG`."""
        driver = self.box.spawn(LOOPCTL, "resume", self.flag, *arguments)
        wait_for(lambda: (self.folder / flag).exists() or driver.poll() is not None)
        assert driver.poll() is None, driver.log.read_text()
        return driver

    def signal(self, flag):
        (self.folder / flag).touch()


def add_session(box, session_id=SESSION_ID, task_fields=None, **fields):
    """Five tasks, two complete, cancelled."""
    session = json.loads((FIXTURES / "loops/tasks/cancelled.json").read_text()) | fields
    for index, changes in (task_fields or {}).items():
        session["tasks"][index] |= changes
    path = box.repo / f".claude/task-harness/sessions/{session_id}.json"
    write_files(path.parent, {path.name: json.dumps(session, indent=2) + "\n"})
    return path


def add_phases(box, sample="building.yaml", documents=SPEC, worktree=True, **values):
    """The loop `dark-mode`. `values` replace or add top-level lines."""
    lines = (FIXTURES / "loops/phases" / sample).read_text().splitlines(keepends=True)
    for key, value in values.items():
        index = next((i for i, line in enumerate(lines) if line.startswith(f"{key}:")), len(lines))
        lines[index : index + 1] = [f"{key}: {value}\n"]
    path = box.repo / ".claude/loop" / ("state.local.md" if sample.endswith(".md") else "state.yaml")
    write_files(path.parent, {path.name: "".join(lines)})
    session_folder(box).mkdir(parents=True, exist_ok=True)
    write_files(session_folder(box), documents)
    if worktree and not phases_worktree(box).exists():
        box.add_worktree("dark-mode")
    return path


def session_folder(box):
    return box.repo / ".claude/loop/sessions/dark-mode"


def phases_worktree(box):
    return box.repo / ".claude/worktrees/loop-dark-mode"


def add_ralph(checkout, prompt="Make the tests pass.", **values):
    """A value of None leaves its key out."""
    usual = {"active": "true", "iteration": 3, "session_id": "0000-old", "max_iterations": 10}
    values = usual | {"completion_promise": '"ALL GREEN"', "started_at": '"2026-12-01T22:10:00Z"'} | values
    keys = "".join(f"{key}: {value}\n" for key, value in values.items() if value is not None)
    write_files(checkout, {".claude/ralph-loop.local.md": f"---\n{keys}---\n\n{prompt}\n"})
    return checkout / ".claude/ralph-loop.local.md"


def only_entry(box):
    [entry] = find_loops(find_repository(str(box.repo)))
    return entry


def status_of(box, *loop_id):
    [loop] = box.json("status", *loop_id)["loops"]
    return loop


def configure(box, **settings):
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    write_files(box.home, {".config/loopctl/config.toml": lines})


def once(box, command):
    return f"test -e {box.root}/once || {{ touch {box.root}/once; {command}; }}"


TREE = f"""
echo draft > draft.txt
('{sys.executable}' -c 'import os, time; os.setsid(); time.sleep(100)' & echo $! > "$FLAGS/daemon")
env -i sleep 100 & echo $! > "$FLAGS/bare"
hang tree
"""


def tree_of(agent):
    return [agent.turns[0]["pid"], *(int((agent.folder / name).read_text()) for name in ("daemon", "bare"))]


COMMIT = 'echo "$LOOPCTL_STEP" >> "$LOOPCTL_LOOP.txt"; git add -A; git commit -qm work; promise'


def worktree_of(box, name):
    return box.repo / ".claude/worktrees" / f"loop-{name}"


def on_terminal(box, *arguments, columns=80, env=None):
    env = box.env | {"TERM": "xterm"} | (env or {})
    options = {"cwd": box.repo, "env": env, "dimensions": (50, columns), "encoding": "utf-8", "timeout": 90}
    return pexpect.spawn(str(LOOPCTL), list(arguments), **options)
