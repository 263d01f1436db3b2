"""What each real agent is about to destroy is in a checkpoint, whether its hooks are installed or loopctl drives it."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from loopctl.agents.conversation_registry import all_conversations
from loopctl.agents.registry import AGENT_NAMES
from loopctl.repository import find_repository
from tests.agents.driving import only
from tests.agents.test_loop_conversations import Terminal
from tests.agents.test_loop_headless import keep_promises
from tests.support.hooks import count_python_starts, failures, loopctl, saved_by
from tests.support.loops import add_ralph, configure, status_of
from tests.support.real_agents import call_tool, say, shell, write_file
from tests.support.sandbox import read_tree, write_files

DESTROY = "sh -c 'git reset --hard; git clean -fd'"
ANY_COMMAND = {
    "claude": ("--allowedTools", "Bash"),
    "codex": (),
    "gemini": ("--allowed-tools", "run_shell_command"),
    "copilot": ("--allow-tool", "shell"),
    "opencode": ("--auto",),
}
CANNOT_SAVE = "can't save before the agent's commands"

each_way = pytest.mark.parametrize("way", ["installed", "driven"])


def install(bench):
    loopctl(bench.box, "install-hooks")
    bench.real.trust_hooks()


def script(bench, *replies):
    """Give these replies, and then keep the prompt's promise. A function among them is called in place of a reply."""
    left = list(replies)

    def model(prompt):
        while left and callable(left[0]):
            left.pop(0)()
        if left:
            return left.pop(0)
        return keep_promises(prompt) if "<promise>" in prompt else say("Done.")

    bench.real.script(model)


def drive(bench, *replies, arguments=(), **options):
    """Run a loop in the bench's worktree, with no saves on a timer, and return what loopctl said."""
    configure(bench.box, checkpoint_seconds=0)
    add_ralph(bench.worktree)
    script(bench, *replies)
    return bench.box.loopctl("resume", "--agent", bench.agent.name, "--", *arguments, **options).stderr


def work(bench, way, *replies, any_command=True):
    """Have the agent work in the bench's worktree: started by the user with hooks installed, or driven with none."""
    arguments = ANY_COMMAND[bench.agent.name] if any_command else ()
    if way == "installed":
        install(bench)
        script(bench, *replies)
        assert bench.turn(arguments=arguments).failure is None
    else:
        assert CANNOT_SAVE not in drive(bench, *replies, arguments=arguments)
    assert failures(bench.box) == ""


def by_hand(bench, files):
    return lambda: write_files(bench.worktree, files)


def users_hook(bench):
    """Settings with a hook of the user's own before each tool, which leaves a file."""
    command = f"touch {shlex.quote(str(bench.box.root / 'users-hook-ran'))}"
    return {"hooks": {bench.agent.hook_events["command"]: [{"hooks": [{"type": "command", "command": command}]}]}}


def test_with_installed_hooks_an_edit_that_is_destroyed_at_once_is_in_a_checkpoint(bench):
    # The first write starts the throttle, so that the hook after the second does nothing.
    edits = (write_file("first.txt", "first\n"), write_file("second.txt", "second\n"))
    destroying = (by_hand(bench, {"README.md": "by hand\n"}), shell(DESTROY), write_file("later.txt", "x"))
    work(bench, "installed", *edits, *destroying)

    assert not (bench.worktree / "second.txt").exists()
    assert (bench.worktree / "README.md").read_text() == "hello\n"
    assert "second\n" in saved_by(bench.box, "second.txt")
    assert saved_by(bench.box, "README.md")["by hand\n"] == "command hook"


@only("claude", "codex", "gemini")
def test_undo_gives_the_edit_before_a_reset_and_the_one_after_it(bench):
    lost = (write_file("first.txt", "first\n"), shell("echo one >>README.md"), write_file("second.txt", "second\n"))
    work(bench, "installed", *lost, shell(DESTROY), write_file("later.txt", "later\n"), shell("echo two >>README.md"))

    assert "git reset --hard" in bench.box.loopctl("undo", "--yes", cwd=bench.worktree).stdout

    names = ("first.txt", "second.txt", "later.txt", "README.md")
    texts = [(bench.worktree / name).read_text() for name in names]
    assert texts == ["first\n", "second\n", "later\n", "hello\none\ntwo\n"]


