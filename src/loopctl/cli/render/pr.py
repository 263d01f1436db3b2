"""What `pr` says of its plan and its result."""

from typing import Any
from urllib.parse import quote

from loopctl.driver.finding_text import finding_lines
from loopctl.driver.lending_text import some_of
from loopctl.loops.model import Standing
from loopctl.operations.pr.plan import Obstacle, PrPlan
from loopctl.operations.pr.publish import Action, Result
from loopctl.system.printable import argument, counted


def warnings(plan: PrPlan, result: Result) -> list[str]:
    found = []
    if plan.entry.record.seen.standing is not Standing.DONE:
        found.append(f"Loop {plan.entry.id} is not done")
    if plan.uncommitted:
        found.append(f"Uncommitted, and so not in the pull request: {some_of(plan.uncommitted)}")
    found += finding_lines(plan.findings)
    if plan.inherited and not plan.is_merged:
        found.append(f"The branch also holds the work of {plan.entry.record.grants.after_id}, which {plan.base} lacks")
    if plan.unpushed_of_base and not plan.is_merged:
        commits = counted(plan.unpushed_of_base, "commit")
        found.append(f"The branch also holds {commits} of {plan.base} that {plan.remotes.target}/{plan.base} lacks")
    if result.action is Action.UPDATE and result.body is None:
        found.append("The description stays as it is, since renewing it would lose what a person wrote")
    return found


def plan_lines(plan: PrPlan, result: Result) -> list[str]:
    if result.action is Action.NONE:
        return [f"The pull request {result.url} is merged already"]
    lines = [f"Would push {plan.branch} to {plan.remotes.push_to}"]
    if result.action is Action.OPEN:
        lines.append(f"Would open a pull request into {plan.base} of {plan.hosted}: {plan.title}")
    elif result.action is Action.UPDATE:
        lines.append(f"Would update the pull request {result.url}")
    return lines


def result_lines(plan: PrPlan, result: Result) -> list[str]:
    if result.action is Action.NONE:
        return [f"The pull request {result.url} is merged already"]
    lines = [f"Pushed {plan.branch} to {plan.remotes.push_to}"]
    if result.action is Action.OPEN:
        lines.append(f"Opened the pull request {result.url}")
    elif result.action is Action.UPDATE:
        lines.append(f"Updated the pull request {result.url}")
    return lines


def what_is_left(plan: PrPlan, result: Result) -> list[str]:
    name = argument(plan.entry.id)
    if result.action is Action.NONE:
        return [f"Pull {plan.base}, then run `loopctl clean {name}`."]
    if plan.obstacle is None:
        return []
    missing = f"The description of {result.url} is not updated" if result.url else "No pull request is opened"
    by_hand = f"Open one from {plan.branch} into {plan.base} on the remote's own site."
    if plan.hosted is None or plan.obstacle is Obstacle.NOT_HOSTED:
        lines = [f"{missing}, because the remote is not on GitHub."]
    elif plan.obstacle is Obstacle.NO_GH:
        lines = [
            f"{missing}, because gh is not installed.",
            f"For GitHub, install it and run `loopctl pr {name}` again.",
        ]
    else:
        host = plan.hosted.host
        lines = [
            f"{missing}, because gh is not logged in to {host}, or can't reach it.",
            f"If that is a GitHub server, run `gh auth login --hostname {host}`, then `loopctl pr {name}` again.",
        ]
    if plan.hosted and plan.hosted.host == "github.com" and plan.remotes.push_to == plan.remotes.target:
        by_hand = f"You can also open it at https://{plan.hosted}/compare/{quote(plan.base)}...{quote(plan.branch)}"
    return lines if result.url else [*lines, by_hand]


def result_json(plan: PrPlan, result: Result, *, applied: bool) -> dict[str, Any]:
    return {
        "id": plan.entry.id,
        "branch": plan.branch,
        "commit": plan.tip,
        "base": plan.base,
        "remote": plan.remotes.push_to,
        "action": result.action,
        "pr_url": result.url or None,
        "title": plan.title,
        "body": result.body,
        "obstacle": plan.obstacle,
        "uncommitted": plan.uncommitted,
        "warnings": warnings(plan, result),
        "applied": applied,
    }
