"""Choose the options under which Codex's sandbox lets it commit, and push where that is allowed."""

import os

from loopctl.agents.base import Launch
from loopctl.agents.codex.config_options import config_option, settings_in
from loopctl.agents.shared.arguments import has_flag, repeat_flag

_SANDBOX_FLAGS = ("--sandbox", "-s", "--approve-for-me", "--dangerously-bypass-approvals-and-sandbox", "--yolo")
_SANDBOX_KEYS = ("sandbox_mode", "default_permissions")
_PATTERN_CHARACTERS = frozenset("*?[]")
# These name commands that git and loopctl run outside the sandbox; loopctl's folder also holds its records.
_READ_ONLY_IN_GIT_DIRS = ("hooks", "config", "config.worktree", "loopctl")


def sandbox_options(launch: Launch) -> list[str]:
    """Use loopctl's own permission profile where it can work, and otherwise open the git folders whole."""
    keys = [setting.partition("=")[0].strip() for setting in settings_in(launch.arguments)]
    user_chose_a_sandbox = has_flag(launch.arguments, *_SANDBOX_FLAGS) or any(key in _SANDBOX_KEYS for key in keys)
    if user_chose_a_sandbox:
        return _open_git_dirs(launch)
    # A profile would ignore these keys, and would take such a path for a pattern.
    user_tuned_the_sandbox = any(key.startswith("sandbox_workspace_write") for key in keys)
    path_looks_like_pattern = any(_PATTERN_CHARACTERS.intersection(folder) for folder in launch.git_dirs)
    if user_tuned_the_sandbox or path_looks_like_pattern:
        return ["--sandbox", "workspace-write", *_open_git_dirs(launch)]
    return _own_profile(launch)


def _open_git_dirs(launch: Launch) -> list[str]:
    options = []
    if launch.may_push:
        options += config_option("sandbox_workspace_write.network_access", True)
    return options + repeat_flag("--add-dir", launch.git_dirs)


def _own_profile(launch: Launch) -> list[str]:
    access = dict.fromkeys(launch.git_dirs, "write")
    for folder in launch.git_dirs:
        for name in _READ_ONLY_IN_GIT_DIRS:
            path = os.path.join(folder, name)
            if os.path.exists(path):  # Codex would put a placeholder file at one that is missing.
                access[path] = "read"
    profile = {"extends": ":workspace", "filesystem": access, "network": {"enabled": launch.may_push}}
    return config_option("default_permissions", "loopctl") + config_option("permissions.loopctl", profile)
