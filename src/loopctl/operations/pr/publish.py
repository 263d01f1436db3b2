"""Carry out the plan of `pr`. Each step can be repeated, so a `pr` that was killed is simply run again."""

from enum import StrEnum
from typing import NamedTuple

from loopctl.git.admin_files import git_dir_of
from loopctl.loops.pull_request import Published, note_published, what_is_published
from loopctl.operations.pr.description import body_from
from loopctl.operations.pr.gh import GhError, GitHub
from loopctl.operations.pr.plan import PrPlan, existing_pull_request
from loopctl.operations.pr.remotes import push_branch
from loopctl.repository import Repository


class Action(StrEnum):
    OPEN = "open"
    UPDATE = "update"
    PUSH_ONLY = "push"
    NONE = "none"
    """The pull request is merged already."""


class Result(NamedTuple):
    action: Action
    url: str
    body: str | None
    """None where no body is written: there is no pull request, or a person's words would be lost."""


def expected_result(repo: Repository, plan: PrPlan) -> Result:
    if plan.github is None:
        return Result(Action.PUSH_ONLY, what_is_published(repo, plan.entry).url, None)
    if plan.existing is None:
        return Result(Action.OPEN, "", body_from(plan.steps))
    if plan.is_merged:
        return Result(Action.NONE, plan.existing.url, None)
    return Result(Action.UPDATE, plan.existing.url, body_from(plan.steps, plan.existing.body))


def publish(repo: Repository, plan: PrPlan) -> Result:
    entry = plan.entry
    result = expected_result(repo, plan)
    if not plan.is_merged:
        # A pre-push hook is meant to see the files that are pushed.
        checkout = entry.worktree if git_dir_of(repo, entry.worktree) else repo.root
        push_branch(checkout, plan.remotes.push_to, plan.branch, plan.tip)
    note_published(repo, entry, Published(result.url, plan.tip))
    if plan.github is None or plan.is_merged:
        return result
    try:
        result = _open_or_update(plan.github, plan)
    except GhError as error:
        raise GhError(f"{plan.branch} is pushed to {plan.remotes.push_to}, but {error.message}", error.hint) from None
    note_published(repo, entry, Published(result.url, plan.tip))
    return result


def _open_or_update(github: GitHub, plan: PrPlan) -> Result:
    # A push can take minutes, in which a person may have edited the body.
    existing = existing_pull_request(github, plan.base, plan.tip)
    if existing is None:
        body = body_from(plan.steps)
        return Result(Action.OPEN, github.create(plan.base, plan.title, body or ""), body)
    body = body_from(plan.steps, existing.body)
    if body is not None and body.split() != existing.body.split():
        github.set_body(existing, body)
    return Result(Action.UPDATE, existing.url, body)
