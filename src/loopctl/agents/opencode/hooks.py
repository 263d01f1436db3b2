"""Say how OpenCode's processes and tools are known. Its hooks import this, so it stays light.

OpenCode has no hooks of the usual kind. The plugin in hooks.js fires them, with payloads in the usual shape.
"""

from loopctl.agents.hook_protocol import HookProtocol
from loopctl.agents.process_pattern import ProcessPattern


class OpenCodeHooks(HookProtocol):
    process = ProcessPattern(
        "opencode",
        install_paths=("/opencode-ai/bin/.opencode",),
        helper_modes="""
            acp agent attach auth completion db debug export github import mcp models plug plugin providers serve
            session stats uninstall upgrade web
        """,
    )
    conversation_variable = "LOOPCTL_OPENCODE_SESSION"  # The plugin sets it.
    shell_tools = ("bash",)
    runs_hooks_with_sh = True


HOOKS = OpenCodeHooks()
