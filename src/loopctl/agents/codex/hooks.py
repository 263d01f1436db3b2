"""Say how Codex's hooks and processes differ from other agents'. Its hooks import this, so it stays light."""

from loopctl.agents.hook_protocol import HookProtocol
from loopctl.agents.process_pattern import ProcessPattern


class CodexHooks(HookProtocol):
    process = ProcessPattern(
        "codex",
        install_paths=("/codex-x86_64-", "/codex-aarch64-"),
        helper_modes="""
            agents app-server apply archive completion debug delete doctor exec-server features help login logout
            mcp mcp-server migrate-nfs-db migrate-rollouts plugin queue remote-control sandbox unarchive update
        """,
    )
    conversation_variable = "CODEX_THREAD_ID"
    shell_tools = ("Bash",)
    cuts_prompts_past_bytes = 10_000

    def tokens_used(self, transcript_path: str, offset: int) -> tuple[int, int]:
        from loopctl.agents.codex.transcript import usage_in
        from loopctl.agents.shared.transcripts import count_tokens

        return count_tokens(transcript_path, offset, usage_in)


HOOKS = CodexHooks()
