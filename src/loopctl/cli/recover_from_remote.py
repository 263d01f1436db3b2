"""The part of `recover BRANCH` that a remote adds: bring back a worktree that another machine has handed off."""

import os

from loopctl.cli import output
from loopctl.cli.common import working_directory
from loopctl.config import Config
from loopctl.errors import UsageError
from loopctl.git.transport import RemoteError
from loopctl.loops.discovery import find_loops
from loopctl.operations.remote.worktree_handoff import bring_worktree, find_handed_off, path_for
from loopctl.remote.address import require_remote
from loopctl.repository import Repository
from loopctl.system.printable import argument
from loopctl.worktrees.diagnose.diagnose import is_known


def recover_from_remote(repo: Repository, config: Config, target: str, *, dry_run: bool, as_json: bool) -> bool:
    """Return False where the remote has nothing to add, which leaves the target to the usual repair."""
    if _is_only_local(repo, target):
        return False
    remote = require_remote(repo, config)
    try:
        card = find_handed_off(repo, remote, target.removeprefix("refs/heads/"))
    except RemoteError as error:
        output.warn(f"only this clone is looked at: {error.message}")
        return False
    if card is None:
        return False
    if card.problem:
        raise card.problem
    if card.summary.format:
        raise UsageError(f"{target} is the remote's loop {card.name}", f"Run `loopctl resume {argument(card.name)}`.")

    if dry_run:
        path = path_for(repo, card.summary.branch)
        remedy = f"bring {card.name} from {card.writer.machine} into {repo.shown(path)}"
        result: dict[str, object] = {"path": path, "branch": card.summary.branch, "remedy": remedy}
        lines = [f"Would {remedy}"]
    else:
        receipt = bring_worktree(repo, config, remote, card, output.note)
        result = receipt.as_json()
        lines = receipt.lines()
    if as_json:
        output.emit_json({"worktrees": [result], "dry_run": dry_run})
    else:
        output.say(*lines)
    return True


def _is_only_local(repo: Repository, target: str) -> bool:
    """A repair of this clone's own loop or folder must not wait for the network."""
    if is_known(repo, repo.resolve(os.path.join(working_directory(), target))):
        return True
    return any(target in (entry.id, entry.branch) for entry in find_loops(repo))
