"""Say how Gemini CLI's hooks and processes differ from other agents'. Its hooks import this, so it stays light."""

from loopctl.agents.hook_protocol import HookProtocol, Payload
from loopctl.agents.json_fields import text
from loopctl.agents.process_pattern import ProcessPattern

_SUBAGENT_TOOL = "invoke_agent"


class GeminiHooks(HookProtocol):
    process = ProcessPattern(
        "gemini",
        install_paths=("/@google/gemini-cli/dist/index.js",),
        helper_modes="""
            extension extensions gemma hook hooks mcp models skill skills
            --delete-session --list-extensions --list-models --list-sessions -l
        """,
    )
    project_variable = "GEMINI_PROJECT_DIR"
    shell_tools = ("run_shell_command",)
    after_tool_event = "AfterTool"

    def final_reply(self, payload: Payload, sent: object) -> str:
        """Prefer the transcript: the payload holds every reply since the person spoke, with earlier steps' promises."""
        from loopctl.agents.gemini.transcript import last_reply

        recorded = last_reply(payload.transcript)
        if recorded is not None:
            return recorded
        if payload.prolonged:
            return ""
        return text(sent, "prompt_response")

    def is_call_of_subagent(self, payload: Payload) -> bool:
        """A subagent's payloads look like the agent's own, but the transcript shows the agent waiting for it."""
        from loopctl.agents.gemini.transcript import tools_under_way

        return payload.tool != _SUBAGENT_TOOL and _SUBAGENT_TOOL in tools_under_way(payload.transcript)

    def tokens_used(self, transcript_path: str, offset: int) -> tuple[int, int]:
        from loopctl.agents.gemini.transcript import usage_in
        from loopctl.agents.shared.transcripts import count_tokens

        return count_tokens(transcript_path, offset, usage_in)


HOOKS = GeminiHooks()
