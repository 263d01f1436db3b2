"""Keeping the ralph-loop plugin from driving, or handing it a step. Both go through the file in the worktree."""

import os

from loopctl.errors import BadFileError, LoopctlError, UsageError
from loopctl.loops.default_places import claude_folder, list_folder
from loopctl.loops.formats.key_lines import KeyLines
from loopctl.loops.formats.ralph.loop import RalphLoop
from loopctl.loops.formats.ralph.state_file import FENCE, HANDED_OVER, OUR_SESSION, is_handed_over
from loopctl.loops.formats.ralph.state_file import RALPH_FILE as RALPH_FILE
from loopctl.loops.model import Loop, Step
from loopctl.loops.untrusted_values import timestamp, utf8, word
from loopctl.system.atomic_files import write_atomic
from loopctl.system.text_files import read_text

# The older plugin knows no session_id and drives any file. Both versions look for a fence of exactly three
# dashes, and give up without touching the file when they find no keys behind one.
_SILENT_FENCE = "--- \n"


def may_be_installed(agent_arguments: list[str]) -> bool:
    """Tell whether the user has a plugin with ralph in its name, or may be loading one through the arguments."""
    cache = os.path.join(claude_folder(), "plugins", "cache")
    names = list(agent_arguments)
    for marketplace in list_folder(cache):
        names += list_folder(os.path.join(cache, marketplace))
    return any("ralph" in name for name in names)


def silence_plugin(worktree: str, *, watched: bool) -> None:
    """Hide the file's keys from the plugin.

    A silenced plugin shows a harmless hook error. A person who is watching is spared that where the file has a
    `session_id`, since the plugin that wrote one also heeds it.
    """
    text = _read(worktree)
    if watched and _keys_of(text).get("session_id"):
        return
    if text.startswith(FENCE):
        _replace_opening_fence(worktree, text, _SILENT_FENCE)


def wake_plugin(worktree: str) -> None:
    """Undo `silence_plugin`. For a cancelled loop the plugin is silenced instead, because it ignores `active`."""
    text = _read(worktree)
    keys = _keys_of(text)
    if word(keys.get("active")) == "false":
        silence_plugin(worktree, watched=keys.get("session_id").startswith(OUR_SESSION))
    elif text.startswith(_SILENT_FENCE):
        _replace_opening_fence(worktree, text, FENCE)


def check_hand_over(loop: Loop, *, only_own_file: bool = False) -> None:
    """Raise unless the plugin can drive this loop.

    Give `only_own_file` where no loopctl process stays, since only one can take a task back and hand over the next.
    """
    if isinstance(loop, RalphLoop):
        if keys := loop.keys_that_plugin_misreads():
            raise LoopctlError(
                f"The ralph-loop plugin can't read `{keys[0]}` in {loop.path}, because it is a block of lines",
                "Put the value on its key's line, or leave out --driver.",
            )
        return
    if loop.documents or only_own_file:
        raise UsageError(
            "--driver ralph-loop takes a ralph loop, or without --here a task session", "Leave out --driver."
        )
    text = _read(loop.worktree)
    if text and not is_handed_over(text):
        raise LoopctlError(
            f"{_path(loop.worktree)} belongs to another loop",
            "Finish that loop or move its file away, or leave out --driver.",
        )


def hand_over(loop: Loop, step: Step, prompt: str, conversation: str, turns: int, *, messages: str) -> None:
    """Let the plugin repeat the step in that conversation.

    `messages` is the prompt's section with the user's messages, which a ralph loop's own file would otherwise lack.
    """
    check_hand_over(loop)
    if isinstance(loop, RalphLoop):
        loop.bind(conversation, messages)
        loop.save()
        # Waking changes the file behind the loop's back, and a later save would silence the plugin again.
        loop.changed = False
        wake_plugin(loop.worktree)
    else:
        write_atomic(_path(loop.worktree), utf8(_file_for_step(step, prompt, conversation, turns)))


def plugin_iteration(worktree: str) -> str:
    """Return the iteration that the plugin is at, or nothing once it has ended the loop by deleting its file."""
    return _keys_of(_read(worktree)).get("iteration")


def take_back(worktree: str) -> None:
    """Remove the file by which a step was handed over. A loop's own file stays."""
    if is_handed_over(_read(worktree)):
        os.unlink(_path(worktree))


def _file_for_step(step: Step, prompt: str, conversation: str, turns: int) -> str:
    keys = (
        f"{HANDED_OVER}: {step.name}\n"
        "active: true\n"
        "iteration: 1\n"
        f"session_id: {conversation}\n"
        f"max_iterations: {turns}\n"
        f'completion_promise: "{step.promise}"\n'
        f'started_at: "{timestamp()}"\n'
    )
    # The plugin reads keys from between any later pair of fences too.
    body = "\n".join("----" if line == "---" else line for line in prompt.split("\n"))
    return f"{FENCE}{keys}{FENCE}\n{body}\n"


def _path(worktree: str) -> str:
    return os.path.join(worktree, RALPH_FILE)


def _read(worktree: str) -> str:
    try:
        return read_text(_path(worktree)).raw
    except (FileNotFoundError, BadFileError):
        return ""


def _keys_of(text: str) -> KeyLines:
    front_matter, _, _prompt = text.partition(f"\n{FENCE}")
    return KeyLines(front_matter, "\n")


def _replace_opening_fence(worktree: str, text: str, fence: str) -> None:
    _old_fence, _, rest = text.partition("\n")
    file = read_text(_path(worktree))
    write_atomic(file.path, file.encode_raw(fence + rest))