@each_way
def test_each_command_is_followed_by_a_save_even_if_it_fails(bench, way):
    commands = (shell("echo good >result.txt"), shell("echo bad >result.txt; exit 3"))
    work(bench, way, write_file("first.txt", "starts the throttle"), *commands)

    after_failure = "failure hook" if bench.agent.name == "claude" else "tool hook"
    assert saved_by(bench.box, "result.txt") == {"good\n": "tool hook", "bad\n": after_failure}


@only("claude", "codex", "gemini", "copilot")
def test_a_hand_edit_between_two_prompts_is_saved_at_the_second(bench):
    install(bench)
    # Resuming fires the start hook too, which an open conversation would not.
    path = Path(bench.agent.hook_file(str(bench.box.repo)))
    hooks = json.loads(path.read_text())["hooks"]
    bench.change_settings(path, hooks={event: groups for event, groups in hooks.items() if event != "SessionStart"})
    first = bench.turn(say("Done."))
    write_files(bench.worktree, {"README.md": "by hand\n"})

    replies = (shell(DESTROY), write_file("later.txt", "later\n"), say("Done."))
    bench.turn(*replies, conversation=first.conversation, arguments=ANY_COMMAND[bench.agent.name])

    assert (bench.worktree / "README.md").read_text() == "hello\n"
    assert saved_by(bench.box, "README.md")["by hand\n"] == "prompt hook"
    bench.box.loopctl("undo", "--yes", cwd=bench.worktree)
    assert [(bench.worktree / name).read_text() for name in ("README.md", "later.txt")] == ["by hand\n", "later\n"]


@only("claude", "codex")
def test_a_hand_edit_in_a_loops_own_interface_is_saved_with_nothing_installed(bench):
    box = bench.box
    configure(box, checkpoint_seconds=0)
    add_ralph(bench.worktree)
    bench.real.script([say("<blocked>which database?</blocked>")])
    with Terminal(box, "resume", "--", *ANY_COMMAND[bench.agent.name]) as terminal:
        terminal.wait_for(lambda: "stopped" in terminal.screen)
        write_files(bench.worktree, {"README.md": "by hand\n"})
        script(bench, by_hand(bench, {"notes.txt": "notes\n"}), shell(DESTROY), say("Cleaned."))
        terminal.type("Clean up")
        terminal.wait_for(lambda: len(bench.real.prompts) > 2)
    assert not (bench.worktree / "notes.txt").exists()
    assert saved_by(box, "README.md")["by hand\n"] == "prompt hook"
    assert saved_by(box, "notes.txt") == {"notes\n": "command hook"}


@only("claude")
def test_a_monitor_counts_as_a_command(bench):
    install(bench)
    monitor = call_tool("Monitor", {"command": "true", "description": "Watch", "timeout_ms": 1000, "persistent": False})
    script(bench, by_hand(bench, {"notes.txt": "notes\n"}), monitor)
    bench.turn()
    assert saved_by(bench.box, "notes.txt") == {"notes\n": "command hook"}


@only("claude")
def test_the_plugins_turns_have_the_hooks_too(bench):
    add_ralph(bench.worktree)
    script(bench, by_hand(bench, {"notes.txt": "notes\n"}), shell("git rm -q README.md"))
    configure(bench.box, checkpoint_seconds=0)
    bench.box.loopctl("resume", "--driver", "ralph-loop")
    assert saved_by(bench.box, "notes.txt") == {"notes\n": "command hook"}


@each_way
def test_the_hooks_allow_nothing_and_forbid_nothing(bench, way):
    forbidden = bench.box.repo / ".git/hooks/forbidden"
    attempts = (shell(f"touch {forbidden}"), shell("git commit --allow-empty -m Allowed"))
    work(bench, way, by_hand(bench, {"notes.txt": "notes\n"}), *attempts, any_command=False)

    assert not forbidden.exists()
    assert bench.box.git("log", "-1", "--format=%s", "loop/work") == "Allowed"
    assert saved_by(bench.box, "notes.txt") == {"notes\n": "command hook"}
    assert "hook" not in bench.real.prompts[-1].latest.lower()


