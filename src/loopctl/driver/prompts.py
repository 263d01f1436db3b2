"""Write the prompt for a step: enough for an agent with no transcript, and bounded whatever the history."""

import os
from collections.abc import Mapping
from string import Template

from loopctl.driver.message_text import as_block_quote, notice_of_later_messages, prompt_section
from loopctl.driver.outbox import given_path
from loopctl.driver.plan_for_agent import where_to_read_plan
from loopctl.driver.surroundings import surroundings
from loopctl.git.program import try_git
from loopctl.loops.checkpoint_note import latest_note
from loopctl.loops.messages import Messages
from loopctl.loops.model import Loop, Step
from loopctl.loops.record.transitions import Record

APPROVED = "APPROVED"
"""What an agent promises when the person has said yes to a gate."""

_TEMPLATES = os.path.join(os.path.dirname(__file__), "templates")
_SECTION_CHARACTERS = 6000
_STATUS_LINES = 60


def prompt_for(loop: Loop, step: Step, record: Record, messages: Messages) -> str:
    if record.needs_approval(step):
        return _approval_prompt(loop, step, record, messages)
    return _step_prompt(loop, step, record, messages)


def long_references(step: Step) -> dict[str, str]:
    """Return the texts that a prompt can quote only in part, by the names of the files that it points at."""
    return {_file_name(name): text for name, text in step.references.items() if len(text) > _SECTION_CHARACTERS}


def _approval_prompt(loop: Loop, step: Step, record: Record, messages: Messages) -> str:
    sections = _sections(step.references) + prompt_section(messages, record)
    values = {"loop": loop.id, "gate": step.gate, "promise": APPROVED, "sections": sections}
    return _fill(_template("approval"), values)


def _step_prompt(loop: Loop, step: Step, record: Record, messages: Messages) -> str:
    audience = "with_person" if record.conversation_drives else "without_person"
    values = {
        "loop": loop.id,
        "title": step.title,
        "worktree": loop.worktree,
        "outbox": record.local.outbox,
        "promise": step.promise,
        "documents": ", ".join(os.path.basename(name) for name in step.documents),
        "audience": _fill(_template(audience), {}),
        "committing": f"Commit your work on the branch {loop.branch}." if loop.branch else "",
        "pushing": _pushing(loop, step, record),
    }
    history = {
        "While you work": notice_of_later_messages(record),
        "The plan": where_to_read_plan(record, loop.worktree),
        "What earlier steps did": "\n".join(record.progress.summaries),
        "The latest note on a checkpoint": as_block_quote(latest_note(loop)),
        "Uncommitted in the worktree": _uncommitted(loop.worktree),
        **_commits_section(loop),
        "Why the last turn did not complete this step": _feedback(record, messages),
    }
    parts = {
        "brief": _fill(step.template, {**values, **step.fields}),
        "sections": _sections(step.references, record.local.outbox)
        + _sections(surroundings(loop, step, record) | history)
        + prompt_section(messages, record),
        "ending": _fill(_template("promise" if step.promise else "endless"), values),
    }
    return _fill(_template("frame"), values | parts)


def _pushing(loop: Loop, step: Step, record: Record) -> str:
    if not record.allows_push(loop) or step.is_review:
        return "Push nothing, and open no pull request."
    if not step.publishes:
        return "Leave pushing to a later step."
    if loop.pull_request:
        return f"When the work is committed, push it to update the pull request {loop.pull_request}."
    url_file = f"{record.local.outbox}/pr_url"
    return f"When the work is committed, push it, open a pull request, and write its URL to {url_file}."


def _feedback(record: Record, messages: Messages) -> str:
    """Leave out a question that was answered, since it stands with its answer among the messages."""
    feedback = record.progress.feedback
    is_answered = any(feedback.endswith(message.question) for message in messages.standing if message.question)
    return "" if is_answered else feedback


def _uncommitted(worktree: str) -> str:
    # The branch's line is asked for only so that stripping the output spares the first file's leading space.
    status = try_git(worktree, "-c", "color.ui=never", "status", "--short", "--branch") or ""
    _branch, *files = status.split("\n")
    if len(files) > _STATUS_LINES:
        files = [*files[:_STATUS_LINES], f"... and {len(files) - _STATUS_LINES} more"]
    return "\n".join(files) or "Nothing."


def _commits_section(loop: Loop) -> dict[str, str]:
    base = _where_branch_began(loop)
    if not base:
        return {}
    log = try_git(loop.worktree, "log", "--format=%h %<(100,trunc)%s", "-15", f"{base}..HEAD") or "None yet."
    commits = "\n".join(line.rstrip() for line in log.split("\n"))
    return {f"Latest commits since {base[:12]}, where the branch began": commits}


def _where_branch_began(loop: Loop) -> str | None:
    if loop.worktree == loop.repo.root:
        return None
    main = try_git(loop.repo.root, "rev-parse", "HEAD")
    return try_git(loop.worktree, "merge-base", "HEAD", main) if main else None


def _sections(texts: Mapping[str, str], outbox: str = "") -> str:
    """Given the outbox, a section that is cut short points at its whole text there."""
    return "".join(f"## {name}\n\n{_clipped(name, text, outbox)}\n\n" for name, text in texts.items() if text)


def _clipped(name: str, text: str, outbox: str) -> str:
    if len(text) <= _SECTION_CHARACTERS:
        return text
    notice = "The middle is left out"
    if outbox:
        notice += f"; read all of it in {given_path(outbox, _file_name(name))}"
    half = _SECTION_CHARACTERS // 2
    return f"{text[:half]}\n\n[{notice}]\n\n{text[-half:]}"


def _file_name(reference: str) -> str:
    return reference.replace(" ", "-")


def _template(name: str) -> str:
    return os.path.join(_TEMPLATES, f"{name}.md")


def _fill(path: str, values: Mapping[str, str]) -> str:
    with open(path, encoding="utf-8") as file:
        # Each section brings its own blank line, so that no sections leave no gap.
        text = file.read().replace("$sections\n\n", "${sections}")
    return Template(text).substitute(values).strip()
