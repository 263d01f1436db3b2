"""What an agent tells a hook, and what a hook may answer. Every hook run imports this module."""

import os

from loopctl.agents.json_fields import items, text, value
from loopctl.agents.running_processes import conversation_above
from loopctl.agents.shared.transcripts import last_gemini_reply
from loopctl.system.printable import encodable
from loopctl.system.versioned_json import to_json

# These agents cut the middle out of a longer prompt from a hook, and name a file that holds all of it.
_CUT_PAST_BYTES = {"claude": 50_000, "codex": 10_000}
_READ_THE_REST = "If this message is cut short, first read the full copy in the file named at its end.\n\n"


class Payload:
    def __init__(self) -> None:
        self.conversation = ""
        self.cwd = ""
        self.transcript = ""
        self.reply = ""
        """At `stop`, the final reply of this turn alone."""
        self.source = ""
        """At `start`: startup, resume, compact or clear."""
        self.pid = 0
        """The agent's process, or 0 when it isn't known."""
        self.ended = ""
        """At `end`, why: a `Failure` where the transcript shows one, else "cleared" or "exited"."""
        self.busy = False
        """At `stop`: background tasks still run, and the agent will stop again when they are done."""
        self.prolonged = False
        """At `stop`: a hook began this turn, so the person has not spoken since the last one."""


def read_payload(agent_name: str, event: str, payload: object) -> Payload:
    """Never fails: what is absent or of the wrong type stays empty."""
    read = Payload()
    read.conversation = text(payload, "session_id")
    read.cwd = _path(text(payload, "cwd"))
    read.transcript = _path(text(payload, "transcript_path"))
    read.source = text(payload, "source")
    read.pid = _agent_pid(agent_name, read.conversation)
    if event == "stop":
        read.busy = bool(items(payload, "background_tasks"))
        read.prolonged = bool(value(payload, "stop_hook_active"))
        read.reply = text(payload, "last_assistant_message")
        if agent_name == "gemini":
            # Its payload holds every reply since the person last spoke, earlier steps' promises included.
            first_reply = "" if read.prolonged else text(payload, "prompt_response")
            recorded = last_gemini_reply(read.transcript)
            read.reply = first_reply if recorded is None else recorded
    elif event == "end":
        from loopctl.agents.claude.api_errors import last_claude_failure

        failure = last_claude_failure(read.transcript) if agent_name == "claude" else None
        read.ended = str(failure or ("cleared" if text(payload, "reason") == "clear" else "exited"))
    return read


def render_reply(agent_name: str, event: str, *, carry_on: str = "", context: str = "", message: str = "") -> str:
    """The hook's standard output. The three agents take the same replies.

    Only `stop` can carry on. Context reaches the agent at `start`, or along with `carry_on`.
    """
    # Codex rejects a whole reply for one lone surrogate, as from a file name that isn't UTF-8.
    carry_on, context, message = map(encodable, (carry_on, context, message))
    reply: dict[str, object] = {}
    if event == "stop" and carry_on:
        reason = f"{context}\n\n{carry_on}" if context else carry_on
        is_cut = agent_name in _CUT_PAST_BYTES and len(reason.encode()) > _CUT_PAST_BYTES[agent_name]
        reply = {"decision": "block", "reason": _READ_THE_REST + reason if is_cut else reason}
    elif event == "start" and context:
        reply = {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": context}}
    if message:
        reply["systemMessage"] = message
    return to_json(reply) + "\n" if reply else ""


def _agent_pid(agent_name: str, conversation: str) -> int:
    pid = os.environ.get("CLAUDE_PID", "")
    # Other agents inherit these variables when Claude Code starts them.
    if agent_name == "claude" and os.environ.get("CLAUDE_CODE_SESSION_ID") == conversation and pid.isdecimal():
        return int(pid)
    return conversation_above(agent_name)


def _path(path: str) -> str:
    """Empty for what no file can be called."""
    try:
        return "" if b"\0" in os.fsencode(path) else path
    except UnicodeError:
        return ""
