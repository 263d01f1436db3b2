"""A made-up agent, added to a copy of loopctl as one package and one line, gets none of Claude Code's behaviour."""

import json
import shutil
import sys

import pytest

from tests.support.hooks import checkpointed, failures, write_script
from tests.support.sandbox import write_files
from tests.support.tools import PROJECT

PACKAGE = {
    "__init__.py": "",
    "hooks.py": """\
from loopctl.agents.hook_protocol import HookProtocol
from loopctl.agents.process_pattern import ProcessPattern

class MadeUpHooks(HookProtocol):
    process = ProcessPattern("madeup")

HOOKS = MadeUpHooks()
""",
    "events.py": """\
from loopctl.agents.failure import Outcome
from loopctl.agents.shared.event_reader import EventReader

class MadeUpReader(EventReader):
    def take(self, kind, event):
        self.reply = event["text"]
        return []

    def conclude(self, exit_code, stderr):
        return Outcome()
""",
    "launch.py": """\
import os
from loopctl.agents.base import Agent, Command
from loopctl.agents.madeup.events import MadeUpReader
from loopctl.agents.madeup.hooks import HOOKS

class MadeUp(Agent):
    name = "madeup"
    title = "Made Up"
    program = "madeup"
    hooks = HOOKS
    hook_events = {"stop": "Done", "end": "Exit"}
    hooks_are_shared = True

    def headless(self, launch):
        return Command((self.program, *launch.arguments))

    def reader(self):
        return MadeUpReader()

    def user_hook_file(self):
        return os.path.expanduser("~/.madeup/hooks.json")

AGENT = MadeUp()
""",
}


@pytest.fixture
def copy(box):
    """Give a function that runs Python with the changed copy of loopctl."""
    root = box.root / "copy"
    shutil.copytree(PROJECT / "src", root / "src")
    shutil.copytree(PROJECT / "hooks", root / "hooks")
    agents = root / "src/loopctl/agents"
    write_files(agents / "madeup", PACKAGE)
    registry = agents / "registry.py"
    registry.write_text(registry.read_text().replace("AGENT_NAMES = (", 'AGENT_NAMES = ("madeup", '))

    def python(*arguments, **options):
        return box.run(sys.executable, *arguments, env={"PYTHONPATH": str(root / "src")}, **options).stdout

    return python


def installed_command(box, event):
    hooks = json.loads((box.home / ".madeup/hooks.json").read_text())["hooks"]
    return hooks[event][0]["hooks"][0]["command"]


def test_it_drives_a_loop_with_its_own_arguments_alone(box, copy):
    reply = json.dumps({"text": "<promise>DONE</promise>"})
    write_script(box.bin / "madeup", f'#!/bin/sh\ncat >/dev/null\necho "$@" >"$HOME/arguments"\necho \'{reply}\'\n')
    copy("-m", "loopctl", "config", "madeup_args", "--", "--its-own")
    copy("-m", "loopctl", "config", "claude_args", "--", "--claudes")
    state = '---\nactive: true\niteration: 1\nmax_iterations: 2\ncompletion_promise: "DONE"\n---\n\nWork.\n'
    write_files(box.repo, {".claude/ralph-loop.local.md": state})

    copy("-m", "loopctl", "resume", "--agent", "madeup")

    assert (box.home / "arguments").read_text() == "--its-own\n"


def test_installing_its_hooks_writes_nothing_of_claude_codes(box, copy):
    copy("-m", "loopctl", "install-hooks", "--agent", "madeup")

    command = installed_command(box, "Done")
    assert command.startswith("exec /bin/sh -c 'set -- madeup stop;")
    assert "claude" not in command.lower()
    assert not list(box.repo.glob(".claude*")) + list(box.home.glob(".claude*"))
    assert "all 2 hook commands save a checkpoint" in copy("-m", "loopctl", "doctor")
    copy("-m", "loopctl", "uninstall-hooks")
    assert not (box.home / ".madeup").exists()


def test_its_hooks_ignore_what_claude_code_left_in_the_environment(box, copy):
    copy("-m", "loopctl", "install-hooks", "--agent", "madeup")
    write_files(box.repo, {"new.txt": "work\n"})
    transcript = box.root / "transcript.jsonl"
    transcript.write_text('{"type": "assistant", "error": "billing_error"}\n')
    inherited = {"CLAUDE_PID": "1", "CLAUDE_CODE_SESSION_ID": "talk", "CLAUDE_PROJECT_DIR": str(box.repo)}

    def end(cwd):
        payload = json.dumps({"session_id": "talk", "cwd": str(cwd), "transcript_path": str(transcript)})
        box.run("/bin/sh", "-c", installed_command(box, "Exit"), input=payload, env=inherited)

    end(box.home)
    assert "is in no checkout" in failures(box)
    assert checkpointed(box, "new.txt") == set()

    end(box.repo)
    assert checkpointed(box, "new.txt") == {"work\n"}
    stored = json.loads((box.repo / ".git/loopctl/conversations/talk.json").read_text())
    assert (stored["agent"], stored["process"], stored["ended"]) == ("madeup", "", "exited")


def test_its_long_prompts_are_not_said_to_be_cut_and_claude_codes_tokens_are_not_its(box, copy):
    (box.repo / "transcript").write_text('{"type": "assistant", "message": {"usage": {"output_tokens": 7}}}\n')
    code = """\
from loopctl.agents.registry import agent_named
agent = agent_named("madeup")
print(agent.tokens_used("transcript", 0), "cut short" in agent.hooks.render_reply("stop", carry_on="x" * 60_000))
"""
    assert copy("-c", code) == "(0, 0) False\n"
