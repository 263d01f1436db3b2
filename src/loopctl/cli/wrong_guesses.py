"""Point a command or a flag that loopctl doesn't have at the one that the user probably means."""

from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from loopctl.errors import UsageError
from loopctl.system.printable import argument


class _Job(NamedTuple):
    guesses: str
    """What other tools call it, with spaces between."""
    purpose: str
    command: str


_JOBS = (
    _Job("ls list ps loops jobs sessions stat st state", "see your loops", "status"),
    _Job("show info inspect describe view review summary report", "see what a loop did", "status ID"),
    _Job("watch top monitor dashboard tui ui", "watch your loops", "status --watch"),
    _Job("run new create add begin launch spawn go exec up loop", "begin a loop", "start PROMPT|PLAN"),
    _Job("queue enqueue", "queue a loop behind another", "start PLAN --after ID"),
    _Job("continue cont restart retry rerun unpause", "carry a loop on", "resume ID"),
    _Job("approve accept", "pass the gate at which a loop waits", "resume ID --approve"),
    _Job("stop kill abort halt quit end terminate down interrupt", "stop a loop, which keeps its work", "cancel ID"),
    _Job("pause suspend", "stop a loop once its step is complete", "cancel ID --after-step"),
    _Job("say send message msg steer answer reply ask note chat", "give a loop a message", "tell ID TEXT"),
    _Job("log output history", "read a loop's log", "logs ID"),
    _Job("tail follow attach", "follow a running loop", "logs ID -f"),
    _Job("changes compare", "see what a loop changed", "diff ID"),
    _Job("land ship finish done apply integrate squash rebase", "merge a loop's work", "merge ID"),
    _Job("push publish submit pull-request mr", "push a loop's branch and open a pull request", "pr ID"),
    _Job("rm remove delete del prune gc purge clear cleanup archive", "remove a loop and its worktree", "clean ID"),
    _Job("save snapshot stash backup", "save uncommitted work", "checkpoint"),
    _Job("move migrate transfer export sync hand-off handover", "send a loop to another machine", "handoff ID"),
    _Job("pull fetch import takeover take-over", "take up a loop from another machine", "resume ID"),
    _Job("snapshots", "list what was saved", "checkpoints"),
    _Job("revert rollback rewind", "go back to a checkpoint", "restore CHECKPOINT"),
    _Job("repair fix rescue", "repair a worktree", "recover"),
    _Job("init setup install hooks", "have every agent's work saved (`start` needs no setting up)", "install-hooks"),
    _Job("uninstall", "remove the hooks", "uninstall-hooks"),
    _Job("check diagnose health", "check the installation", "doctor"),
    _Job("settings configure get", "see or change settings", "config"),
    _Job("version", "see the version", "--version"),
    _Job("completion completions", "set up your shell's completion", "--install-completion"),
)

_TAKE_THINGS_AWAY = ("cancel", "clean", "merge", "restore", "undo", "uninstall-hooks")
"""These are offered for a typo only where it is all but certain."""
_LIKELY, _ALL_BUT_CERTAIN = 0.7, 0.8

_AGENT_FLAGS_WITH_VALUE = (
    *("--model", "--fallback-model", "--effort", "--profile", "--system-prompt", "--append-system-prompt"),
    *("--permission-mode", "--approval-mode", "--ask-for-approval", "--sandbox"),
    *("--allowedTools", "--allowed-tools", "--allow-tool", "--disallowedTools", "--disallowed-tools", "--tools"),
    *("--add-dir", "--include-directories", "--mcp-config", "--settings", "--plugin-dir", "--extensions"),
)
_AGENT_SWITCHES = (
    *("--dangerously-skip-permissions", "--dangerously-bypass-approvals-and-sandbox"),
    *("--full-auto", "--yolo", "--skip-trust", "--oss", "--search"),
)


def unknown_command(word: str, following: Sequence[str], commands: Collection[str]) -> UsageError:
    return UsageError(f"loopctl has no command `{word}`", _hint_for_command(word.lower(), following, commands))


def agent_flag_error(flag: str, command: str, arguments: Sequence[str]) -> UsageError | None:
    """Explain `--` for a flag that belongs to an agent, and return None for any other."""
    if flag not in (*_AGENT_FLAGS_WITH_VALUE, *_AGENT_SWITCHES):
        return None
    example = " ".join(map(argument, _with_its_value(flag, arguments)))
    return UsageError(
        f"{flag} is the agent's flag, not loopctl's",
        f"Put it last, after `--`: `loopctl {command} ... -- {example}`.",
    )


def _hint_for_command(word: str, following: Sequence[str], commands: Collection[str]) -> str:
    if word in ("help", "man", "usage"):
        topic = next((f"{name} " for name in following[:1] if name in commands), "")
        return f"See `loopctl {topic}--help`."
    for job in _JOBS:
        if word in job.guesses.split():
            return f"To {job.purpose}: `loopctl {job.command}`."
    if near := _near_matches(word, commands):
        return f"Did you mean {' or '.join(f'`loopctl {name}`' for name in near)}?"
    if " " in word or word.endswith(".md"):
        return "To begin a loop: `loopctl start PROMPT|PLAN`."
    return "`loopctl --help` lists the commands."


def _near_matches(word: str, commands: Collection[str]) -> list[str]:
    """Return the commands that are most like the word, of those that are like it enough."""
    likeness = {name: SequenceMatcher(None, word, name).ratio() for name in commands}
    near = [name for name in commands if _is_near(word, name, likeness[name])]
    best = max((likeness[name] for name in near), default=0)
    return [name for name in near if likeness[name] == best]


def _is_near(word: str, command: str, likeness: float) -> bool:
    if sorted(word) == sorted(command):
        return True  # Swapped letters cost a short word much of its likeness.
    if command in _TAKE_THINGS_AWAY:
        return likeness >= _ALL_BUT_CERTAIN and word[0] == command[0]
    return likeness >= _LIKELY


def _with_its_value(flag: str, arguments: Sequence[str]) -> list[str]:
    """Return the flag as it was typed."""
    for word, following in pairwise([*arguments, ""]):
        if word.startswith(f"{flag}="):
            return [word]
        if word == flag and flag in _AGENT_FLAGS_WITH_VALUE and following and not following.startswith("-"):
            return [word, following]
    return [flag]
