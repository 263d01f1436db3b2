"""Word what `install-hooks` and `uninstall-hooks` did, or would do."""

from loopctl.install.plan import InstallPlan


def plan_as_json(plan: InstallPlan, *, dry_run: bool) -> dict[str, object]:
    return {"dry_run": dry_run, "changes": plan.changes, "notes": plan.notes}


def plan_lines(plan: InstallPlan, *, dry_run: bool, if_unchanged: str) -> list[str]:
    if not plan.changes:
        heading = if_unchanged
    elif dry_run:
        heading = "Would:"
    else:
        heading = "Done:"
    changes = [f"  {change}" for change in plan.changes]
    notes = [f"Note: {note}" for note in plan.notes]
    return [heading, *changes, *notes]
