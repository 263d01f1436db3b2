"""Which command lines are an agent's conversation."""

import pytest

from loopctl.agents.registry import AGENT_NAMES, hooks_of

COMMAND_LINES = {
    "claude": (
        "claude",
        "/home/user/.local/share/claude/versions/2.1.358 --resume abc",
        "/lib/node_modules/@anthropic-ai/claude-code/bin/claude.exe -p",
        "node --no-warnings /lib/node_modules/@anthropic-ai/claude-code/cli.js",
        "claude --agent doctor",
        "claude -- --help",
    ),
    "codex": (
        "node /usr/local/bin/codex exec -",
        "/vendor/x86_64-unknown-linux-musl/bin/codex resume --last",
        "/opt/bin/codex-aarch64-apple-darwin",
        "codex exec update",
    ),
    "gemini": ("node --max-old-space-size=4096 /lib/gemini-cli/bundle/gemini.js -y", "/usr/bin/node /usr/bin/gemini"),
    "copilot": (
        "node /usr/local/bin/copilot -i Fix",
        "node /lib/node_modules/@github/copilot/npm-loader.js",
        "/lib/node_modules/@github/copilot-linux-x64/copilot --resume=abc",
    ),
    "opencode": ("opencode", "opencode run --dir /work", "/lib/node_modules/opencode-ai/bin/opencode.exe -s serve"),
    None: (
        *("copilot --acp", "copilot login", "copilot-language-server --stdio", "opencode serve", "opencode attach URL"),
        *("", "node", "vim claude", "grep codex", "node server.js gemini", "loopctl resume --agent claude"),
        *("claude mcp serve", "claude --version", "claude --chrome-native-host", "claude-monitor"),
        *("codex app-server", "node /usr/bin/codex -c a=b app-server daemon", "codex exec --help"),
        *("codex-linux-sandbox -- make", "node /usr/bin/gemini mcp list", "node /usr/bin/gemini --list-sessions"),
    ),
}


@pytest.mark.parametrize(("name", "line"), [(name, line) for name, lines in COMMAND_LINES.items() for line in lines])
def test_only_an_agents_conversations_are_at_work(name, line):
    recognised = [each for each in AGENT_NAMES if hooks_of(each).process.is_conversation(line.split())]
    assert recognised == ([name] if name else [])
