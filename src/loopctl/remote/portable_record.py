"""The part of a record that means something on another machine. It is taken on the way out, and again on the way in."""

import os

from loopctl.loops.record.transitions import Record


def portable_record(record: Record) -> Record:
    """Leave out who holds it, what the user allowed this machine to do, and every reading of its clock."""
    spent = {limit: amount for limit, amount in record.progress.spent.items() if limit != "since"}
    progress = record.progress._replace(
        spent=spent,
        held_up_since=0.0,
        waiting_until=0.0,
        asked_gate="",
        agent_at_work="",
        unusable_agents=(),
        lacked_login=False,
    )
    grants = record.grants._replace(
        may_push=False,
        approved_step="",
        search_path="",
        waits_for="",
        plan_file=os.path.basename(record.grants.plan_file),
    )
    return Record(record.key, record.seen, progress, grants)