@only("claude")
def test_the_users_rules_guard_the_same_paths_once_merged_with_our_hooks(bench):
    settings, guarded = "a [b]/mine.json", bench.worktree / "a [b]/secret.txt"
    bench.change_settings(bench.worktree / settings, permissions={"deny": ["Edit(/secret.txt)"]})
    launch = replace(bench.launch, arguments=("--settings", settings))
    argv = bench.agent.interactive(launch, "Do the task.", bench.hook_commands).argv
    merged = argv[argv.index("--settings") + 1]

    for value in (settings, merged):
        replies = (write_file(guarded, "x"), write_file("other.txt", value), say("Done."))
        bench.turn(*replies, arguments=("--settings", value))
        assert not guarded.exists(), value
        assert (bench.worktree / "other.txt").read_text() == value
        (bench.worktree / "other.txt").unlink()


def users_plugin(bench):
    """The same for OpenCode."""
    mark = json.dumps(str(bench.box.root / "users-hook-ran"))
    return f'export const Mine = async () => ({{"tool.execute.before": async () => {{ await Bun.write({mark}, "") }}}})'


def test_a_driven_turn_keeps_the_users_hooks_and_leaves_nothing_behind(bench):
    box = bench.box
    path = Path(bench.agent.user_hook_file())
    if bench.agent.name == "opencode":
        path = path.with_name("mine.js")
        write_files(path.parent, {path.name: users_plugin(bench)})
    else:
        bench.change_settings(path, **users_hook(bench))
    bench.real.trust_hooks()
    settings = [path, *box.home.glob(".codex/config.toml")]
    before = [file.read_bytes() for file in settings]

    drive(bench, by_hand(bench, {"notes.txt": "notes\n"}), shell("git status"))

    assert (box.root / "users-hook-ran").exists()
    assert saved_by(box, "notes.txt") == {"notes\n": "command hook"}
    assert [file.read_bytes() for file in settings] == before
    assert not list(box.home.glob(".gemini/extensions/*"))
    assert box.git("status", "--porcelain", cwd=bench.worktree) == "?? notes.txt"
    assert all_conversations(find_repository(str(box.repo))) == []


@only("claude", "codex", "gemini", "copilot")
def test_the_users_own_arguments_stay_in_force(bench):
    box = bench.box
    if bench.agent.name == "claude":
        bench.change_settings(box.root / "mine.json", **users_hook(bench))
        arguments = ("--settings", str(box.root / "mine.json"))
    elif bench.agent.name == "codex":
        hook = f'hooks.PreToolUse=[{{hooks=[{{type="command",command="touch {box.root}/users-hook-ran"}}]}}]'
        arguments = ("-c", hook, "--dangerously-bypass-hook-trust")
    elif bench.agent.name == "copilot":
        bench.change_settings(box.root / "mine/plugin.json", name="mine", hooks="hooks.json")
        bench.change_settings(box.root / "mine/hooks.json", **users_hook(bench))
        arguments = ("--plugin-dir", str(box.root / "mine"))
    else:
        bench.change_settings(bench.worktree / ".gemini/settings.json", **users_hook(bench))
        arguments = ("--extensions", "none")

    drive(bench, by_hand(bench, {"notes.txt": "notes\n"}), shell("git status"), arguments=arguments)

    assert (box.root / "users-hook-ran").exists()
    assert saved_by(box, "notes.txt") == {"notes\n": "command hook"}


@pytest.mark.parametrize(
    ("bench", "arguments"),
    [*((name, ()) for name in AGENT_NAMES), ("claude", ("--settings", "{}"))],
    indirect=["bench"],
)
def test_installed_hooks_run_once_in_a_driven_turn(bench, arguments):
    install(bench)
    counters = []

    def count_from_here():
        counters.append(count_python_starts(bench.box))

    def read_count():
        counters.append(counters[0]())

    drive(bench, count_from_here, shell("git status"), read_count, arguments=arguments)

    assert counters[1] == 2  # One hook ran before the command, and one after.
    assert len(bench.real.prompts) == 2


