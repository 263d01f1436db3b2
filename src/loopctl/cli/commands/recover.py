"""`loopctl recover`."""

import os
import sys
from typing import Annotated

import typer

from loopctl.checkpoints import history
from loopctl.cli import output
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository, working_directory
from loopctl.config import Config
from loopctl.errors import LoopctlError, UsageError
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose import branches
from loopctl.worktrees.diagnose.damage import Diagnosis
from loopctl.worktrees.diagnose.diagnose import as_error, damaged_worktrees, diagnose, is_known
from loopctl.worktrees.repair.repair import repair

EXAMPLES = (
    "loopctl recover",
    "loopctl recover .claude/worktrees/loop-dark-mode",
    "loopctl recover loop/dark-mode --dry-run",
    "loopctl recover --all",
)


def command(
    target: Annotated[str, typer.Argument(metavar="[ID|PATH|BRANCH]", help="Default: the damaged one.")] = "",
    everything: Annotated[bool, typer.Option("--all", help="Repair every damaged worktree.")] = False,
    branch: Annotated[str, typer.Option(metavar="NAME", help="Its branch, where nothing recorded it.")] = "",
    claim: Annotated[bool, typer.Option("--claim", help="Take the folder at its path as its own.")] = False,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> int:
    """Repair a deleted or damaged worktree and bring back its uncommitted work."""
    if (everything and target) or ((branch or claim) and not target):
        raise UsageError(
            "--branch and --claim need one worktree, and --all takes none", "See `loopctl recover --help`."
        )
    repo, config = open_repository()
    if target:
        path, its_branch = _find(repo, target, any_path=bool(branch))
        chosen = [diagnose(repo, path, branch or its_branch, claim=claim)]
    else:
        chosen = _damaged(repo) if everything else _the_obvious_one(repo)
    results, failures = [], 0
    for found in chosen:
        try:
            results.append(_recover(repo, config, found, dry_run, as_json))
        except LoopctlError as error:
            if not everything:
                raise
            failures += 1
            results.append({**found.as_json(), "error": error.message})
            output.note(f"Error: {error.message}", error.hint)
    if as_json:
        output.emit_json({"worktrees": results, "dry_run": dry_run}, ok=not failures)
    elif not chosen:
        output.say("No worktree is damaged")
        output.note("For lost files in a sound one, see `loopctl checkpoints` and `loopctl restore`.")
    if working_directory() != os.getcwd() and os.path.isdir(working_directory()):
        output.note(f"Your shell is still in the deleted folder: `cd {argument(working_directory())}`")
    return 1 if failures else 0


def _recover(repo: Repository, config: Config, found: Diagnosis, dry_run: bool, as_json: bool) -> dict[str, object]:
    if not dry_run:
        receipt = repair(repo, config, found, progress=output.note)
        lines, result = receipt.lines(), receipt.as_json()
    elif found.repairable:
        plan = [] if found.healthy else [f"Would {found.remedy}"]
        lines, result = [f"{repo.shown(found.path)}: {found.summary}", *plan, *found.notes], found.as_json()
    else:
        raise as_error(repo, found)
    if not as_json:
        output.say(*lines)
    return result


def _find(repo: Repository, target: str, *, any_path: bool) -> tuple[str, str]:
    """The worktree's path, and its branch if the target says which."""
    path = os.path.realpath(os.path.join(working_directory(), target))
    if is_known(repo, path):
        return path, ""
    # Messages give paths from the main checkout, wherever the user stands.
    as_shown = path if target.split(os.sep)[0] in (os.curdir, os.pardir) else repo.absolute(target)
    from loopctl.loops.discovery import find_loops
    from loopctl.loops.selection import select

    entries = [entry for entry in find_loops(repo) if entry.worktree]
    for entry in entries:
        if target == entry.id or entry.worktree in (path, as_shown):
            return entry.worktree, entry.branch
    if is_known(repo, as_shown):
        return as_shown, ""
    if any_path:
        return path, ""
    if found := _place_of_branch(repo, target.removeprefix("refs/heads/"), {e.branch: e.worktree for e in entries}):
        return found
    if any(entry.id.startswith(target) for entry in entries):
        entry = select(repo, entries, target, lambda candidates: None)
        return entry.worktree, entry.branch
    if linked := [folder for folder in (path, as_shown) if os.path.lexists(os.path.join(folder, ".git"))]:
        return linked[0], ""
    if repo.checkout and os.path.normpath(target) == os.curdir:
        return repo.checkout, ""
    if branches.branch_named_like(repo, path):
        return path, ""
    hint = "`loopctl status` lists them. To make a worktree at a path: `loopctl recover --branch NAME PATH`."
    raise LoopctlError(f"No loop, worktree or branch is called {target}", hint)


def _place_of_branch(repo: Repository, branch: str, of_loops: dict[str, str]) -> tuple[str, str] | None:
    if not branches.is_branch_name(repo, branch):
        return None
    if path := branches.holder_of(repo, branch) or of_loops.get(branch):
        return path, branch
    if saved := history.newest_on_branch(repo, branch):
        path = history.worktree_of(repo, saved)
        if path not in (repo.root, *repo.linked_worktrees()):
            return path, branch
    if saved or branches.find_tip(repo, branch):
        return os.path.join(repo.root, ".claude", "worktrees", branch.replace("/", "-")), branch
    return None


def _damaged(repo: Repository) -> list[Diagnosis]:
    from loopctl.loops.discovery import unfinished_loops

    found = {diagnosis.path: diagnosis for diagnosis in damaged_worktrees(repo)}
    for loop in unfinished_loops(repo):
        if loop.worktree != repo.root and not os.path.exists(os.path.join(loop.worktree, ".git")):
            found[loop.worktree] = diagnose(repo, loop.worktree, loop.branch)
    return list(found.values())


def _the_obvious_one(repo: Repository) -> list[Diagnosis]:
    here = diagnose(repo, repo.checkout) if repo.checkout else None
    if here and not here.healthy:
        return [here]
    if len(damaged := _damaged(repo)) <= 1:
        return damaged or ([here] if here and (here.notes or history.pinned(repo, here.path)) else [])
    listing = [f"{number:>3}  {repo.shown(found.path)}: {found.summary}" for number, found in enumerate(damaged, 1)]
    if sys.stdin.isatty():
        output.note(*listing)
        if (answer := output.ask("Which worktree?")) in map(str, range(1, len(damaged) + 1)):
            return [damaged[int(answer) - 1]]
    raise UsageError("\n".join(["Several worktrees are damaged:", *listing]), "Give one's path, or --all.")
