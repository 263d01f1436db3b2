"""Find out, before a loop is made, what its worktree will have and lack, and whether its commands can run there."""

import os
from dataclasses import dataclass, field, replace
from functools import partial

from loopctl.agents.base import Agent
from loopctl.config import Config
from loopctl.driver.ensure_worktree import MAIN_CHECKOUT
from loopctl.driver.lending import citing_commands, needs_of_plan, users_checkout
from loopctl.driver.unrunnable import Flaw, Obstacle, foreseen_obstacle, path_arguments, syntax_error, words_of
from loopctl.errors import UsageError
from loopctl.git.relative_paths import prefixes
from loopctl.repository import Repository, real_path
from loopctl.worktrees.furnish.cited_files import path_from_top
from loopctl.worktrees.furnish.file_kinds import is_document, is_illustration
from loopctl.worktrees.furnish.selection import INSTALLED_FOLDERS, Refusal, leads_out
from loopctl.worktrees.furnish.survey import Furnishings, Needs, survey
from loopctl.worktrees.furnish.users_checkout import UsersCheckout

_USUALLY_SET_UP = (*INSTALLED_FOLDERS, ".env", ".env.local")
_SAY_NOTHING_OF_A_FOLDER = (".gitkeep", ".gitignore", ".DS_Store")


@dataclass(frozen=True)
class Work:
    """What a loop is started with, as far as that bears on its worktree."""

    text: str
    """The prompt, the idea or the plan."""
    plan_path: str
    companions: tuple[str, ...]
    verify: tuple[str, ...]
    setup: str
    base: str
    with_changes: bool

    @property
    def commands(self) -> list[str]:
        return [command for command in (self.setup, *self.verify) if command]


@dataclass(frozen=True)
class Outlook:
    furnishings: Furnishings = field(default_factory=Furnishings)
    folder: str = ""
    """Where in the worktree the agent and the commands run."""
    folder_is_empty: bool = False
    only_at_top: Obstacle | None = None
    """What a command would meet in the user's subfolder and not at the top, where the loop so runs."""
    left_documents_folder: str = ""
    """The user's subfolder, if the loop runs at the top because that holds only documents."""
    verify_obstacles: dict[str, Obstacle] = field(default_factory=dict)
    """What keeps each verify command from running as things are. A task may still remove it."""


def look_ahead(repo: Repository, config: Config, work: Work, agent: Agent, *, dry_run: bool) -> Outlook:
    _refuse_syntax_errors(work)
    checkout = users_checkout(repo, repo.checkout or "", work.base)
    if checkout is None:
        if work.with_changes:
            raise UsageError("--with-changes needs a checkout to take them from", "Run the command in one.")
        return Outlook()
    folder = _folder_of_user(checkout)
    needs = _needs(checkout, config, work, agent, folder)
    found = survey(repo, config, checkout, needs, dry_run=dry_run)
    only_at_top = _what_is_only_at_top(found, work, folder)
    documents_folder = ""
    if folder and _holds_only_documents(checkout, needs, folder) and not _commands_need_folder(found, work, folder):
        documents_folder = folder
    if only_at_top or documents_folder:
        folder = ""
    if setup := work.setup or config.setup:
        # The driver looks at the verify command once the setup has run.
        found.refused = {path: why for path, why in found.refused.items() if not _may_provide(setup, path, why)}
        obstacles = {}
    else:
        obstacles = _verify_obstacles(found, work, folder)
    return Outlook(found, folder, bool(folder) and not found.has(folder), only_at_top, documents_folder, obstacles)


def _refuse_syntax_errors(work: Work) -> None:
    for command in work.commands:
        if problem := syntax_error(command):
            raise UsageError(f"`{command}` can't be run: {problem}", "Correct it. It is run with `sh`, not bash.")


def _folder_of_user(checkout: UsersCheckout) -> str:
    """Return the subfolder that the user stands in, unless it is no part of the project, as `build/` is not."""
    folder = path_from_top(checkout.top, real_path(os.curdir))
    if not folder or checkout.is_private(folder) or folder.split("/")[0] == ".claude":
        return ""
    is_ignored = checkout.git.ask("check-ignore", "--quiet", "--", f"./{folder}/") is not None
    return "" if is_ignored and checkout.is_ignored_folder(folder) else folder


