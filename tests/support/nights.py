"""What the tests of limits, fallbacks and interfaces share: a loop, replies for its model, and its notifications."""

import html
import re

from tests.support.loops import configure
from tests.support.model_servers import say
from tests.support.sandbox import wait_for
from tests.support.terminal import Terminal
from tests.support.tools import LOOPCTL

LOOP = "night"


def start_arguments(box, *flags, tasks=("One", "Two")):
    plan = box.root / "night.md"
    plan.write_text("".join(f"- [ ] {task}\n" for task in tasks))
    return ("start", str(plan), "--name", LOOP, *flags)


def promise(prompt):
    # Codex escapes a hook's text as XML.
    wanted = re.findall(r"<promise>.*?</promise>", html.unescape(prompt))[-1]
    return say(f"Done. {wanted}")


def first(*replies, then=promise):
    """A script that gives these replies, each of which may be a function of the prompt, and then keeps promises."""
    left = list(replies)

    def model(prompt):
        reply = left.pop(0) if left else then
        return reply(prompt) if callable(reply) else reply

    return model


def use_subscription(box):
    """Only a subscription's Claude Code hears of reset times and usage."""
    del box.env["ANTHROPIC_API_KEY"]
    box.env["CLAUDE_CODE_OAUTH_TOKEN"] = "sk-ant-oat01-made-up"


def configure_with_notify(box, **settings):
    """Return the function that lists the notifications so far."""
    file = box.root / "notified"
    file.touch()
    configure(box, notify=f'echo "$LOOPCTL_OUTCOME: $LOOPCTL_REASON" >> {file}', **settings)
    return lambda: file.read_text().splitlines()


def agents_of_steps(status):
    return [step["agents"] for step in status["steps"]]


class Interface(Terminal):
    """loopctl on a terminal, where it opens the agent's own interface."""

    def __init__(self, box, *arguments):
        super().__init__([LOOPCTL, *arguments], env=box.env | {"TERM": "xterm-256color"}, cwd=box.repo, columns=200)

    def __exit__(self, *exception):
        print(self.text)
        if not self.process.closed:
            self.process.kill(15)
            self.follow(30)
        super().__exit__(*exception)

    def until(self, condition):
        wait_for(lambda: (self.read(), condition())[1])
