"""What an agent's hook does, fired through the installed command as an agent would fire it."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest

from loopctl.agents.conversation_registry import load_conversation
from loopctl.agents.hook_protocol import BEFORE_ACTING, HOOK_EVENTS
from loopctl.agents.registry import AGENT_NAMES
from loopctl.checkpoints.save.private_index import is_settled
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.hooks.failure_log import log_failure
from loopctl.install.hook_commands import agent_commands
from loopctl.install.shims import prepare_conversation_hooks
from loopctl.repository import find_repository
from loopctl.system.locks import Lock
from tests.support.hooks import STATE, add_loop, checkpointed, count_python_starts, failures, fire, loopctl, saved_by
from tests.support.loops import configure
from tests.support.sandbox import read_tree, wait_for, write_files

ODD_NAME = "a b é 'q' \"$(touch pwned)\" \\ *"


@pytest.fixture
def hooked(box):
    # An index that was written a moment ago is copied anew by the next save too, which no usual save does.
    wait_for(lambda: is_settled((box.repo / ".git/index").stat(), time.time_ns()))
    prepare_conversation_hooks(find_repository(str(box.repo)), "claude")
    write_files(box.repo, {"new.txt": "work\n"})
    return box


def test_session_hooks_are_the_installed_commands_and_touch_only_our_folder(box):
    before = read_tree(box.root, skip=("loopctl",))
    commands = prepare_conversation_hooks(find_repository(str(box.repo)), "claude")
    assert read_tree(box.root, skip=("loopctl",)) == before

    loopctl(box, "install-hooks")
    installed = json.loads((box.repo / ".claude/settings.local.json").read_text())["hooks"]
    assert {groups[0]["hooks"][0]["command"] for groups in installed.values()} == set(commands.values())


@pytest.mark.parametrize("event", HOOK_EVENTS)
def test_each_event_saves_and_records(hooked, event):
    worktree = hooked.add_worktree()
    write_files(worktree, {"here.txt": event})

    result = fire(hooked, event, worktree / "src")

    assert (result.stdout, result.stderr, failures(hooked)) == ("", "", "")
    assert checkpointed(hooked, "here.txt") == {event}
    conversation = load_conversation(find_repository(str(hooked.repo)), "talk")
    assert (conversation.agent, conversation.worktree) == ("claude", ".claude/worktrees/loop-work")
    assert conversation.ended == ("exited" if event == "end" else "")


@pytest.mark.parametrize("event", HOOK_EVENTS)
def test_a_hook_of_an_agent_that_a_later_release_added_saves_and_records(hooked, event):
    result = fire(hooked, event, agent="later")

    assert (result.stdout, result.stderr, failures(hooked)) == ("", "", "")
    assert checkpointed(hooked, "new.txt") == {"work\n"}
    assert load_conversation(find_repository(str(hooked.repo)), "talk").agent == "later"


def test_a_conversation_that_a_later_release_stored_is_saved_and_keeps_its_keys(hooked):
    path = hooked.repo / ".git/loopctl/conversations/talk.json"
    stored = {"version": 1, "id": "talk", "agent": "later", "process": 7, "loop": [], "added": {"by": "later"}}
    write_files(path.parent, {path.name: json.dumps(stored)})

    fire(hooked, "start")

    assert (checkpointed(hooked, "new.txt"), failures(hooked)) == ({"work\n"}, "")
    assert json.loads(path.read_text())["added"] == {"by": "later"}


def test_a_stop_in_the_main_checkout_saves_its_loops_worktree_too(hooked):
    add_loop(hooked)
    assert fire(hooked, "stop").stdout == ""
    assert checkpointed(hooked, "draft.txt") == {"unsaved work\n"}


@pytest.mark.parametrize(("agent", "shell"), [("claude", "/bin/sh"), ("claude", "/bin/bash"), ("codex", "/bin/bash")])
def test_hooks_survive_a_move_to_an_odd_path_and_a_bare_path(hooked, agent, shell):
    hooked.repo = hooked.repo.rename(hooked.root / ODD_NAME)
    outside = hooked.root / f"beside {ODD_NAME}"
    hooked.git("worktree", "add", "-q", outside, "-b", "beside")
    write_files(outside, {"é.txt": "kept"})

    result = fire(hooked, "tool", outside, agent=agent, shell=shell, env={"PATH": "/nowhere", "LANG": "C"})

    assert (result.stderr, failures(hooked)) == ("", "")
    assert checkpointed(hooked, "é.txt") == {"kept"}
    assert not list(hooked.root.rglob("pwned"))


def test_an_agent_that_wandered_off_still_protects_its_project(hooked):
    fire(hooked, "stop", hooked.home, env={"CLAUDE_PROJECT_DIR": str(hooked.repo)})
    assert checkpointed(hooked, "new.txt") == {"work\n"}


def test_an_agent_in_a_nested_repository_protects_the_checkout_around_it(hooked):
    hooked.git("init", "-q", "vendor")
    fire(hooked, "stop", hooked.repo / "vendor", agent="gemini")
    assert checkpointed(hooked, "new.txt") == {"work\n"}


def test_the_throttle_starts_no_python_and_is_kept_for_each_worktree(hooked):
    worktree = hooked.add_worktree()
    starts = count_python_starts(hooked)
    for place in (hooked.repo, hooked.repo / "src", worktree, worktree / "src", hooked.repo):
        fire(hooked, "tool", place)
    assert starts() == 2
    fire(hooked, "stop")
    assert starts() == 3


@pytest.mark.parametrize("change", ["time passes", "the clock goes back", "clone config", "user config"])
def test_the_throttle_opens_again(hooked, change):
    fire(hooked, "tool")
    stamp = hooked.repo / ".git/loopctl/throttle/at-.git"
    if change == "time passes":
        os.utime(f"{stamp}.until", (1, 1))
    elif change == "the clock goes back":
        os.utime(stamp, (stamp.stat().st_mtime + 20,) * 2)
    else:
        folder = hooked.repo / ".git" if change == "clone config" else hooked.home / ".config"
        write_files(folder, {"loopctl/config.toml": "hook_throttle_seconds = 0\n"})
    for text in ("second", "third") if "config" in change else ("second",):
        write_files(hooked.repo, {"new.txt": text})
        fire(hooked, "tool")
        assert text in checkpointed(hooked, "new.txt")


def call(box, event, tool, cwd=None, command="make"):
    payload = {"session_id": "talk", "cwd": str(cwd or box.repo), "tool_name": tool, "tool_input": {"command": command}}
    return fire(box, event, cwd, payload=json.dumps(payload))


@pytest.mark.parametrize("place", ["main checkout", "worktree"])
def test_each_end_of_a_command_is_saved_and_other_tools_stay_throttled(hooked, place):
    top = hooked.add_worktree() if place == "worktree" else hooked.repo
    calls = [
        ("tool", "Write", "saved"),
        ("tool", "Write", "throttled"),
        ("command", "Bash", "saved"),
        ("command", "Bash", "saved"),
        ("tool", "Write", "saved"),  # A subagent's, while both commands run.
        ("tool", "Bash", "saved"),
        ("tool", "Bash", "saved"),
        ("tool", "Write", "saved"),
        ("tool", "Write", "throttled"),
        ("failure", "Write", "saved"),
    ]
    for number, (event, tool, expected) in enumerate(calls):
        write_files(top, {"new.txt": str(number)})
        call(hooked, event, tool, top / "src")
        assert (str(number) in checkpointed(hooked, "new.txt")) == (expected == "saved"), number
    assert failures(hooked) == ""


@pytest.mark.parametrize("command", ["rm -rf 'a b' $(touch pwned)\n", "\0 \ud800", 7, "x" * 100_000], ids=range(4))
def test_any_command_is_saved_before_in_silence(hooked, command):
    result = call(hooked, "command", "Bash", command=command)
    assert (result.stdout, result.stderr, failures(hooked)) == ("", "", "")
    assert checkpointed(hooked, "new.txt") == {"work\n"}


@pytest.mark.parametrize("event", BEFORE_ACTING)
def test_a_save_before_acting_outwaits_a_lock_that_other_hooks_give_up_on(hooked, event):
    repo = find_repository(str(hooked.repo))
    script = f'printf %s "$0" | {{ {agent_commands("claude")[event]}\n}}'
    with WorktreeStore(repo, repo.root).lock(0):
        hook = hooked.spawn("sh", "-c", script, json.dumps({"session_id": "talk"}))
        wait_for(lambda: load_conversation(repo, "talk").agent)
        fire(hooked, "stop")
    assert hook.wait() == 0
    assert "stop: Another loopctl process holds" in failures(hooked)
    assert saved_by(hooked, "new.txt") == {"work\n": f"{event} hook"}


@pytest.mark.parametrize("why_not", ["auto_recover is off", "git no longer lists it"])
def test_an_emptied_worktree_is_left_alone_if_that_may_be_wanted(hooked, why_not):
    worktree = hooked.add_worktree()
    fire(hooked, "stop", worktree)
    shutil.rmtree(worktree)
    if why_not == "auto_recover is off":
        configure(hooked, auto_recover=False)
    else:
        hooked.git("worktree", "prune")
    worktree.mkdir()

    assert call(hooked, "command", "Bash", worktree).stdout == ""

    assert list(worktree.iterdir()) == []


@pytest.mark.parametrize(
    ("place", "script", "is_set"),
    [(".claude/worktrees/a b", "talk/env.sh", True), ("beside-src", "talk/env.sh", False), ("w/a", "own.sh", False)],
)
def test_the_ceiling_hides_no_folder_of_the_project_and_goes_into_no_script_of_the_users(hooked, place, script, is_set):
    hooked.git("worktree", "add", "-q", place, "-b", "side")
    write_files(hooked.root, {script: ""})
    worktree = hooked.repo / place

    fire(hooked, "start", worktree, env={"CLAUDE_ENV_FILE": str(hooked.root / script)})

    show = '. "$0"; printenv GIT_CEILING_DIRECTORIES'
    ceiling = hooked.run("sh", "-c", show, hooked.root / script, env={"GIT_CEILING_DIRECTORIES": "/own"}).stdout
    assert ceiling == (f"{worktree.parent}:/own\n" if is_set else "/own\n")


@pytest.mark.parametrize("event", ["stop", "command"])
@pytest.mark.parametrize("agent", AGENT_NAMES)
def test_a_save_imports_nothing_heavy_and_no_other_agent(hooked, agent, event):
    fire(hooked, "stop")
    write_files(hooked.repo, {"new.txt": "more work\n"})
    count_python_starts(hooked)
    counter = hooked.root / "counting-python"
    counter.write_text(counter.read_text().replace('"$@"', '-X importtime "$@"'))

    imported = {line.rpartition("|")[2].strip() for line in fire(hooked, event, agent=agent).stderr.splitlines()}

    assert "loopctl.hooks.on_agent" in imported
    assert not imported & {
        "site",
        "_decimal",
        "typing",
        "collections",
        "dataclasses",
        "pathlib",
        "subprocess",
        "typer",
        "pygit2",
        "filelock",
    }
    assert {name for name in AGENT_NAMES if f"loopctl.agents.{name}" in imported} == {agent}


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        ("", "no input"),
        ("{nope", "not a JSON object"),
        ("[1]", "not a JSON object"),
        pytest.param("[" * 200_000, "not a JSON object", id="deep"),
        pytest.param(json.dumps({"tool_response": "x" * 17_000_000}), "larger than 16 MiB", id="huge"),
    ],
)
def test_bad_input_is_logged_and_the_work_is_still_saved(hooked, payload, cause):
    assert fire(hooked, "stop", payload=payload).stdout == ""
    assert cause in failures(hooked)
    assert checkpointed(hooked, "new.txt") == {"work\n"}


@pytest.mark.parametrize(("written", "cause"), [(b"", "no input"), (b'{"session_id": "talk"}', "")])
def test_input_that_never_closes(hooked, written, cause):
    argv = ["/bin/sh", "-c", agent_commands("claude")["stop"]]
    with subprocess.Popen(argv, cwd=hooked.repo, env=hooked.env, stdin=subprocess.PIPE, bufsize=0) as hook:
        hook.stdin.write(written)
        assert hook.wait(60) == 0
    assert failures(hooked).partition(": it got ")[2] == cause
    assert checkpointed(hooked, "new.txt") == {"work\n"}


def test_a_deleted_worktree_is_logged_and_the_main_checkout_is_not_saved_instead(hooked):
    worktree = hooked.add_worktree()
    shutil.rmtree(worktree)
    payload = json.dumps({"session_id": "talk", "cwd": str(worktree)})

    fire(hooked, "end", hooked.home, payload=payload, env={"CLAUDE_PROJECT_DIR": str(worktree)})

    assert "is gone" in failures(hooked)
    assert checkpointed(hooked, "new.txt") == set()
    assert load_conversation(find_repository(str(hooked.repo)), "talk").ended == "exited"


def test_a_hook_that_starts_in_a_deleted_folder_saves_its_worktree(hooked):
    (folder := hooked.repo / "build").mkdir()
    script = 'rmdir "$PWD" && exec /bin/sh -c "$0"'
    payload, env = json.dumps({"cwd": str(folder)}), {"CLAUDE_PROJECT_DIR": str(hooked.repo)}
    hooked.run("/bin/sh", "-c", script, agent_commands("claude")["tool"], cwd=folder, input=payload, env=env)
    assert checkpointed(hooked, "new.txt") == {"work\n"}


@pytest.mark.parametrize("broken", [".git/loopctl/config.toml", STATE])
def test_a_broken_config_or_state_is_logged_and_stops_no_checkpoint(hooked, broken):
    write_files(hooked.repo, {broken: "= \0 nonsense"})
    assert fire(hooked, "stop").stdout == ""
    assert broken in failures(hooked)
    assert checkpointed(hooked, "new.txt") == {"work\n"}


def test_a_held_lock_is_logged(hooked):
    with Lock(str(hooked.repo / ".git/loopctl/locks/conversations"), "", wait=0):
        fire(hooked, "stop")
    assert "Another loopctl process holds" in failures(hooked)
    assert checkpointed(hooked, "new.txt") == {"work\n"}


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_hook_killed_midway_leaves_git_and_the_next_hook_working(hooked, how):
    hooked.commit({".gitattributes": "*.txt filter=slow\n"})
    hooked.git("config", "filter.slow.clean", 'touch "$HOME/filtering"; sleep 600')
    hook = hooked.spawn("/bin/sh", "-c", agent_commands("claude")["stop"])
    wait_for((hooked.home / "filtering").exists)
    os.killpg(hook.pid, how)
    hook.wait()
    hooked.git("config", "--unset", "filter.slow.clean")

    hooked.commit({"README.md": "the user's next commit\n"})
    fire(hooked, "stop")

    assert checkpointed(hooked, "new.txt") == {"work\n"}


def test_when_nothing_can_be_written_the_cause_goes_to_stderr(hooked):
    script = 'trap "" XFSZ; ulimit -f 0; exec /bin/sh -c "$0"'
    result = hooked.run("/bin/sh", "-c", script, agent_commands("claude")["tool"], input="{}")
    assert (result.stdout, "loopctl: " in result.stderr) == ("", True)
    hooked.git("fsck")


@pytest.mark.parametrize("agent", ["claude", "gemini"])
@pytest.mark.parametrize("shim", ["agent-hook", "run-python", "installation"])
@pytest.mark.parametrize("content", [None, "if ( 'torn"])
def test_a_missing_or_torn_shim_exits_0(hooked, agent, shim, content):
    path = hooked.repo / ".git/loopctl" / shim
    if content:
        path.write_text(content)
    else:
        path.unlink()
    assert fire(hooked, "stop", agent=agent, env={"PATH": "/nowhere"}).stdout == ""


def test_when_loopctl_is_gone_the_hook_is_silent_and_when_it_moved_it_is_found(hooked):
    (hooked.repo / ".git/loopctl/installation").write_text("python=/gone/python package=/gone search_path=/gone\n")

    result = fire(hooked, "stop", env={"PATH": "/nowhere"})
    assert (result.stdout, result.stderr) == ("", "")
    assert "no longer where" in failures(hooked)

    fire(hooked, "stop")
    assert checkpointed(hooked, "new.txt") == {"work\n"}


def test_the_log_is_bounded_and_shows_only_the_last_day(hooked):
    data = hooked.repo / ".git/loopctl"
    (data / "hooks.log").write_text("2001-01-01T00:00:00Z claude stop: long ago\n")
    log_failure(str(data), "claude stop", "two\nlines \x1b[2J")
    assert failures(hooked).endswith("Z claude stop: two\\nlines \\x1b[2J")
    assert "long ago" not in failures(hooked)

    for _ in range(1000):
        log_failure(str(data), "claude stop", "x" * 10_000)
    assert sum(path.stat().st_size for path in data.glob("hooks.log*")) < 140_000


def test_a_hook_saves_although_the_noted_library_folders_are_gone(hooked):
    installation = hooked.repo / ".git/loopctl/installation"
    installation.write_text(installation.read_text() + "libraries=/gone\n")
    write_files(hooked.repo, {"new.txt": "still saved\n"})
    fire(hooked, "stop")
    assert checkpointed(hooked, "new.txt") == {"still saved\n"}
