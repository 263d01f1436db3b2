"""Read what an agent tells a hook, and write what a hook may answer. Every hook run imports this module."""

import os

from loopctl.agents.json_fields import items, text, value
from loopctl.agents.process_pattern import ProcessPattern
from loopctl.system.printable import encodable
from loopctl.system.versioned_json import to_json

HOOK_EVENTS = {
    "start": 30,
    "prompt": 90,  # This and the next wait for any save that is under way.
    "command": 90,
    "tool": 30,
    "failure": 30,
    "compact": 30,
    "stop": 3600,  # It may run the user's verify command.
    "error": 60,  # It may run the user's notify command.
    "end": 30,
}
"""These are loopctl's hook events, each with the seconds that its hook may take. Installed commands hold the names."""

BEFORE_ACTING = ("prompt", "command")
"""These fire when a prompt is submitted and before a shell command: the last moments at which work is sure to exist."""
AFTER_TOOL = ("tool", "failure")
AROUND_ACTIONS = (*BEFORE_ACTING, *AFTER_TOOL)
"""The events that only save and pass messages on, and never move a loop."""

_SUBAGENT_TASKS = ("subagent", "workflow")
"""Other background tasks, such as a server, may never end."""

_READ_THE_REST = "If this message is cut short, first read the full copy in the file named at its end.\n\n"

CLOSED_BY_PERSON = ("exited", "cleared")
"""The values of `Payload.ended` that are no failure."""


def opening_of_command(agent_name: str, event: str) -> str:
    """Return the text that tells a hook command from our others. It holds nothing that JSON or a shell would quote."""
    return f"set -- {agent_name} {event}; "


class Payload:
    """What one hook run was told, in the same terms for every agent."""

    def __init__(self) -> None:
        self.conversation = ""
        self.cwd = ""
        self.project = ""
        """The folder that the agent was started in, if it says."""
        self.transcript = ""
        self.reply = ""
        """At `stop`, the final reply of this turn alone."""
        self.is_shell_call = False
        """Before or after a tool call: the tool runs a shell command."""
        self.tool = ""
        self.subagent = ""
        """Before or after a tool call: the subagent that made it, where the agent says."""
        self.command = ""
        """At `command`, the shell command that is about to run."""
        self.source = ""
        """At `start`: startup, resume, compact or clear."""
        self.pid = 0
        """The agent's process, or 0 when it isn't known."""
        self.ended = ""
        """At `end`, why: a `Failure` where the transcript shows one, else "cleared" or "exited"."""
        self.busy = False
        """At `stop`: subagents still run in the background, and the agent will stop again when they are done."""
        self.prolonged = False
        """At `stop`: a hook began this turn, so the person has not spoken since the last one."""


class HookProtocol:
    """The payloads and replies that most agents share. Each agent's `hooks` module overrides what differs."""

    process: ProcessPattern | None = None
    conversation_variable = ""
    """The variable in which commands that the agent runs find the id of its conversation."""
    project_variable = ""
    """The variable in which hooks find the folder that the agent was started in."""
    shell_tools: tuple[str, ...] = ()
    """The tools that run a shell command, by their names in a payload."""
    after_tool_event = "PostToolUse"
    """The agent's name for `tool`, which a reply with context must give."""
    hooks_follow_cd = False
    """Whether hooks run wherever the agent has wandered, and so must find the repository by `project_variable`."""
    runs_hooks_with_sh = False
    """Others may use the login shell, even fish."""
    runs_other_agents_hooks = False
    """Whether it also fires the hooks in another agent's settings. Those know it by its `NAME_PROJECT_DIR` variable."""
    cuts_prompts_past_bytes: int | None = None
    """The agent cuts the middle out of a longer prompt from a hook, and names a file that holds all of it."""

    def read_payload(self, event: str, sent: object) -> Payload:
        """Read the JSON that the agent sent. What is absent or of the wrong type stays empty."""
        payload = Payload()
        payload.conversation = text(sent, "session_id")
        payload.cwd = _possible_path(text(sent, "cwd"))
        payload.project = os.environ.get(self.project_variable, "")
        payload.transcript = _possible_path(text(sent, "transcript_path"))
        payload.source = text(sent, "source")
        payload.pid = self.agent_pid(payload.conversation)
        payload.tool = text(sent, "tool_name")
        payload.is_shell_call = payload.tool in self.shell_tools
        payload.subagent = text(sent, "agent_id")
        if event == "command":
            payload.command = text(sent, "tool_input", "command")
        elif event == "stop":
            payload.busy = any(text(task, "type") in _SUBAGENT_TASKS for task in items(sent, "background_tasks"))
            payload.prolonged = bool(value(sent, "stop_hook_active"))
            payload.reply = self.final_reply(payload, sent)
        elif event == "end":
            payload.ended = self.why_ended(payload, sent)
        return payload

    def agent_pid(self, conversation: str) -> int:
        """Find the process that fired this hook, or return 0."""
        if self.process is None:
            return 0
        return self.process.conversation_above()

    def has_own_hook(self, event: str) -> bool:
        """For an agent that runs other agents' hooks, tell whether loopctl's hook is installed for itself too."""
        return False

    def final_reply(self, payload: Payload, sent: object) -> str:
        return text(sent, "last_assistant_message")

    def why_ended(self, payload: Payload, sent: object) -> str:
        return "cleared" if text(sent, "reason") == "clear" else "exited"

    def is_call_of_subagent(self, payload: Payload) -> bool:
        """Tell whether a subagent made this tool call, so that only it would get a reply's context."""
        return bool(payload.subagent)

    def shell_setup_file(self, conversation: str) -> str:
        """At `start`, name a script that the agent runs before each of this conversation's commands, if it has one."""
        return ""

    def tokens_used(self, transcript_path: str, offset: int) -> tuple[int, int]:
        """Return the tokens that a transcript records after `offset`, and the offset to pass next time."""
        return 0, offset

    def render_reply(self, event: str, *, carry_on: str = "", context: str = "", message: str = "") -> str:
        """Return the hook's standard output.

        Only `stop` can carry on. Context reaches the agent at `start`, after a tool call, or along with `carry_on`.
        """
        # All text is made encodable: an agent may reject a whole reply for one file name that isn't UTF-8.
        reply: dict[str, object] = {}
        if event == "stop" and carry_on:
            reply["decision"] = "block"
            reply["reason"] = self._next_prompt(context, carry_on)
        elif context and (event_name := self._name_of_event_with_context(event)):
            reply = self.reply_with_context(event_name, encodable(context))
        if message:
            reply["systemMessage"] = encodable(message)
        if not reply:
            return ""
        return to_json(reply) + "\n"

    def reply_with_context(self, event_name: str, context: str) -> dict[str, object]:
        return {"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": context}}

    def _name_of_event_with_context(self, event: str) -> str:
        names = {"start": "SessionStart", "tool": self.after_tool_event, "failure": "PostToolUseFailure"}
        return names.get(event, "")

    def _next_prompt(self, context: str, carry_on: str) -> str:
        prompt = encodable(carry_on)
        if context:
            prompt = f"{encodable(context)}\n\n{prompt}"
        limit = self.cuts_prompts_past_bytes
        if limit is not None and len(prompt.encode()) > limit:
            return _READ_THE_REST + prompt
        return prompt


def _possible_path(path: str) -> str:
    """Return the path, or nothing if no file can be called that."""
    try:
        encoded = os.fsencode(path)
    except UnicodeError:
        return ""
    return "" if b"\0" in encoded else path
