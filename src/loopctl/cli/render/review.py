"""What `status ID` says of a loop's steps and its work, in words and in JSON."""

from typing import Any

from loopctl.cli import output
from loopctl.cli.render.findings import findings_json
from loopctl.cli.render.wrapping import hanging, keep_end
from loopctl.driver.event_text import left_running_lines
from loopctl.driver.finding_text import finding_line, finding_lines
from loopctl.loops.history.findings import Finding, Kind
from loopctl.loops.reviews import Verdict
from loopctl.loops.step_history import Outcome, StepReport
from loopctl.operations.review import ChangedFile, Review, Work
from loopctl.system.printable import argument, counted, time_text

_ALL_STEPS_UP_TO = 40
_FIRST_STEPS = 3
_LATEST_STEPS = 15
_NEXT_STEPS = 3
_FLAGGED_STEPS = 15
_LINES_IN_A_LIST = 20
_INDENT = "  "
_SHORT_ID = 10
_NARROWEST_PATH = 20


def review_json(review: Review) -> dict[str, Any]:
    work = review.work
    return {
        "base": review.base or None,
        "steps": [_step_json(step, _findings_of(step, review)) for step in review.steps],
        "review": _verdict_json(review.verdict) if review.verdict else None,
        "findings": findings_json(review.findings),
        "commits": [{"id": commit.id, "subject": commit.subject} for commit in work.commits],
        "files": [_file_json(file) for file in work.files],
        "uncommitted": work.uncommitted,
        "still_running": [{"pids": list(one.pids), "command": one.command} for one in review.still_running],
        "work_unknown": work.problem or None,
    }


def review_lines(review: Review, loop_id: str, width: int) -> list[str]:
    """Each section begins with an empty line."""
    sections = [_step_lines(review, width), _failed_review_lines(review.verdict, width), _warning_lines(review, width)]
    if review.work.problem:
        sections.append(hanging("", f"Its commits and changes can't be shown: {review.work.problem}", width))
    else:
        sections += [
            _commit_lines(review, width),
            _change_lines(review, loop_id, width),
            _uncommitted_lines(review.work, width),
        ]
    if review.still_running:
        sections.append(left_running_lines(review.still_running))
    return [line for section in sections if section for line in ("", *section)]


def verdict_text(verdict: Verdict) -> str:
    text = f"{verdict.word} in round {verdict.round}"
    return f"{text}, before the latest task" if verdict.is_outdated else text


def _verdict_json(verdict: Verdict) -> dict[str, Any]:
    return {
        "verdict": verdict.word,
        "round": verdict.round,
        "findings": verdict.findings,
        "outdated": verdict.is_outdated,
    }


def _failed_review_lines(verdict: Verdict | None, width: int) -> list[str]:
    if verdict is None or verdict.word != "FAIL" or verdict.is_outdated:
        return []
    findings = [text for text in verdict.findings.splitlines() if text.strip()]
    lines = ["The review found:"]
    for text in findings[:_LINES_IN_A_LIST]:
        lines += hanging(f"{_INDENT}| ", text, width, repeat_start=True)
    return lines + _gap_lines(_INDENT, len(findings[_LINES_IN_A_LIST:]))


def _step_json(step: StepReport, findings: list[Finding]) -> dict[str, Any]:
    return {
        "number": step.number,
        "title": step.title,
        "outcome": step.outcome.value,
        "turns": step.turns,
        "seconds": round(step.seconds, 3),
        "tokens": step.tokens,
        "cost": round(step.cost, 6),
        "agents": list(step.agents),
        "summary": step.summary,
        "findings": [finding.kind.value for finding in findings],
    }


def _file_json(file: ChangedFile) -> dict[str, Any]:
    return {"path": file.path, "added": file.added, "deleted": file.deleted, "renamed_from": file.renamed_from or None}


def _findings_of(step: StepReport, review: Review) -> list[Finding]:
    return review.findings_by_step.get(step.step_id, [])


def _step_lines(review: Review, width: int) -> list[str]:
    if not review.steps:
        return []
    shown = _steps_to_show(review)
    has_tasks = review.steps[0].number is not None
    headings = ["#", "OUTCOME", "TURNS", "TIME", "COST"]
    cells = [_step_cells(review.steps[index], index, has_tasks=has_tasks) for index in shown]
    if review.names_agents:
        headings.append("AGENT")
        cells = [(*row, ", ".join(review.steps[index].agents) or "-") for row, index in zip(cells, shown, strict=True)]
    headings.append("TASK" if has_tasks else "STEP")
    # The dot keeps the last padding from being stripped, so that the titles line up.
    rows = [(*row, ".") for row in cells]
    heading, *starts = output.aligned([tuple(headings), *rows])

    lines = [heading]
    margin = " " * heading.index("OUTCOME")
    for index, start, before in zip(shown, starts, [-1, *shown], strict=False):
        lines += _gap_lines(margin, index - before - 1)
        step = review.steps[index]
        lines += hanging(start.removesuffix("."), step.title, width)
        for text in step.summary.splitlines():
            lines += hanging(f"{margin}| ", text, width, repeat_start=True)
        for finding in _findings_of(step, review):
            lines += hanging(f"{margin}Warning: ", finding_line(finding, "this step"), width)
    return lines + _gap_lines(margin, len(review.steps) - shown[-1] - 1)


