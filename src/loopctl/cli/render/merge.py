"""What `merge` says of its plan and its result."""

import os
from typing import Any

from loopctl.cli import output
from loopctl.cli.render.findings import findings_json
from loopctl.driver.lending_text import some_of
from loopctl.operations.merge.merge import Merged
from loopctl.operations.merge.plan import MergeOptions, MergePlan
from loopctl.repository import Repository
from loopctl.system.printable import argument, counted


def plan_lines(repo: Repository, plan: MergePlan, options: MergeOptions) -> list[str]:
    if plan.has_work:
        heading = f"Merge {plan.branch} into {plan.base}:"
        steps = _landing_lines(repo, plan, options)
    else:
        heading = f"Nothing to merge: {plan.branch} has no work that {plan.base} lacks"
        steps = []
    steps += [f"Leave out {path} ({why})" for path, why in plan.leftovers.left_out.items()]
    steps += _cleaning_lines(repo, plan, options)
    return [heading, *(f"  {step}" for step in steps)]


def _landing_lines(repo: Repository, plan: MergePlan, options: MergeOptions) -> list[str]:
    lines = []
    if plan.repair:
        lines.append(f"Repair {repo.shown(plan.repair.path)}: {plan.repair.summary}")
    if plan.concludes_merge:
        lines.append("Conclude the merge that is under way in the loop's worktree")
    elif plan.leftovers.work or plan.repair:
        lines.append(f"Commit what was left over: {some_of(plan.leftovers.work) or 'whatever the repair brings back'}")
    if plan.new_on_base:
        lines.append(f"Bring in {counted(plan.new_on_base, 'new commit')} of {plan.base}, in the loop's worktree")
    lines += [f"Verify: {command}" for command in plan.verify]
    if not plan.verify:
        lines.append("Test nothing, as there is no verify command; --verify CMD gives one")
    # What a repair brings back can't be counted beforehand.
    commits = "its work" if plan.repair else counted(plan.commits + bool(plan.leftovers.work), "commit")
    lines.append(f"Land {commits} on {plan.base}" + (", squashed into one" if options.squash else ""))
    if plan.inherited:
        after_id = plan.entry.record.grants.after_id
        source = f"the work of {after_id}" if after_id else "what the loop began from"
        lines.append(f"  That includes {source}: {counted(plan.inherited, 'commit')} that {plan.base} lacks")
    return lines


def _cleaning_lines(repo: Repository, plan: MergePlan, options: MergeOptions) -> list[str]:
    if plan.cleans_up:
        lines = [f"Clean up the loop, its logs, {repo.shown(plan.entry.worktree)} and its branch"]
        if plan.unsaved:
            lines.append(f"  No checkpoint will hold {some_of([path for path, _why in plan.unsaved])}")
        return lines
    if options.keep:
        return []
    if not plan.entry.finished:
        return [f"Keep the loop, which is not finished ({plan.entry.record.seen.progress_text})"]
    if any(finding.is_work_elsewhere for finding in plan.findings):
        return ["Keep the loop, since some of its work is not on its branch"]
    return ["Keep the loop, since its worktree has the only copy of what is left out"]


def plan_json(plan: MergePlan, options: MergeOptions) -> dict[str, Any]:
    return {
        "id": plan.entry.id,
        "branch": plan.branch,
        "base": plan.base,
        "squash": options.squash,
        "commits": plan.commits,
        "inherited": plan.inherited,
        "new_on_base": plan.new_on_base,
        "uncommitted": plan.leftovers.work,
        "left_out": [{"path": path, "why": why} for path, why in plan.leftovers.left_out.items()],
        "verify": list(plan.verify),
        "findings": findings_json(plan.findings),
    }


def result_json(merged: Merged) -> dict[str, Any]:
    return {"commit": merged.commit or None, "cleaned": merged.cleaned, "kept": [str(kept) for kept in merged.kept]}


def show_result(repo: Repository, merged: Merged, stood_in: str) -> None:
    plan = merged.plan
    if merged.commit:
        output.say(f"Merged {plan.entry.id} into {plan.base}, which is now at {merged.commit[:7]}")
    elif plan.has_work:
        output.say(f"{plan.base} has all the work of {plan.entry.id} already")
    if merged.cleaned:
        output.say(f"Cleaned up {plan.entry.id}")
    output.note(*(f"Kept {kept}" for kept in merged.kept))
    if not os.path.isdir(stood_in):
        output.note(f"The folder that you stand in is gone: cd {argument(repo.root)}")
