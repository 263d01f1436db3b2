"""Ask Codex which hooks it has, and which it trusts. It skips the others without a word."""

import json
import subprocess
import threading
from collections.abc import Sequence

import psutil

from loopctl import __version__
from loopctl.agents.json_fields import items, parse, value

WAIT_SECONDS = 20


def list_hooks(program: str, folder: str, options: Sequence[str] = ()) -> list[object] | None:
    """The app server's `hooks/list` for that folder; None if it gives no answer."""
    requests = (
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "loopctl", "version": __version__}}},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [folder]}},
    )
    pipe, argv = subprocess.PIPE, [program, *options, "app-server"]
    try:
        with subprocess.Popen(argv, cwd=folder, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as server:
            assert server.stdin and server.stdout
            deadline = threading.Timer(WAIT_SECONDS, _kill_tree, [server.pid])
            deadline.daemon = True
            deadline.start()
            try:
                server.stdin.write("".join(f"{json.dumps(request)}\n" for request in requests).encode())
                server.stdin.flush()
                # It exits at the end of its input, answered or not, so that stays open until now.
                answer = next((reply for reply in map(parse, server.stdout) if value(reply, "id") == 2), None)
                server.communicate()
            finally:
                deadline.cancel()
    except OSError:
        return None
    folders = items(answer, "result", "data")
    return items(folders[0], "hooks") if folders else None


def _kill_tree(pid: int) -> None:
    """npm's launcher has the real program as its child."""
    try:
        launcher = psutil.Process(pid)
        for process in (*launcher.children(recursive=True), launcher):
            process.kill()
    except psutil.Error:
        pass
