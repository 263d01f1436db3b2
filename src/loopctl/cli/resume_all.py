"""`loopctl resume --all`."""

from loopctl.cli import output
from loopctl.config import Config
from loopctl.driver.agent_choice import pinned_command
from loopctl.driver.options import Options
from loopctl.errors import EXIT_UNFINISHED, BusyError, NotResumableError
from loopctl.operations.resume_all import Fleet, loops_to_resume
from loopctl.repository import Repository
from loopctl.system.signals import signals_raise

_OUTCOMES = {
    0: "done",
    NotResumableError.exit_code: "skipped",
    BusyError.exit_code: "skipped",
    EXIT_UNFINISHED: "unfinished",
    129: "unfinished",
    130: "unfinished",
    143: "unfinished",
}


def resume_all(repo: Repository, config: Config, options: Options, jobs: int, *, dry_run: bool, as_json: bool) -> int:
    entries = loops_to_resume(repo)
    if dry_run:
        outcomes = dict.fromkeys((entry.id for entry in entries), "would resume")
    else:
        with signals_raise():
            codes = Fleet(repo, config, _arguments(options), output.note).run(entries, jobs)
        outcomes = {loop_id: _OUTCOMES.get(code, "error") for loop_id, code in codes.items()}
    exit_code = 1 if "error" in outcomes.values() else EXIT_UNFINISHED if "unfinished" in outcomes.values() else 0
    if as_json:
        loops = [{"id": loop_id, "outcome": outcome} for loop_id, outcome in outcomes.items()]
        output.emit_json({"loops": loops, "exit_code": exit_code, "dry_run": dry_run}, ok=not exit_code)
    else:
        output.say(*(f"{loop_id}: {outcome}" for loop_id, outcome in outcomes.items()))
        if not outcomes:
            output.note("No loop's driver has died")
    return exit_code


def _arguments(options: Options) -> list[str]:
    """The flags that each loop's own `resume` gets."""
    values = {
        "agent": options.agent or None,
        "agent-cmd": pinned_command(options.agent_command) if options.agent_command else None,
        "verify": options.verify,
        "setup": options.setup,
        **{f"max-{name}": f"{limit:.15g}{'s' if name == 'duration' else ''}" for name, limit in options.limits.items()},
    }
    switches = [flag for flag, given in (("--pr", options.may_push), ("--fresh", options.fresh)) if given]
    return [
        *(f"--{name}={value}" for name, value in values.items() if value is not None),
        *switches,
        *(() if options.arguments is None else ("--", *options.arguments)),
    ]
