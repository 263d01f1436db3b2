"""Taking one loop from its plan to its next stop, and telling the person as it goes."""

import os
import sys
import termios
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from loopctl.cli import output
from loopctl.cli.render.resume_report import report_json, report_lines
from loopctl.config import Config
from loopctl.driver.options import Options
from loopctl.driver.run import ANSWER_SECONDS, Stopped, Watcher
from loopctl.git.program import try_git
from loopctl.install.shims import session_hook_commands
from loopctl.loops.discovery import Entry, find_loops
from loopctl.loops.model import Standing, Stop
from loopctl.loops.selection import NoLoopError
from loopctl.operations import resume
from loopctl.operations.resume_plan import Plan, plan_resume
from loopctl.operations.status import next_command
from loopctl.repository import Repository
from loopctl.system.signals import signals_raise


class Terminal(Watcher):
    def __init__(self, announce: Callable[[], None]) -> None:
        self._announcements = [announce]

    def launching(self) -> None:
        while self._announcements:
            with suppress(OSError):  # As with progress, a reader that went away stops nothing.
                self._announcements.pop()()

    def line(self, text: str) -> None:
        output.note(text)

    def countdown(self, until: float | None) -> None:
        if sys.stderr.isatty():
            minutes, seconds = divmod(int(until - time.time()) + 1 if until else 0, 60)
            text = f"Going on in {minutes // 60}:{minutes % 60:02}:{seconds:02}" if until else ""
            print(f"\r{text:30}\r", end="", file=sys.stderr, flush=True)

    def confirm(self, question: str, seconds: float) -> bool:
        return _in_foreground() and output.confirm(question, max(seconds, 0))

    def discard_input(self) -> None:
        if _in_foreground():
            termios.tcflush(sys.stdin, termios.TCIFLUSH)


def _in_foreground() -> bool:
    """A background job that touches its terminal's input is stopped."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return sys.stdin.isatty()


def preview(repo: Repository, config: Config, entry: Entry, options: Options, *, as_json: bool) -> None:
    plan = _plan(repo, config, entry, options, needs_agent=False)
    _warn(plan)
    actions = [f"repair {repo.shown(damage.path)}: {damage.summary}; {damage.remedy}" for damage in plan.repairs]
    actions += [f"restore {entry.record.state} from the last checkpoint"] if entry.loss else []
    actions += [f"update {entry.record.state}"]
    actions += [f"launch {plan.agent.title}"] if options.launch and not options.here else []
    if as_json:
        output.emit_json({**_described(plan), "dry_run": True, "actions": actions})
    else:
        output.say(*report_lines(repo, plan.report), "", *(f"Would {action}" for action in actions))


def run_loop(repo: Repository, config: Config, entry: Entry, options: Options, *, as_json: bool) -> int:
    show = output.note if as_json else output.say
    watcher = Terminal(lambda: show("", "Execution started..." if options.starting else "Execution restarted..."))
    with signals_raise(), resume.holding(repo, entry) as let_go:
        plan = _plan(repo, config, entry, options, needs_agent=True)
        receipts = resume.restore(repo, config, plan, watcher)
        _warn(plan)
        if not options.starting:
            show(*report_lines(repo, plan.report))
        run = resume.claim(repo, config, plan, receipts, options, watcher)
        for line in () if options.starting else report_lines(repo, plan.report):
            run.log.write(line)
        outcome = resume.drive(run, plan, options, lambda agent: session_hook_commands(repo, agent), let_go)
    following = next_command(repo, entry.record.key) if outcome.stop else ""
    if as_json:
        result = {"outcome": outcome.stop, "reason": outcome.reason, "exit_code": outcome.exit_code}
        result |= {"next": following or None, "prompt": outcome.prompt or None}
        totals = {"tokens": run.record.tokens, "cost": round(run.record.cost, 6)}
        repairs = [receipt.as_json() for receipt in receipts]
        output.emit_json({**_described(plan), **result, **totals, "repairs": repairs}, ok=not outcome.exit_code)
    elif outcome.prompt:
        output.say_block(f"\n{outcome.prompt}")
    else:
        _tell_ending(run.worktree, entry.id, outcome, run.record.tokens, run.record.cost, following)
    return outcome.exit_code


def _plan(repo: Repository, config: Config, chosen: Entry, options: Options, *, needs_agent: bool) -> Plan:
    """Reads afresh, since the loop may have changed while its lock was being taken."""
    entries = find_loops(repo)
    wanted = (chosen.record.key, chosen.record.state)
    if not (entry := next((entry for entry in entries if (entry.record.key, entry.record.state) == wanted), None)):
        raise NoLoopError(f"Loop {chosen.id} has just been removed", "See `loopctl status`.")
    if entry.finished and not options.choice.reopen and _wants_reopening(entry):
        options = replace(options, choice=options.choice._replace(reopen=True))
    return plan_resume(repo, config, entry, entries, options, needs_agent=needs_agent)


def _wants_reopening(entry: Entry) -> bool:
    loop = entry.loop
    if not loop or loop.standing is Standing.DONE:
        return False
    return output.confirm(f"Loop {entry.id} has ended with the status {loop.status}. Reopen it?", ANSWER_SECONDS)


def _warn(plan: Plan) -> None:
    output.note(*(f"Warning: {warning}" for warning in plan.warnings))


def _described(plan: Plan) -> dict[str, Any]:
    entry = plan.entry
    place = {"id": entry.id, "format": entry.record.format, "worktree": entry.worktree, "branch": entry.branch or None}
    return {**place, "report": report_json(plan.report), "warnings": list(plan.warnings)}


def _tell_ending(
    worktree: str, loop_id: str, outcome: resume.Outcome, tokens: int, cost: float, following: str
) -> None:
    used = ", ".join(filter(None, (f"{tokens:,} tokens" if tokens else "", f"${cost:.2f}" if cost else "")))
    if outcome.stop is Stop.DONE:
        output.say(
            f"Loop {loop_id} is done"
            + (f": {outcome.reason}" if outcome.reason else "")
            + (f" ({used})" if used else "")
        )
        if try_git(worktree, "status", "--porcelain", "--", ":/", ":(top,exclude).claude"):
            output.note(f"There is uncommitted work in {worktree}")
    else:
        output.note(
            f"Loop {loop_id} has stopped, {Stopped(outcome.stop or Stop.PAUSED, outcome.reason)}", f"Next: {following}"
        )
