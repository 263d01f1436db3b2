"""The rounds of `--review`. Each review is a task after the last, and a failed one's findings are the next task."""

from loopctl.loops import reviews
from loopctl.loops.formats.tasks.session import SKIPPED, Session, SessionTask
from loopctl.loops.model import Step, TurnResult

_ROUNDS = 3
_DOCUMENT = "review.md"
_FINDINGS_CHARACTERS = 20_000


def needs_review(session: Session) -> bool:
    """Tell whether the last task that ran has had no review after it."""
    completed = session.completed_tasks()
    return bool(completed) and (not completed[-1].is_review or bool(completed[-1].get("outdated")))


def outdate_review(session: Session) -> None:
    """Call this when a task is complete. One that was run again stands before the review, and is newer all the same."""
    last = session.completed_tasks()[-1]
    if last.is_review:
        last.set("outdated", True)


def add_review(session: Session) -> None:
    last = last_verdict(session)
    number = last.round + 1 if last and last.word == "FAIL" else 1
    name = "Review the branch" if number == 1 else f"Review the branch, round {number}"
    session.append_task({"name": name, "status": "pending", "reviewRound": number})


def skip_open_reviews(session: Session) -> None:
    for task in session.tasks:
        if task.is_review and task.is_open:
            task.set("status", SKIPPED)


def as_review(step: Step, session: Session) -> Step:
    last = last_verdict(session)
    references = {
        "The plan's tasks": "\n\n".join(map(_as_planned, _reviewed_tasks(session))),
        **{name: text for name, text in step.references.items() if name != "Tasks already complete"},
        reviews.LAST_FINDINGS: last.findings if last and last.word == "FAIL" else "",
    }
    return step._replace(
        promise=reviews.PROMISE,
        template=reviews.TEMPLATE,
        fields={"subject": "the branch's diff", "standard": "the plan"},
        references=references,
        documents=(_DOCUMENT,),
        publishes=False,
        is_review=True,
    )


def verdict_in(result: TurnResult) -> str:
    return reviews.verdict_of(_findings_in(result)) or reviews.verdict_of(result.reply)


def take_review(session: Session, task: SessionTask, result: TurnResult) -> str:
    """Store the verdict, and make a task of a failure. Return why the person must decide now, if they must."""
    from loopctl.loops.messages import without_signals  # Hooks import the formats, and seldom end a review.

    verdict = verdict_in(result)
    findings = without_signals(_findings_in(result))[:_FINDINGS_CHARACTERS]
    task.delete("outdated")
    task.set("verdict", verdict)
    task.set("findings", findings)
    if verdict != "FAIL":
        return ""
    objective = f"A review of the branch found this. Fix each point, or say why it is mistaken.\n\n{findings}"
    session.append_task(
        {"name": "Fix what the review found", "objective": objective, "status": "pending", "fixesReview": True}
    )
    number = task.number("reviewRound") or 1
    # Whoever resumes the loop gives it as many rounds again.
    return f"the review still fails after {number} rounds" if number % _ROUNDS == 0 else ""


def last_verdict(session: Session) -> reviews.Verdict | None:
    for task in reversed(session.completed_tasks()):
        if task.is_review and task.text("verdict"):
            number = task.number("reviewRound") or 1
            return reviews.Verdict(task.text("verdict"), number, task.text("findings"), needs_review(session))
    return None


def _findings_in(result: TurnResult) -> str:
    document = result.files.get(_DOCUMENT, b"").decode("utf-8-sig", "replace").strip()
    return document or reviews.as_document(result.reply)


def _reviewed_tasks(session: Session) -> list[SessionTask]:
    return [task for task in session.completed_tasks() if not task.is_of_review]


def _as_planned(task: SessionTask) -> str:
    parts = [task.text(field) for field in ("objective", "constraints", "successCriteria")]
    return "\n\n".join(
        [f"### Task {task.ordinal}: {task.name}", *(part for part in parts if part not in ("", task.name))]
    )
