"""Codex."""

import json
import os
import shlex
from collections.abc import Mapping
from types import MappingProxyType

from loopctl.agents.base import HOOK_SECONDS, Agent, Command, Launch, Problem, Reader
from loopctl.agents.codex.events import CodexReader
from loopctl.agents.codex.hook_trust import list_hooks
from loopctl.agents.json_fields import text, value
from loopctl.agents.shared.arguments import conversation_id, has_flag, prompt_argument, take_values
from loopctl.agents.shared.permissions import folder_of, split_call
from loopctl.agents.shared.settings_files import codex_home

_SANDBOX_FLAGS = ("--sandbox", "-s", "--approve-for-me", "--dangerously-bypass-approvals-and-sandbox", "--yolo")
_SANDBOX_KEYS = ("sandbox_mode", "default_permissions")
# These name commands that git and loopctl run outside the sandbox; loopctl's folder also holds its records.
_GUARDED = ("hooks", "config", "config.worktree", "loopctl")
_END_HOOK_SECONDS = 3
"""The most that Codex allows."""
_APPROVE = "Start `codex`, type /hooks, and trust loopctl's hooks."


class Codex(Agent):
    name = program = "codex"
    title = "Codex"
    hook_events = MappingProxyType(
        {"start": "SessionStart", "tool": "PostToolUse", "compact": "PreCompact", "stop": "Stop", "end": "SessionEnd"}
    )
    hooks_are_shared = True
    after_install = f"Codex skips hooks that you haven't approved. {_APPROVE}"

    def headless(self, launch: Launch) -> Command:
        protocol = () if "--json" in launch.arguments else ("--json",)
        resume = ("resume", conversation_id(launch.conversation)) if launch.conversation else ()
        # Offline, Codex would otherwise wait for ever, and never be silent enough to be timed out.
        retries = _settings({"features.unbounded_connection_retries": False})
        return Command((self.program, "exec", *retries, *_options(launch), *protocol, *resume, "-"))

    def reader(self) -> Reader:
        return CodexReader()

    def interactive(self, launch: Launch, prompt: str, hook_commands: Mapping[str, str]) -> Command | None:
        if (first_message := prompt_argument(prompt)) is None:
            return None
        hooks = self._hooks_for_one_launch(launch, hook_commands)
        if hooks is None:
            return None
        # The shared background server would run the hooks without this launch's environment.
        own_server = () if "--no-daemon" in launch.arguments else ("--no-daemon",)
        mode, resume = (("resume",), (conversation_id(launch.conversation),)) if launch.conversation else ((), ())
        return Command((self.program, *mode, *_options(launch), *hooks, *own_server, "--", *resume, first_message))

    def how_to_allow(self, denied: tuple[str, ...]) -> str:
        calls = [split_call(call) for call in denied]
        if any(tool != "write" for tool, _ in calls):
            return "--sandbox danger-full-access"
        folders = dict.fromkeys(folder_of(path) for _, path in calls)
        return shlex.join(word for folder in folders for word in ("--add-dir", folder))

    def hook_file(self, checkout: str) -> str:
        """A project's own hooks fire only in worktrees that have a `.codex` folder."""
        return os.path.join(codex_home(), "hooks.json")

    def hook_timeout(self, event: str) -> int:
        return _END_HOOK_SECONDS if event == "end" else HOOK_SECONDS[event]

    def hook_problems(self, checkout: str, hook_commands: Mapping[str, str]) -> list[Problem]:
        if (listed := list_hooks(self.program, checkout)) is None:
            return [("Codex could not be asked about its hooks", "Check that `codex doctor` runs.")]
        ours = [hook for hook in listed if text(hook, "command") in hook_commands.values()]
        if not ours:
            remedy = f"Run `codex features enable hooks`, and check {self.hook_file(checkout)}."
            return [("Codex loads none of loopctl's hooks", remedy)]
        problems = []
        if any(text(hook, "trustStatus") not in ("trusted", "managed") for hook in ours):
            problems.append(("Codex skips loopctl's hooks, because they are untrusted", _APPROVE))
        if any(value(hook, "enabled") is False for hook in ours):
            problems.append(("loopctl's hooks are disabled in Codex", "Start `codex`, type /hooks, and enable them."))
        return problems

    def _hooks_for_one_launch(self, launch: Launch, hook_commands: Mapping[str, str]) -> list[str] | None:
        """Options that add our hooks and trust exactly those. Nothing is saved, and other hooks stay as they are."""
        options = _settings({f"hooks.{event}": entry for event, entry in self.hook_entries(hook_commands).items()})
        theirs = [f"--config={setting}" for setting in take_values(launch.arguments, "-c", "--config")[0]]
        theirs += [f"--disable={feature}" for feature in take_values(launch.arguments, "--disable")[0]]
        trusted, copies = {}, {}
        for hook in list_hooks(self.program, launch.worktree, [*theirs, *options]) or ():
            if text(hook, "command") not in hook_commands.values():
                continue
            if text(hook, "source") == "sessionFlags":
                trusted[text(hook, "key")] = {"trusted_hash": text(hook, "currentHash")}
            else:  # Codex would run an installed copy as well, and the loop would take two steps at each stop.
                copies[text(hook, "key")] = {"enabled": False}
        return [*options, *_settings({"hooks.state": {**trusted, **copies}})] if trusted else None


def _options(launch: Launch) -> list[str]:
    """Codex refuses a repeated flag, so ours give way. They come last, which ends a list such as --image takes."""
    # A resumed conversation would otherwise run where it began.
    folder = [] if has_flag(launch.arguments, "--cd", "-C") else ["--cd", launch.worktree]
    return [*_sandbox(launch), *launch.arguments, *folder, "--add-dir", launch.outbox]


def _sandbox(launch: Launch) -> list[str]:
    keys = [setting.partition("=")[0].strip() for setting in take_values(launch.arguments, "-c", "--config")[0]]
    chosen = has_flag(launch.arguments, *_SANDBOX_FLAGS) or any(key in _SANDBOX_KEYS for key in keys)
    # A profile would ignore these keys, and would take such a path for a pattern.
    tuned = any(key.startswith("sandbox_workspace_write") for key in keys)
    if chosen or tuned or any(set(folder) & set("*?[]") for folder in launch.git_dirs):
        mode = [] if chosen else ["--sandbox", "workspace-write"]
        network = _settings({"sandbox_workspace_write.network_access": True}) if launch.may_push else []
        return [*mode, *network, *(word for folder in launch.git_dirs for word in ("--add-dir", folder))]
    # Codex would put a placeholder file at a guarded path that is missing.
    guarded = filter(os.path.exists, (os.path.join(folder, name) for folder in launch.git_dirs for name in _GUARDED))
    files = dict.fromkeys(launch.git_dirs, "write") | dict.fromkeys(guarded, "read")
    profile = {"extends": ":workspace", "filesystem": files, "network": {"enabled": launch.may_push}}
    return _settings({"default_permissions": "loopctl", "permissions.loopctl": profile})


def _settings(settings: Mapping[str, object]) -> list[str]:
    return [word for key, setting in settings.items() for word in ("--config", f"{key}={_toml(setting)}")]


def _toml(setting: object) -> str:
    """One value, inline."""
    if isinstance(setting, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(inner)}" for key, inner in setting.items()) + "}"
    if isinstance(setting, list):
        return f"[{','.join(map(_toml, setting))}]"
    return json.dumps(setting, ensure_ascii=False).replace("\x7f", "\\u007f")
