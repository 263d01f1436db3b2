"""The README's story, typed into one terminal, with the real Claude Code. `make picture` saves its screen."""

import re
import threading
from itertools import pairwise

import pytest

from tests.support.detached import wait_for_state
from tests.support.real_agents import say, shell, write_file
from tests.support.sandbox import wait_for
from tests.support.screenshot import svg_of
from tests.support.terminal import Terminal

APP = "ROUTES = ['home']\n"
PLAN = "- [ ] Add the user model\n- [ ] Add the login page\n"
STEER = "Hash passwords with argon2"
ANSWER = "SQLite"
IN_PICTURE = ("loopctl status", "loopctl tell", "loopctl merge auth")


def commit(message):
    return shell(f"git add -A && git commit -m '{message}'")


def done(summary):
    return lambda prompt: say(summary + "\n" + re.findall("<promise>[^<]+</promise>", prompt)[-1])


class Model:
    """Gives each loop its own replies in order. A reply may be a function of the prompt."""

    def __init__(self):
        self.is_thinking = threading.Event()
        self.may_go_on = threading.Event()
        self.replies = {
            "auth": [
                self.think_until_told,
                lambda prompt: write_file("users.py", "HASH = 'argon2'\n" if STEER in prompt.latest else "HASH = 0\n"),
                commit("Add the user model"),
                done("Added User. Passwords are hashed with argon2, as you asked."),
                write_file("app.py", "ROUTES = ['home', 'login']\n"),
                commit("Add the login page"),
                done("Added /login, with a test."),
                write_file("app.py", "ROUTES = ['home', 'search', 'login']\n"),
                done("Kept both routes."),
            ],
            "search": [
                say("<blocked>Should the index be in SQLite or Postgres?</blocked>"),
                lambda prompt: write_file("index.py", "ENGINE = 'sqlite'\n" if f"> {ANSWER}" in prompt else "?\n"),
                write_file("app.py", "ROUTES = ['home', 'search']\n"),
                commit("Add search"),
                done("Added /search on SQLite's FTS5."),
            ],
            "docs": [
                shell("cat users.py"),
                lambda prompt: write_file("login.md", "Uses argon2\n" if "argon2" in prompt.latest else "?\n"),
                done("Wrote login.md."),
            ],
        }

    def think_until_told(self, prompt):
        self.is_thinking.set()
        self.may_go_on.wait(300)
        return write_file("users.py", "")

    def __call__(self, prompt):
        reply = self.replies[re.search(r"worktrees/loop-(\w+)", prompt)[1]].pop(0)
        return reply(prompt) if callable(reply) else reply


class Shell(Terminal):
    def type(self, command):
        """Type a command, wait for the next prompt, and return what it printed. It must succeed."""
        self.process.sendline(command)
        printed = self.wait_for(rf"^\$ {re.escape(command)}\n((?:(?!\$ ).*\n)*)(\$|failed)\Z", timeout=300)
        assert printed[2] == "$", self.text
        return printed[1]

    def rows_of(self, command):
        """Return the rows of the first command that began so, and of what it printed."""
        prompts = [row for row, line in enumerate(self.text.split("\n")) if line.startswith("$")]
        return next(
            range(*rows) for rows in pairwise(prompts) if self.screen.display[rows[0]].startswith(f"$ {command}")
        )


@pytest.fixture
def model(box, real_agent):
    model = Model()
    real_agent("claude").script(model)
    yield model
    model.may_go_on.set()
    box.loopctl("cancel", *(loop["id"] for loop in box.json("status")["loops"]), expect=None)


def test_three_loops_go_from_evening_to_merged_with_no_git_command(box, model, pytestconfig):
    box.commit({"app.py": APP, "auth.md": PLAN, "Makefile": "test:\n\tpython3 app.py\n"})
    env = box.env | {"PS1": '$(test $? = 0 && echo "$ " || echo failed)'}
    with Shell(["bash", "--norc"], cwd=box.repo, env=env, columns=90, rows=300) as shell:
        shell.wait_for(r"^\$$")
        shell.type("loopctl start auth.md --verify 'make test' -d")
        shell.type("loopctl start 'Document the login' --name docs --after auth -d")
        shell.type("loopctl start 'Add search' --name search -d")
        wait_for(model.is_thinking.is_set)
        wait_for_state(box, "search", "needs you")
        table = shell.type("loopctl status")
        assert re.search(r"SQLite or Postgres\?\s+>? ?loopctl resume search -m", table)
        assert "waits for auth" in table
        assert "after its next tool call" in shell.type(f"loopctl tell auth '{STEER}'")
        model.may_go_on.set()
        shell.type(f"loopctl resume search -m {ANSWER} -d")
        for name in ("search", "docs"):
            wait_for_state(box, name, "done")

        assert shell.type("loopctl status").count("loopctl merge") == 3
        assert "as you asked" in shell.type("loopctl status auth")
        assert "uncommitted" in shell.type("loopctl status docs")
        assert "index.py" in shell.type("loopctl diff search --stat")
        shell.type("loopctl merge search --yes")
        assert "Conflicts in app.py" in shell.type("loopctl merge auth --yes")
        shell.type("loopctl merge docs --yes")
        if picture := pytestconfig.getoption("--picture"):
            rows = [row for command in IN_PICTURE for row in shell.rows_of(command)]
            picture.write_text(svg_of(shell.screen, rows), encoding="utf-8")

    landed = {name: (box.repo / name).read_text() for name in ("app.py", "users.py", "index.py", "login.md", "auth.md")}
    assert landed == {
        "app.py": "ROUTES = ['home', 'search', 'login']\n",
        "users.py": "HASH = 'argon2'\n",
        "index.py": "ENGINE = 'sqlite'\n",
        "login.md": "Uses argon2\n",
        "auth.md": PLAN.replace("[ ]", "[x]"),
    }
    assert box.git("status", "--porcelain") == box.git("branch", "--list", "loop/*") == ""
    assert box.json("status")["loops"] == []
