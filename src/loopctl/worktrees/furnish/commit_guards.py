"""Find what makes git's hooks run in the user's checkout, and would be missing in a new worktree."""

import os

from loopctl.config import Config
from loopctl.git.program import try_git
from loopctl.repository import real_path
from loopctl.worktrees.furnish.cited_files import paths_in, read_citing
from loopctl.worktrees.furnish.selection import Selection, leads_out
from loopctl.worktrees.furnish.users_checkout import UsersCheckout

# What hook managers, and the checks that they usually run, read at the top of a checkout.
_SETTINGS_PREFIXES = (
    ".pre-commit-config.",
    "prek.toml",
    "lefthook",
    ".lefthook",
    ".husky",
    ".overcommit",
    ".simple-git-hooks",
    ".lintstagedrc",
    "lint-staged.config.",
    ".commitlintrc",
    "commitlint.config.",
    ".gitleaks",
    ".talismanrc",
)
_GUARDING_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "pre-merge-commit", "pre-push")


class CommitGuards:
    def __init__(self, checkout: UsersCheckout, config: Config, common_dir: str) -> None:
        self._checkout = checkout
        self._selection = Selection(checkout, config)
        self.hooks_path = ""
        """The user's hooks folder, where their `core.hooksPath` would lead elsewhere from the new worktree."""
        setting = try_git(checkout.top, "config", "--type=path", "core.hooksPath") or ""
        if setting and not os.path.isabs(setting):
            self._add_relative_hooks_folder(os.path.normpath(setting))
        settings_files = self._add_managers_settings()
        hooks = checkout.full_path(setting) if setting else os.path.join(common_dir, "hooks")
        scripts = [os.path.join(folder, name) for folder in (hooks, ".husky") for name in _GUARDING_HOOKS]
        self._add_scripts_named_in([*scripts, *settings_files])
        self.files = [path for path in self._selection.files if self._may_be_lent(path)]

    def _add_relative_hooks_folder(self, folder: str) -> None:
        full_path = self._checkout.full_path(folder)
        if not os.path.isdir(full_path):
            return
        is_plain_subfolder = not leads_out(folder) and real_path(full_path) == full_path
        if is_plain_subfolder and not self._checkout.is_private(folder):
            self._add_whole_folder(folder)
            if not self._selection.refused:
                return
        self._selection.files.clear()
        self.hooks_path = real_path(full_path)

    def _add_whole_folder(self, folder: str) -> None:
        self._selection.add_folder(folder)
        # husky's scripts lie beside its folder `_`, and a hook may be ignored, or newer than the base, on its own.
        holders = [folder, os.path.dirname(folder)] if os.path.basename(folder) == "_" else [folder]
        for holder in filter(None, holders):
            for name in self._names_in(holder):
                if os.path.isfile(self._checkout.full_path(f"{holder}/{name}")):
                    self._selection.add_file(f"{holder}/{name}")

    def _add_managers_settings(self) -> list[str]:
        """Return the paths of the files, committed or not."""
        paths = [name for name in self._names_in("") if name.startswith(_SETTINGS_PREFIXES)]
        paths += [f".config/{name}" for name in self._names_in(".config") if name.startswith("lefthook")]
        files = []
        for path in paths:
            full_path = self._checkout.full_path(path)
            if os.path.isdir(full_path) and not os.path.islink(full_path):
                self._selection.add_folder(path)
            else:
                self._selection.add_file(path)
                files.append(path)
        return files

    def _add_scripts_named_in(self, files: list[str]) -> None:
        """Add the files that they name and git doesn't track. A hook that checks `src/` needs none of its edits."""
        top = self._checkout.top
        for file in files:
            citing = read_citing(top, os.path.realpath(self._checkout.full_path(file)), ())
            for path in paths_in(top, citing._replace(folders=("",))):
                full_path = self._checkout.full_path(path)
                if (
                    os.path.isfile(full_path)
                    and real_path(full_path) == full_path
                    and path not in self._checkout.tracked
                ):
                    self._selection.add_file(path)

    def _may_be_lent(self, path: str) -> bool:
        if path not in self._checkout.uncommitted:
            return True
        # pre-commit refuses every commit while its settings have unstaged edits.
        if path.startswith(".pre-commit-config."):
            return not self._checkout.is_in_base(path)
        # This hook guards nothing, and the edit may be loopctl's own line, which must not be committed.
        return os.path.basename(path) != "post-checkout"

    def _names_in(self, folder: str) -> list[str]:
        full_path = self._checkout.full_path(folder)
        if os.path.islink(full_path.rstrip("/")) or not os.path.isdir(full_path):
            return []
        return sorted(os.listdir(full_path))
