"""Keeping the ralph-loop plugin from driving, or handing it a step. Both go through the file in the worktree."""

import os

from loopctl.errors import BadFileError, LoopctlError, UsageError
from loopctl.loops.formats.key_lines import KeyLines
from loopctl.loops.formats.ralph.loop import HANDED_OVER, OUR_SESSION, RalphLoop
from loopctl.loops.model import Loop, Step
from loopctl.loops.places import RALPH_FILE, claude_folder, list_folder
from loopctl.loops.values import timestamp, word
from loopctl.system.atomic_files import write_atomic
from loopctl.system.text_files import read_text

# The older plugin knows no session_id and drives any file. Both versions look for a fence of exactly three
# dashes, and give up without touching the file when they find no keys behind one.
_FENCE = "---\n"
_SILENT_FENCE = "--- \n"


def may_be_installed(agent_arguments: list[str]) -> bool:
    plugins = os.path.join(claude_folder(), "plugins", "cache")
    names = (name for marketplace in list_folder(plugins) for name in list_folder(os.path.join(plugins, marketplace)))
    return any("ralph" in text for text in (*names, *agent_arguments))


def silence_plugin(worktree: str, *, watched: bool) -> None:
    """A silenced plugin shows a harmless hook error, so a person who is watching is spared it where possible."""
    text, keys = _read(worktree)
    if text.startswith(_FENCE) and not (watched and keys.get("session_id")):
        _swap_fence(worktree, text, _SILENT_FENCE)


def wake_plugin(worktree: str) -> None:
    """For a cancelled loop it stays silent, or falls silent, because it ignores `active`."""
    text, keys = _read(worktree)
    if word(keys.get("active")) == "false":
        silence_plugin(worktree, watched=keys.get("session_id").startswith(OUR_SESSION))
    elif text.startswith(_SILENT_FENCE):
        _swap_fence(worktree, text, _FENCE)


def check_hand_over(loop: Loop, *, only_own_file: bool = False) -> None:
    """Only a loopctl process can take a task back from the plugin and hand it the next."""
    if isinstance(loop, RalphLoop):
        return
    if loop.documents or only_own_file:
        raise UsageError(
            "--driver ralph-loop takes a ralph loop, or without --here a task session", "Leave out --driver."
        )
    if _read(loop.worktree)[0] and not _is_handed_over(loop.worktree):
        raise LoopctlError(
            f"{os.path.join(loop.worktree, RALPH_FILE)} belongs to another loop",
            "Finish that loop or move its file away, or leave out --driver.",
        )


def hand_over(loop: Loop, step: Step, prompt: str, conversation: str, turns: int) -> None:
    """Let the plugin repeat the step in that conversation."""
    check_hand_over(loop)
    if isinstance(loop, RalphLoop):
        loop.bind(conversation)
        loop.save()
        loop.changed = False
        wake_plugin(loop.worktree)
        return
    # The plugin reads keys from between any later pair of fences too.
    body = "\n".join("----" if line == "---" else line for line in prompt.split("\n"))
    text = (
        f"{_FENCE}{HANDED_OVER}: {step.name}\nactive: true\niteration: 1\nsession_id: {conversation}\n"
        f'max_iterations: {turns}\ncompletion_promise: "{step.promise}"\n'
        f'started_at: "{timestamp()}"\n{_FENCE}\n{body}\n'
    )
    write_atomic(os.path.join(loop.worktree, RALPH_FILE), text.encode("utf-8", "backslashreplace"))


def plugin_iteration(worktree: str) -> str:
    """Empty once the plugin has ended the loop by deleting its file."""
    return _read(worktree)[1].get("iteration")


def take_back(worktree: str) -> None:
    if _is_handed_over(worktree):
        os.unlink(os.path.join(worktree, RALPH_FILE))


def _is_handed_over(worktree: str) -> bool:
    return _read(worktree)[0].startswith(f"{_FENCE}{HANDED_OVER}:")


def _read(worktree: str) -> tuple[str, KeyLines]:
    try:
        raw = read_text(os.path.join(worktree, RALPH_FILE)).raw
    except (FileNotFoundError, BadFileError):
        raw = ""
    return raw, KeyLines(raw.partition(f"\n{_FENCE}")[0], "\n")


def _swap_fence(worktree: str, text: str, fence: str) -> None:
    file = read_text(os.path.join(worktree, RALPH_FILE))
    write_atomic(file.path, file.encode_raw(fence + text.partition("\n")[2]))
