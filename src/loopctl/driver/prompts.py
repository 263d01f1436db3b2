"""The prompt for a step: enough for an agent with no transcript, and bounded whatever the history."""

import os
from collections.abc import Mapping
from string import Template

from loopctl.checkpoints.history import read_checkpoints
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.driver.outbox import OUR_FOLDER
from loopctl.git.program import try_git
from loopctl.loops.model import Loop, Step
from loopctl.loops.record import Record
from loopctl.repository import Repository

APPROVED = "APPROVED"
_TEMPLATES = os.path.join(os.path.dirname(__file__), "templates")
_SECTION_CHARACTERS = 6000
_STATUS_LINES = 60
_CHECKPOINTS_SEARCHED = 10


def step_prompt(repo: Repository, loop: Loop, step: Step, record: Record, *, person_present: bool) -> str:
    values = {
        "loop": loop.id,
        "title": step.title,
        "worktree": loop.worktree,
        "outbox": record.outbox,
        "promise": step.promise,
        "documents": ", ".join(map(os.path.basename, step.documents)),
        "audience": _fill("with_person" if person_present else "without_person", {}),
        "committing": f"Commit your work on the branch {loop.branch}." if loop.branch else "",
        "pushing": _pushing(loop, step, record)
        if record.allows_push(loop)
        else "Push nothing, and open no pull request.",
    }
    history = {
        "What earlier steps did": "\n".join(record.summaries),
        "The latest note on a checkpoint": _latest_note(repo, loop.worktree),
        **_worktree_sections(repo, loop),
        "Why the last turn did not complete this step": record.feedback,
    }
    return _fill(
        "frame",
        values
        | {
            "brief": _fill_file(step.template, {**values, **step.fields}),
            "sections": _sections(step.references, record.outbox) + _sections(history),
            "ending": _fill("promise" if step.promise else "endless", values),
        },
    )


def approval_prompt(loop: Loop, step: Step) -> str:
    values = {"loop": loop.id, "gate": step.gate, "promise": APPROVED, "sections": _sections(step.references)}
    return _fill("approval", values)


def long_references(step: Step) -> dict[str, str]:
    """The texts that a prompt can only quote in part, by their name in the outbox."""
    return {_reference_file(name): text for name, text in step.references.items() if len(text) > _SECTION_CHARACTERS}


def _latest_note(repo: Repository, worktree: str) -> str:
    recent = read_checkpoints(repo, WorktreeStore(repo, worktree).refs, limit=_CHECKPOINTS_SEARCHED)
    return next((checkpoint.message for checkpoint in recent if checkpoint.message), "")


def _pushing(loop: Loop, step: Step, record: Record) -> str:
    if not step.publishes:
        return "Leave pushing to a later step."
    if loop.pull_request:
        return f"When the work is committed, push it to update the pull request {loop.pull_request}."
    return f"When the work is committed, push it, open a pull request, and write its URL to {record.outbox}/pr_url."


def _worktree_sections(repo: Repository, loop: Loop) -> dict[str, str]:
    status = (try_git(loop.worktree, "-c", "color.ui=never", "status", "--short", "--branch") or "").split("\n")[1:]
    more = [f"... and {len(status) - _STATUS_LINES} more"] if len(status) > _STATUS_LINES else []
    sections = {"Uncommitted in the worktree": "\n".join(status[:_STATUS_LINES] + more) or "Nothing."}
    main = try_git(repo.root, "rev-parse", "HEAD") if loop.worktree != repo.root else None
    if main and (base := try_git(loop.worktree, "merge-base", "HEAD", main)):
        commits = try_git(loop.worktree, "log", "--format=%h %<(100,trunc)%s", "-15", f"{base}..HEAD") or "None yet."
        sections[f"Latest commits since {base[:12]}, where the branch began"] = "\n".join(
            map(str.rstrip, commits.split("\n"))
        )
    return sections


def _sections(texts: Mapping[str, str], outbox: str = "") -> str:
    return "".join(f"## {name}\n\n{_clipped(name, text, outbox)}\n\n" for name, text in texts.items() if text)


def _clipped(name: str, text: str, outbox: str) -> str:
    if len(text) <= _SECTION_CHARACTERS:
        return text
    half = _SECTION_CHARACTERS // 2
    whole = f"; read all of it in {os.path.join(outbox, _reference_file(name))}" if outbox else ""
    return f"{text[:half]}\n\n[The middle is left out{whole}]\n\n{text[-half:]}"


def _reference_file(name: str) -> str:
    return f"{OUR_FOLDER}{name.replace(' ', '-')}"


def _fill(template: str, values: Mapping[str, str]) -> str:
    return _fill_file(os.path.join(_TEMPLATES, f"{template}.md"), values)


def _fill_file(path: str, values: Mapping[str, str]) -> str:
    with open(path, encoding="utf-8") as file:
        text = file.read().replace("$sections\n\n", "${sections}")
    return Template(text).substitute(values).strip()