def _holds_only_documents(checkout: UsersCheckout, needs: Needs, folder: str) -> bool:
    """People go to such a folder to name a plan. A verify command would check nothing there, and might pass."""
    of_plan = {needs.plan_file, *(path for citing in needs.texts for path in citing.paths)}
    inside = [path for path in checkout.tracked | checkout.uncommitted if path.startswith(f"{folder}/")]
    files = [path for path in inside if os.path.basename(path) not in _SAY_NOTHING_OF_A_FOLDER]
    others = [path for path in files if not is_document(path) and not is_illustration(path)]
    return bool(files) and all(of_plan.intersection(prefixes(path)) for path in others)


def _commands_need_folder(found: Furnishings, work: Work, folder: str) -> bool:
    """Tell whether a command was written for the folder, as `grep -q x guide.md` or `cd .. && make` is."""
    for word in [word for command in work.commands for word in words_of(command)]:
        if os.path.isabs(word) or not word or not word.isprintable():
            continue
        if leads_out(word) or (_will_exist(found, folder, word) and not _will_exist(found, "", word)):
            return True
    return False


def _needs(checkout: UsersCheckout, config: Config, work: Work, agent: Agent, folder: str) -> Needs:
    needs = needs_of_plan(checkout.top, folder, work.plan_path, work.text, work.companions)
    commands = citing_commands(work.commands, folder) + citing_commands([config.setup], "")
    names = [agent.instruction_file, *agent.settings_in_start_folder]
    if not work.setup and not config.setup:
        names += _USUALLY_SET_UP
    worth_missing = dict.fromkeys(os.path.join(place, name) for place in ("", folder) for name in names if name)
    return replace(
        needs, texts=[*needs.texts, *commands], with_changes=work.with_changes, worth_missing=tuple(worth_missing)
    )


def _may_provide(setup: str, path: str, why: Refusal) -> bool:
    return why is Refusal.GENERATED or (MAIN_CHECKOUT in setup and os.path.basename(path) in setup)


def _verify_obstacles(found: Furnishings, work: Work, folder: str) -> dict[str, Obstacle]:
    obstacles = {}
    for command in work.verify:
        if obstacle := _obstacle(found, command, folder):
            obstacles[command] = obstacle
    return obstacles


def _what_is_only_at_top(found: Furnishings, work: Work, folder: str) -> Obstacle | None:
    """Commands that were written for the top, as a plan's often are, must work wherever the user stands."""
    if not folder:
        return None
    for command in work.commands:
        if obstacle := _obstacle_in_folder_only(found, command, folder) or _path_at_top_only(found, command, folder):
            return obstacle
    return None


def _obstacle_in_folder_only(found: Furnishings, command: str, folder: str) -> Obstacle | None:
    obstacle = _obstacle(found, command, folder)
    if obstacle is None or _obstacle(found, command, ""):
        return None
    if obstacle.flaw is Flaw.NO_SCRIPT and not found.has("package.json"):
        return None
    return obstacle


def _path_at_top_only(found: Furnishings, command: str, folder: str) -> Obstacle | None:
    paths = path_arguments(command)
    if any(_will_exist(found, folder, path) for path in paths if not os.path.isabs(path)):
        return None
    at_top = [path for path in paths if not os.path.isabs(path) and _will_exist(found, "", path)]
    return Obstacle(at_top[0], Flaw.NO_FILE) if at_top else None


def _obstacle(found: Furnishings, command: str, folder: str) -> Obstacle | None:
    assert found.checkout
    return foreseen_obstacle(command, partial(_will_exist, found, folder), found.checkout.full_path(folder))


def _will_exist(found: Furnishings, folder: str, path: str) -> bool:
    """What lies outside the worktree, by a relative path, is taken to."""
    if os.path.isabs(path):
        return os.path.exists(path)
    from_top = os.path.normpath(os.path.join(folder, path))
    return leads_out(from_top) or from_top == os.curdir or found.has(from_top)
