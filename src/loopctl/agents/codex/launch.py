"""Build Codex's command lines, and say where its hooks are installed."""

import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType

from loopctl.agents.base import Agent, Command, LastWord, Launch, Problem, Reader
from loopctl.agents.codex import hook_trust
from loopctl.agents.codex.config_options import codex_home, config_option, hooks_in, settings_in
from loopctl.agents.codex.events import CodexReader
from loopctl.agents.codex.hooks import HOOKS
from loopctl.agents.codex.sandbox import sandbox_options
from loopctl.agents.codex.turn_state import last_word
from loopctl.agents.json_fields import items, table
from loopctl.agents.shared.arguments import conversation_id, has_flag, prompt_argument, repeat_flag, values_of
from loopctl.agents.shared.permissions import nearest_folder, parse_call

_END_HOOK_SECONDS = 3
"""Codex allows no more."""
_ENDLESS_RETRIES = "unbounded_connection_retries"


class Codex(Agent):
    name = "codex"
    title = "Codex"
    program = "codex"

    hooks = HOOKS
    hook_events = MappingProxyType(
        {
            "start": "SessionStart",
            "prompt": "UserPromptSubmit",
            "command": "PreToolUse",
            "tool": "PostToolUse",
            "compact": "PreCompact",
            "stop": "Stop",
            "end": "SessionEnd",
        }
    )
    # A project's own hooks fire only in worktrees that have a `.codex` folder.
    hooks_are_shared = True
    after_install = f"Codex skips hooks that you haven't approved. {hook_trust.HOW_TO_APPROVE}"
    instruction_file = "AGENTS.md"

    def headless(self, launch: Launch) -> Command:
        argv = [self.program, "exec"]
        # Offline, Codex would otherwise wait for ever, and never be silent enough to be timed out. Our flag would win
        # over any of the user's for that feature, so it gives way.
        if not any(_ENDLESS_RETRIES in argument for argument in launch.arguments):
            argv += ["--disable", _ENDLESS_RETRIES]
        argv += _options(launch)
        if "--json" not in launch.arguments:
            argv.append("--json")
        if launch.conversation:
            argv += ["resume", conversation_id(launch.conversation)]
        argv.append("-")
        return Command(tuple(argv))

    def reader(self) -> Reader:
        return CodexReader()

    @contextmanager
    def hooks_for_turn(self, launch: Launch, hook_commands: Mapping[str, str]) -> Iterator[list[str] | None]:
        yield self._hooks_for_one_launch(launch, hook_commands)

    def interactive(self, launch: Launch, prompt: str, hook_commands: Mapping[str, str]) -> Command | None:
        first_message = prompt_argument(prompt)
        if first_message is None:
            return None
        hook_options = self._hooks_for_one_launch(launch, hook_commands)
        if hook_options is None:
            return None
        options = _options(launch) + hook_options
        if "--no-daemon" not in launch.arguments:
            # The shared background server would run the hooks without this launch's environment.
            options.append("--no-daemon")
        if launch.conversation:
            conversation = conversation_id(launch.conversation)
            return Command((self.program, "resume", *options, "--", conversation, first_message))
        return Command((self.program, *options, "--", first_message))

    def last_word(self, transcript_path: str, offset: int) -> LastWord | None:
        return last_word(transcript_path, offset)

    def how_to_allow(self, denied: tuple[str, ...]) -> str:
        calls = [parse_call(call) for call in denied]
        if any(call.tool != "write" for call in calls):
            return "--sandbox danger-full-access"
        folders = dict.fromkeys(nearest_folder(call.subject) for call in calls)
        return shlex.join(repeat_flag("--add-dir", folders))

    def user_hook_file(self) -> str:
        return os.path.join(codex_home(), "hooks.json")

    def hook_timeout(self, event: str) -> int:
        if event == "end":
            return _END_HOOK_SECONDS
        return super().hook_timeout(event)

    def hook_problems(self, checkout: str, hook_commands: Mapping[str, str]) -> list[Problem]:
        listed = hook_trust.list_hooks(self.program, checkout)
        if listed is None:
            return [Problem("Codex could not be asked about its hooks", "Check that `codex doctor` runs.")]
        ours = hook_trust.hooks_that_run(hook_commands.values(), listed)
        if not ours:
            remedy = f"Run `codex features enable hooks`, and check {self.hook_file(checkout)}."
            return [Problem("Codex loads none of loopctl's hooks", remedy)]
        return hook_trust.why_skipped(ours)

    def _hooks_for_one_launch(self, launch: Launch, hook_commands: Mapping[str, str]) -> list[str] | None:
        """Return options that add our hooks and trust exactly those, or None if Codex wouldn't load them.

        Nothing is saved, and other hooks stay as they are.
        """
        # The last --config for a key wins, so ours repeat what the user's own gave.
        users_hooks = hooks_in(launch.arguments)
        options = []
        for event, groups in self.hook_entries(hook_commands).items():
            options += config_option(f"hooks.{event}", [*items(users_hooks, event), *groups])
        listed = hook_trust.list_hooks(self.program, launch.start_folder, _users_settings(launch) + options)
        ours = hook_trust.hooks_that_run(hook_commands.values(), listed or [])
        state = hook_trust.state_for_one_launch(ours)
        if state is None:
            return None
        return options + config_option("hooks.state", table(users_hooks, "state") | state)


def _options(launch: Launch) -> list[str]:
    """Join our options to the user's.

    Codex refuses a repeated flag, so ours give way. Some come last, which ends a list such as --image takes.
    """
    options = [*sandbox_options(launch), *launch.arguments]
    if not has_flag(launch.arguments, "--cd", "-C"):
        # A resumed conversation would otherwise run where it began.
        options += ["--cd", launch.start_folder]
    if launch.folder:
        options += ["--add-dir", launch.worktree]
    return [*options, "--add-dir", launch.outbox]


def _users_settings(launch: Launch) -> list[str]:
    """Pick out those of the user's arguments that may change which hooks Codex loads."""
    settings = [f"--config={setting}" for setting in settings_in(launch.arguments)]
    disabled = [f"--disable={feature}" for feature in values_of(launch.arguments, "--disable")]
    return settings + disabled


AGENT = Codex()
