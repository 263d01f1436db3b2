"""Say how Copilot CLI's hooks and processes differ from other agents'. Its hooks import this, so it stays light.

Its events are installed under their capitalised names, for which it sends payloads in the usual shape.
"""

import os

from loopctl.agents.hook_protocol import HookProtocol, Payload, opening_of_command
from loopctl.agents.json_fields import text
from loopctl.agents.process_pattern import ProcessPattern


def copilot_home() -> str:
    return os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot")


def user_hook_file() -> str:
    return os.path.join(copilot_home(), "hooks", "loopctl.json")


class CopilotHooks(HookProtocol):
    process = ProcessPattern(
        "copilot",
        install_paths=("/@github/copilot/npm-loader.js",),
        helper_modes="""
            app completion config help init instruction login lsp mcp memories plugin sandbox sessions skill update
            version --acp --headless --server
        """,
    )
    conversation_variable = "COPILOT_AGENT_SESSION_ID"
    project_variable = "COPILOT_PROJECT_DIR"
    shell_tools = ("Bash",)
    runs_other_agents_hooks = True

    def read_payload(self, event: str, sent: object) -> Payload:
        payload = super().read_payload(event, sent)
        if payload.source == "new":
            payload.source = "startup"
        if payload.subagent:
            # A subagent fires every hook under an id of its own, and the agent goes on when it stops.
            payload.conversation = text(sent, "parent_agent_id")
            payload.busy = True
        return payload

    def has_own_hook(self, event: str) -> bool:
        try:
            with open(user_hook_file(), "rb") as file:
                return opening_of_command("copilot", event).encode() in file.read()
        except OSError:
            return False

    def final_reply(self, payload: Payload, sent: object) -> str:
        from loopctl.agents.copilot.transcript import last_reply, wait_until_written

        if payload.subagent:
            return ""
        wait_until_written(payload.transcript, text(sent, "timestamp"))
        return last_reply(payload.transcript)

    def why_ended(self, payload: Payload, sent: object) -> str:
        if text(sent, "reason") == "error":
            from loopctl.agents.failure import Failure

            return str(Failure.FAILED_TURN)
        return super().why_ended(payload, sent)

    def tokens_used(self, transcript_path: str, offset: int) -> tuple[int, int]:
        from loopctl.agents.copilot.transcript import Spending

        spending = Spending(transcript_path, offset)
        return spending.tokens, spending.end

    def reply_with_context(self, event_name: str, context: str) -> dict[str, object]:
        return {"additionalContext": context}


HOOKS = CopilotHooks()