def _step_cells(step: StepReport, index: int, *, has_tasks: bool) -> tuple[str, ...]:
    number = step.number if has_tasks else index + 1
    return (
        str(number or "-"),
        step.outcome,
        str(step.turns or "-"),
        time_text(step.seconds) if step.seconds else "-",
        f"${step.cost:.2f}" if step.cost else "-",
    )


def _steps_to_show(review: Review) -> list[int]:
    """Of a long loop, choose the first steps, the flagged ones, and those around the last that ran."""
    indices = range(len(review.steps))
    if len(indices) <= _ALL_STEPS_UP_TO:
        return list(indices)
    current = next((index for index in indices if review.steps[index].is_current), indices[-1])
    around_it = indices[max(current - _LATEST_STEPS, 0) : current + _NEXT_STEPS + 1]
    flagged = [index for index in indices if _needs_a_look(review.steps[index], review)]
    return sorted({*indices[:_FIRST_STEPS], *flagged[:_FLAGGED_STEPS], *around_it})


def _needs_a_look(step: StepReport, review: Review) -> bool:
    return step.outcome is Outcome.UNFINISHED or bool(_findings_of(step, review))


def _gap_lines(margin: str, left_out: int) -> list[str]:
    return [f"{margin}... {left_out:,} more, which --json lists"] if left_out else []


def _warning_lines(review: Review, width: int) -> list[str]:
    """Give the findings that stand under no step. What is uncommitted has a section of its own."""
    shown_ids = {review.steps[index].step_id for index in _steps_to_show(review)}
    others = [one for one in review.findings if one.step_id not in shown_ids and one.kind is not Kind.UNCOMMITTED]
    return [line for text in finding_lines(others) for line in hanging("Warning: ", text, width)]


def _commit_lines(review: Review, width: int) -> list[str]:
    commits = review.work.commits
    if not commits:
        return ["No commits"]
    lines = [f"{counted(len(commits), 'commit')}:"]
    if earlier := commits[:-_LINES_IN_A_LIST]:
        lines.append(f"{_INDENT}... {len(earlier):,} earlier, which --json lists")
    for commit in commits[-_LINES_IN_A_LIST:]:
        lines += hanging(f"{_INDENT}{commit.id[:_SHORT_ID]}  ", commit.subject, width)
    return lines


def _change_lines(review: Review, loop_id: str, width: int) -> list[str]:
    files = review.work.files
    if not files:
        return [] if review.work.uncommitted else ["No files changed"]
    added = sum(file.added or 0 for file in files)
    deleted = sum(file.deleted or 0 for file in files)
    lines = [f"{counted(len(files), 'file')} changed, +{added:,} -{deleted:,} (loopctl diff {argument(loop_id)}):"]

    largest = set(sorted(files, key=lambda file: -(file.added or 0) - (file.deleted or 0))[:_LINES_IN_A_LIST])
    shown = [file for file in files if file in largest]
    room = max(width - max(len(_lines_changed(file)) for file in shown) - 2 * len(_INDENT), _NARROWEST_PATH)
    rows = [(keep_end(_file_name(file), room), _lines_changed(file)) for file in shown]
    lines += [_INDENT + row for row in output.aligned(rows)]
    if len(files) > len(shown):
        lines.append(f"{_INDENT}... {len(files) - len(shown):,} more, none of them larger")
    return lines


def _file_name(file: ChangedFile) -> str:
    return f"{file.renamed_from} => {file.path}" if file.renamed_from else file.path


def _lines_changed(file: ChangedFile) -> str:
    return "binary" if file.added is None else f"+{file.added} -{file.deleted}"


def _uncommitted_lines(work: Work, width: int) -> list[str]:
    if not work.uncommitted:
        return []
    heading = f"{counted(len(work.uncommitted), 'file')} uncommitted"
    if work.checkpoint_id:
        heading += f", and only in checkpoint {work.checkpoint_id}"
    lines = [f"{heading}:"]
    room = max(width - len(_INDENT), _NARROWEST_PATH)
    lines += [_INDENT + keep_end(path, room) for path in work.uncommitted[:_LINES_IN_A_LIST]]
    if rest := work.uncommitted[_LINES_IN_A_LIST:]:
        lines.append(f"{_INDENT}... {len(rest):,} more, which --json lists")
    return lines
