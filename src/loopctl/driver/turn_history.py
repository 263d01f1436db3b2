"""Write each turn into the loop's history. That is only for people to read, so a failure here stops no work."""

import os
import time
from contextlib import suppress

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.driver import reply_tags
from loopctl.driver.log import log_files
from loopctl.driver.run import Run
from loopctl.errors import LoopctlError
from loopctl.git.head_log import newest_mark
from loopctl.git.plumbing import Git
from loopctl.loops.base import base_branch, tip_of
from loopctl.loops.history.present_step import (
    PresentStep,
    StepStart,
    Surroundings,
    read_present_step,
    write_present_step,
)
from loopctl.loops.history.turn_log import LoggedTurn, append_turns
from loopctl.loops.locked_editing import reread
from loopctl.loops.model import Step
from loopctl.loops.record.holder import LoopctlHolder
from loopctl.loops.record.transitions import Record
from loopctl.loops.step_history import StepName, name_of, turns_from_summaries
from loopctl.loops.untrusted_values import fold
from loopctl.repository import Repository
from loopctl.system.process_identity import is_alive

_SUMMARY_CHARACTERS = 1000
_SUMMARY_LINES = 12


def open_turn(run: Run, step: Step, *, continues_step: bool) -> None:
    """Note that a turn begins. The checkpoint before it must have been saved."""
    with suppress(LoopctlError, OSError):
        loop = reread(run.repo, run.record)
        if not run.record.progress.history:
            with run.edit_record() as record:
                record.begin_history(os.urandom(6).hex())
                append_turns(run.repo, record, turns_from_summaries(record, loop))
        present = _without_killed_turn(run, read_present_step(run.repo, run.record))
        git = WorktreeStore(run.repo, run.worktree).worktree_git()
        is_new_step = not continues_step or not present.start.checkpoint
        if is_new_step:
            head, stash = git.resolve(["HEAD", "refs/stash"])
            start = StepStart(run.record.local.checkpoint_before_turn, newest_mark(git), stash, head)
            present = present._replace(start=start, first_head=present.first_head or head)
        if is_new_step or present.surroundings.log_file != _newest_log(run):
            present = present._replace(surroundings=_look_around(run))
        name = name_of(loop, step)
        present = present._replace(
            step_id=name.id, title=name.title, turn_began=time.time(), agent=run.record.agent_at_work
        )
        write_present_step(run.repo, run.record, present)


def log_turn(repo: Repository, record: Record, name: StepName, reply: str, *, completed: bool) -> None:
    """Log a turn that was judged, once its tokens and cost are in the record."""
    with suppress(LoopctlError, OSError):
        present = read_present_step(repo, record)._replace(step_id=name.id, title=name.title)
        present = _log(repo, record, present, time.time(), completed=completed, summary=summary_of(reply))
        write_present_step(repo, record, present)


def close_open_turn(run: Run) -> None:
    """Log the turn that a stop has cut off. One that was only prepared, with no agent launched, is none."""
    with suppress(LoopctlError, OSError):
        present = read_present_step(run.repo, run.record)
        if not present.turn_began:
            return
        holder = run.record.holder
        if not isinstance(holder, LoopctlHolder):
            present = _log(run.repo, run.record, present, time.time())
        elif holder.child:
            ended = time.time() if is_alive(holder.process) else _last_sign_of_life(run.repo, present)
            present = _log(run.repo, run.record, present, ended)
        write_present_step(run.repo, run.record, present._replace(turn_began=0.0))


def summary_of(reply: str) -> str:
    """Return the end of the reply, which is where an agent sums up, without its tags and its empty lines."""
    end_of_reply = reply[-20 * _SUMMARY_CHARACTERS :]  # Going through a whole reply of megabytes would be slow.
    lines = [fold(line) for line in reply_tags.without_tags(end_of_reply).splitlines() if line.strip()]
    whole = "\n".join(lines)
    kept = "\n".join(lines[-_SUMMARY_LINES:])
    if len(kept) > _SUMMARY_CHARACTERS:
        kept = kept[-_SUMMARY_CHARACTERS:].split(maxsplit=1)[-1]  # Its first word was cut in two.
    return kept if kept == whole else f"... {kept}"


def _without_killed_turn(run: Run, present: PresentStep) -> PresentStep:
    if not present.turn_began:
        return present
    return _log(run.repo, run.record, present, _last_sign_of_life(run.repo, present))


def _last_sign_of_life(repo: Repository, present: PresentStep) -> float:
    """Nobody saw the turn of a killed driver end, and the hours until the next `resume` are not its own."""
    try:
        return os.path.getmtime(repo.absolute(present.surroundings.log_file))
    except OSError:
        return present.turn_began


def _log(
    repo: Repository, record: Record, present: PresentStep, ended: float, *, completed: bool = False, summary: str = ""
) -> PresentStep:
    """A turn in which a person answered the agent's questions was never opened, and has no time of its own."""
    began = present.turn_began or ended
    progress = record.progress
    turn = LoggedTurn(
        present.step_id,
        present.title,
        began,
        seconds=round(max(ended - began, 0.0), 3),
        tokens=max(progress.tokens - present.tokens_logged, 0),
        cost=round(max(progress.cost - present.cost_logged, 0.0), 6),
        completed=completed,
        summary=summary,
        agent=present.agent or record.agent_at_work,
    )
    append_turns(repo, record, [turn])
    return present._replace(turn_began=0.0, tokens_logged=progress.tokens, cost_logged=progress.cost)


def _look_around(run: Run) -> Surroundings:
    log_file = _newest_log(run)
    return Surroundings(
        time=time.time(),
        main_mark=newest_mark(Git(run.repo.common_dir)),
        base_tip=tip_of(run.repo, base_branch(run.repo, run.record)),
        log_file=log_file,
        log_bytes=os.path.getsize(run.repo.absolute(log_file)) if log_file else 0,
    )


def _newest_log(run: Run) -> str:
    files = log_files(run.repo, run.record.key)
    return run.repo.relative(files[-1]) if files else ""
