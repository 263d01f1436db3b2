"""Ask Codex which hooks it has and which it trusts, and have it trust ours. It skips the others without a word."""

import json
import subprocess
import threading
from collections.abc import Collection, Sequence

import psutil

from loopctl import __version__
from loopctl.agents.base import Problem
from loopctl.agents.json_fields import items, parse, text, value
from loopctl.system.process_details import UNREADABLE

HOW_TO_APPROVE = "Start `codex`, type /hooks, and trust loopctl's hooks."

_WAIT_SECONDS = 20
_INITIALIZE_ID = 1
_LIST_ID = 2


def list_hooks(program: str, folder: str, options: Sequence[str] = ()) -> list[object] | None:
    """Return the app server's `hooks/list` for that folder, or None if it gives no answer."""
    argv = [program, *options, "app-server"]
    try:
        with subprocess.Popen(
            argv, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as server:
            deadline = threading.Timer(_WAIT_SECONDS, _kill_tree, [server.pid])
            deadline.daemon = True
            deadline.start()
            try:
                answer = _ask_for_hooks(server, folder)
                # It exits at the end of its input, answered or not, so that stays open until now.
                server.communicate()
            finally:
                deadline.cancel()
    except OSError:
        return None
    folders = items(answer, "result", "data")
    if not folders:
        return None
    return items(folders[0], "hooks")


def hooks_that_run(commands: Collection[str], listed: list[object]) -> list[object]:
    return [hook for hook in listed if text(hook, "command") in commands]


def why_skipped(hooks: list[object]) -> list[Problem]:
    problems = []
    if any(text(hook, "trustStatus") not in ("trusted", "managed") for hook in hooks):
        problems.append(Problem("Codex skips loopctl's hooks, because they are untrusted", HOW_TO_APPROVE))
    if any(value(hook, "enabled") is False for hook in hooks):
        remedy = "Start `codex`, type /hooks, and enable them."
        problems.append(Problem("loopctl's hooks are disabled in Codex", remedy))
    return problems


def state_for_one_launch(hooks: list[object]) -> dict[str, object] | None:
    """Return the `hooks.state` that runs only those of our hooks that were given as flags, or None if none was."""
    given_as_flags: dict[str, object] = {}
    installed_copies: dict[str, object] = {}
    for hook in hooks:
        if text(hook, "source") == "sessionFlags":
            given_as_flags[text(hook, "key")] = {"trusted_hash": text(hook, "currentHash")}
        else:
            # Codex would run this copy as well, and the loop would take two steps at each stop.
            installed_copies[text(hook, "key")] = {"enabled": False}
    if not given_as_flags:
        return None
    return given_as_flags | installed_copies


def _ask_for_hooks(server: subprocess.Popen[bytes], folder: str) -> object:
    assert server.stdin and server.stdout
    client = {"name": "loopctl", "version": __version__}
    requests = (
        {"id": _INITIALIZE_ID, "method": "initialize", "params": {"clientInfo": client}},
        {"id": _LIST_ID, "method": "hooks/list", "params": {"cwds": [folder]}},
    )
    for request in requests:
        server.stdin.write(f"{json.dumps(request)}\n".encode())
    server.stdin.flush()
    for line in server.stdout:
        reply = parse(line)
        if value(reply, "id") == _LIST_ID:
            return reply
    return None


def _kill_tree(pid: int) -> None:
    """Kill the children too, because npm's launcher has the real program as its child."""
    try:
        launcher = psutil.Process(pid)
        for process in (*launcher.children(recursive=True), launcher):
            process.kill()
    except UNREADABLE:
        pass
