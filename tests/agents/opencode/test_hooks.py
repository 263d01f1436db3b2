"""OpenCode's hooks are a plugin. In its own interface that plugin can carry a loop on."""

import contextlib

import pexpect
import psutil

from tests.agents.driving import only
from tests.agents.test_loop_conversations import status_in, three_tasks
from tests.agents.test_loop_headless import keep_promises
from tests.support.hooks import failures, loopctl
from tests.support.real_agents import api_error, say, shell
from tests.support.sandbox import wait_for


@contextlib.contextmanager
def interface(box, program, prompt):
    """Give a function that waits for a condition while OpenCode's own interface runs in a pty."""
    child = pexpect.spawn(str(program), ["--prompt", prompt], cwd=box.repo, env=box.env | {"TERM": "xterm-256color"})

    def drain():
        with contextlib.suppress(pexpect.TIMEOUT):
            while True:
                child.read_nonblocking(65536, 0)

    try:
        yield lambda condition: wait_for(lambda: drain() or condition(), timeout=180)
    finally:
        launcher = psutil.Process(child.pid)
        for process in (*launcher.children(recursive=True), launcher):
            with contextlib.suppress(psutil.Error):
                process.kill()
        child.close()


@only("opencode")
def test_a_conversation_is_told_of_a_loop_and_takes_it_over(bench):
    box, real = bench.box, bench.real
    path = three_tasks(box)
    loopctl(box, "install-hooks")
    box.loopctl("resume", "--no-launch")
    real.script(lambda prompt: keep_promises(prompt) if "<promise>" in prompt else shell("loopctl resume --here"))

    with interface(box, real.program, "Take the loop.") as wait_until:
        wait_until(lambda: status_in(path) == "completed")

    assert "was interrupted at 0/3 tasks" in real.prompts[0]
    assert (len(real.prompts), failures(box)) == (4, "")


@only("opencode")
def test_the_plugin_fires_each_hook_with_the_usual_payload(bench):
    bench.install_hooks()
    bench.answer_hooks("start", {"context": "POSITION"}, {"context": "POSITION AGAIN"})

    turn = bench.turn(shell("git status"), api_error("context"), shell("git log"), say("First."))

    assert "POSITION" in bench.real.prompts[0]
    assert "POSITION AGAIN" in bench.real.prompts[-1].latest
    assert [start["source"] for start in bench.hooks_seen("start")] == ["startup", "compact"]
    assert bench.hooks_seen("command")[0]["command"] == "git status"
    assert bench.hooks_seen("tool")[0]["is_shell_call"]
    assert [stop["reply"] for stop in bench.hooks_seen("stop")] == ["First."]
    for event in bench.agent.hook_events:
        seen = bench.hooks_seen(event)[0]
        assert (seen["conversation"], seen["cwd"]) == (turn.conversation, str(bench.worktree))
        assert seen["pid"] == bench.hooks_seen("start")[0]["pid"] != 0
