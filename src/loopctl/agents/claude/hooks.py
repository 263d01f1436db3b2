"""Say how Claude Code's hooks and processes differ from other agents'. Its hooks import this, so it stays light."""

import os

from loopctl.agents.hook_protocol import HookProtocol, Payload
from loopctl.agents.process_pattern import ProcessPattern


class ClaudeHooks(HookProtocol):
    process = ProcessPattern(
        "claude",
        install_paths=("/claude/versions/", "/@anthropic-ai/claude-code/cli.js"),
        helper_modes="""
            accept-program agents attach auth auto-mode config daemon doctor gateway import install kill logs mcp
            plugin plugins purge respawn rm setup-token stop update upgrade
            --chrome-native-host --claude-in-chrome-mcp --ripgrep
        """,
    )
    conversation_variable = "CLAUDE_CODE_SESSION_ID"
    project_variable = "CLAUDE_PROJECT_DIR"
    shell_tools = ("Bash", "PowerShell", "Monitor")
    hooks_follow_cd = True
    runs_hooks_with_sh = True
    cuts_prompts_past_bytes = 50_000

    def agent_pid(self, conversation: str) -> int:
        pid = os.environ.get("CLAUDE_PID", "")
        # Whatever Claude Code starts inherits these variables, so they may be those of another conversation.
        if os.environ.get(self.conversation_variable) == conversation and pid.isdecimal():
            return int(pid)
        return super().agent_pid(conversation)

    def why_ended(self, payload: Payload, sent: object) -> str:
        """Look for an API error in the transcript, since the payload gives the same reason with or without one."""
        from loopctl.agents.claude.errors import api_error_in
        from loopctl.agents.shared.transcripts import last_of_type

        if error := api_error_in(last_of_type(payload.transcript, "assistant")):
            return str(error.failure)
        return super().why_ended(payload, sent)

    def shell_setup_file(self, conversation: str) -> str:
        path = os.environ.get("CLAUDE_ENV_FILE", "")
        # Users set this variable too, to a script of their own. Claude Code's is in a folder of the conversation's.
        return path if conversation in path.split(os.sep) else ""

    def tokens_used(self, transcript_path: str, offset: int) -> tuple[int, int]:
        from loopctl.agents.claude.tokens import usage_in
        from loopctl.agents.shared.transcripts import count_tokens

        return count_tokens(transcript_path, offset, usage_in)


HOOKS = ClaudeHooks()
