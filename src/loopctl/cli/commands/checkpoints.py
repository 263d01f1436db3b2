"""`loopctl checkpoints`."""

from typing import Annotated

import typer

from loopctl.checkpoints import history, pins
from loopctl.checkpoints.model import Checkpoint
from loopctl.checkpoints.restore.restore import interrupted_restore
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.cli import output
from loopctl.cli.checkpoint_arguments import describe
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository
from loopctl.git.worktree_files import birth_of, git_dir_of
from loopctl.repository import Repository

EXAMPLES = ("loopctl checkpoints", "loopctl checkpoints --all", "loopctl checkpoints --unpin 3fa9c1")

_MESSAGE_WIDTH = 60


def command(
    everywhere: Annotated[bool, typer.Option("--all", help="Every worktree's, those that are gone too.")] = False,
    unpin: Annotated[str, typer.Option(metavar="CHECKPOINT", help="Let a pinned checkpoint expire.")] = "",
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """List this worktree's checkpoints, newest first."""
    repo, _ = open_repository()
    if unpin:
        _unpin(repo, history.find_checkpoint(repo, unpin), dry_run, as_json)
        return
    here = [] if everywhere or repo.checkout is None else [WorktreeStore(repo, repo.checkout).refs]
    found = history.read_checkpoints(repo, *here)
    paths = {key: history.worktree_of(repo, one) for key, one in {one.key: one for one in found}.items()}
    pinned = {one.commit for path in paths.values() for one in history.pinned(repo, path)}
    unfinished = {pending[0] for path in paths.values() if (pending := interrupted_restore(WorktreeStore(repo, path)))}
    marks = {one: {"pinned": one.commit in pinned, "restore_interrupted": one.commit in unfinished} for one in found}
    if as_json:
        output.emit_json(
            {"checkpoints": [{**describe(one), "worktree": paths[one.key], **marks[one]} for one in found]}
        )
    elif found:
        rows = ([*([] if here else [repo.shown(paths[one.key])]), *_row(one, marks[one])] for one in found)
        output.table([*([] if here else ["WORKTREE"]), "ID", "SAVED", "BRANCH", "FILES", "WHY"], rows)
    else:
        output.say("No checkpoints here" if here else "No checkpoints")
        output.note("`loopctl checkpoint` saves one" + (", and --all lists other worktrees'." if here else "."))


def _row(checkpoint: Checkpoint, marks: dict[str, bool]) -> list[str]:
    first_line, _, rest = checkpoint.message.strip().partition("\n")
    message = first_line[:_MESSAGE_WIDTH] + ("..." if rest or first_line[_MESSAGE_WIDTH:] else "")
    flags = "".join(f"[{name.replace('_', ' ')}] " for name in marks if marks[name])
    why = flags + checkpoint.reason + (f": {message}" if message else "")
    return [checkpoint.id, output.ago(checkpoint.time), checkpoint.branch or "(detached)", str(checkpoint.changes), why]


def _unpin(repo: Repository, checkpoint: Checkpoint, dry_run: bool, as_json: bool) -> None:
    place = WorktreeStore(repo, history.worktree_of(repo, checkpoint))
    was_pinned = checkpoint in history.pinned(repo, place.path)
    if was_pinned and not dry_run:
        with place.lock(wait=30):
            if git_dir := git_dir_of(repo, place.path):
                # Otherwise the next save would take this for a loss that nobody knows of, and pin it again.
                pins.meet_new_worktree(place, birth_of(git_dir))
                place.note(birth=birth_of(git_dir))
            pins.unpin(place, checkpoint.commit)
    if as_json:
        output.emit_json({"id": checkpoint.id, "unpinned": was_pinned, "dry_run": dry_run})
    elif was_pinned:
        output.say(f"{'Would unpin' if dry_run else 'Unpinned'} checkpoint {checkpoint.id}")
    else:
        output.say(f"Checkpoint {checkpoint.id} is not pinned")