@only("claude", "codex", "gemini", "copilot")
def test_with_hooks_turned_off_the_loop_runs_and_says_so_once(bench):
    bench.turn_hooks_off()

    said = drive(bench, say("Not yet."))

    assert (said.count(CANNOT_SAVE), len(bench.real.prompts)) == (1, 2)
    assert status_of(bench.box)["state"] == "done"


@only("copilot", "opencode")  # Any error in a hook before a tool would make these deny the call.
@pytest.mark.parametrize("shim", [None, "echo broken; exit 1\n"], ids=["missing", "failing"])
def test_a_loopctl_that_is_missing_or_fails_denies_no_tool_call(bench, shim):
    install(bench)
    path = bench.box.repo / ".git/loopctl/agent-hook"
    if shim:
        path.write_text(shim)
    else:
        path.unlink()
    more_than_a_pipe_holds = "x" * 100_000

    turn = bench.turn(shell(f"git commit -q --allow-empty -m Ran -m {more_than_a_pipe_holds}"), say("Done."))

    assert (turn.failure, bench.box.git("log", "-1", "--format=%s", "loop/work")) == (None, "Ran")


COMMIT = "sh -c 'git switch -c stray; git commit -qam Stray'"
EMPTY_AND_COMMIT = "sh -c 'find . -mindepth 1 -delete; git switch -c stray; git commit -qam Stray'"
# Codex's sandbox would keep `.git` from being deleted, and doesn't open the git folder of a repaired worktree.
UNRESTRICTED = ANY_COMMAND | {"codex": ("--sandbox", "danger-full-access")}


def assert_main_checkout_is_untouched(box):
    assert box.git("log", "--format=%D: %s", "--decorate-refs=refs/heads/main", "main") == "main: change"
    assert box.git("branch", "--show-current") == "main"
    assert box.git("status", "--porcelain") == " M README.md"


def test_a_driven_agents_git_stops_at_its_worktree(bench):
    box = bench.box
    write_files(box.repo, {"README.md": "the user's edit\n"})
    arguments = UNRESTRICTED[bench.agent.name]
    commands = (shell("printenv GIT_CEILING_DIRECTORIES"), shell(EMPTY_AND_COMMIT))

    said = drive(bench, *commands, arguments=arguments, env={"GIT_CEILING_DIRECTORIES": "/users/own"})

    assert f"{bench.worktree.parent}:/users/own" in bench.real.prompts[1].latest
    assert "Recovered" in said
    assert_main_checkout_is_untouched(box)


def test_a_worktree_that_is_emptied_under_the_users_agent_is_back_before_its_next_command(bench):
    box = bench.box
    write_files(box.repo, {"README.md": "the user's edit\n"})
    write_files(bench.worktree, {"README.md": "the agent's edit\n"})
    files = read_tree(bench.worktree)
    install(bench)

    def empty_it():
        box.run("find", ".", "-mindepth", "1", "-delete", cwd=bench.worktree)

    script(bench, empty_it, shell(COMMIT))
    bench.turn(arguments=UNRESTRICTED[bench.agent.name])

    assert_main_checkout_is_untouched(box)
    assert read_tree(bench.worktree) == files
    assert box.git("show", "stray:README.md") == "the agent's edit"


@only("claude")
def test_the_users_claude_code_gets_the_ceiling_and_can_still_read_the_main_checkout(bench):
    box = bench.box
    write_files(box.repo, {"README.md": "the user's edit\n"})
    install(bench)

    script(bench, shell(f"git -C {box.repo}/src branch --show-current"), shell(EMPTY_AND_COMMIT))
    bench.turn(arguments=ANY_COMMAND["claude"])

    assert "main" in bench.real.prompts[1].latest.split()
    assert "not a git repository" in bench.real.prompts[2].latest
    assert_main_checkout_is_untouched(box)
