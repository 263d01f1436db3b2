"""Set up the real, pinned agent CLIs inside a sandbox, each talking to a scripted loopback model server."""

import json

import pytest

from loopctl.agents.codex.hook_trust import list_hooks
from tests.support.chat_server import CopilotServer, OpenCodeServer
from tests.support.model_servers import (
    TOKENS_PER_REPLY,
    AnthropicServer,
    GeminiServer,
    OpenAIServer,
    api_error,
    call_tool,
    say,
    shell,
    write_file,
)
from tests.support.sandbox import write_files
from tests.support.tools import TOOLS, npm_tool

__all__ = ["TOKENS_PER_REPLY", "RealAgent", "api_error", "call_tool", "real_agent", "say", "shell", "write_file"]

KEY = "sk-ant-made-up-key-0123456789abcdefghij"

CODEX_CONFIG = """\
model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
[analytics]
enabled = false
[feedback]
enabled = false
[features]
apps = false
plugins = false
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "MOCK_API_KEY"
request_max_retries = 0
stream_max_retries = 0
[projects.{repo}]
trust_level = "trusted"
"""


class RealAgent:
    """Its own retries are off, its onboarding is done, and it trusts `box.repo`."""

    def __init__(self, box, name):
        self.box = box
        self.name = name
        self.program = box.bin / name
        box.install(npm_tool(name))
        server_class, set_up = _AGENTS[name]
        self.server = server_class()
        self.prompts = self.server.prompts
        self.script = self.server.script
        self.close = self.server.close
        self.environment = set_up(box, self.server.url)
        box.env.update(self.environment)

    def trust_hooks(self):
        """Approve the installed hooks as a person would. Only Codex asks for that. Needs the `box` fixture."""
        if self.name != "codex":
            return
        hooks = list_hooks(str(self.program), str(self.box.repo))
        with (self.box.home / ".codex/config.toml").open("a") as config:
            for hook in hooks:
                if hook["trustStatus"] == "untrusted":
                    key = json.dumps(hook["key"], ensure_ascii=False)
                    config.write(f'[hooks.state.{key}]\ntrusted_hash = "{hook["currentHash"]}"\n')


@pytest.fixture
def real_agent(empty_box, monkeypatch):
    """`real_agent("claude")` sets that agent up in the test's sandbox."""
    agents = []

    def set_up(name):
        agent = RealAgent(empty_box, name)
        agents.append(agent)
        for variable, value in agent.environment.items():
            monkeypatch.setenv(variable, value)
        return agent

    yield set_up
    for agent in agents:
        agent.close()


def _set_up_claude(box, url):
    state = {
        "hasCompletedOnboarding": True,
        "theme": "dark",
        "customApiKeyResponses": {"approved": [KEY[-20:]]},
        "projects": {str(box.repo): {"hasTrustDialogAccepted": True}},
    }
    write_files(box.home, {".claude.json": json.dumps(state)})
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "CLAUDE_CODE_TMPDIR": box.env["TMPDIR"],
        "XDG_RUNTIME_DIR": box.env["TMPDIR"],
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }


def _set_up_codex(box, url):
    repo = json.dumps(str(box.repo), ensure_ascii=False)
    write_files(box.home, {".codex/config.toml": CODEX_CONFIG.format(url=url, repo=repo)})
    return {"MOCK_API_KEY": KEY}


def _set_up_gemini(box, url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"maxAttempts": 1, "enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "model": {"name": "gemini-2.5-pro"},
    }
    trusted = {str(box.repo): "TRUST_FOLDER"}
    write_files(
        box.home / ".gemini", {"settings.json": json.dumps(settings), "trustedFolders.json": json.dumps(trusted)}
    )
    # Without the last, every run starts node twice.
    return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY, "GEMINI_CLI_NO_RELAUNCH": "true"}


def _set_up_copilot(box, url):
    return {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": KEY,
        "COPILOT_MODEL": "mock-model",
        # It unpacks 235 MB into each new cache folder, so all tests share one.
        "COPILOT_CACHE_HOME": str(TOOLS / "copilot-cache"),
    }


def _set_up_opencode(box, url):
    model = {"limit": {"context": 200_000, "output": 8000}, "cost": {"input": 3, "output": 15, "cache_read": 0.3}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "env": ["MOCK_API_KEY"],
        "options": {"baseURL": f"{url}/v1"},
        "models": {"mock-model": model},
    }
    settings = {
        "$schema": "https://opencode.ai/config.json",  # OpenCode would add it.
        "model": "mock/mock-model",
        "enabled_providers": ["mock"],
        "provider": {"mock": provider},
    }
    write_files(box.home, {".config/opencode/opencode.json": json.dumps(settings)})
    return {
        "MOCK_API_KEY": KEY,
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        # With a plugin, it would try for 70 s to install the package of their types.
        "npm_config_offline": "true",
    }


_AGENTS = {
    "claude": (AnthropicServer, _set_up_claude),
    "codex": (OpenAIServer, _set_up_codex),
    "gemini": (GeminiServer, _set_up_gemini),
    "copilot": (CopilotServer, _set_up_copilot),
    "opencode": (OpenCodeServer, _set_up_opencode),
}
