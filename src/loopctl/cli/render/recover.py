"""Word what `recover` did or would do, as text and as JSON."""

from loopctl.operations.recover import Outcome, Planned, Repaired
from loopctl.repository import Repository
from loopctl.worktrees.diagnose.damage import Diagnosis


def outcome_lines(repo: Repository, outcome: Planned | Repaired) -> list[str]:
    if isinstance(outcome, Repaired):
        return outcome.receipt.lines()
    diagnosis = outcome.diagnosis
    lines = [_headline(repo, diagnosis)]
    if not diagnosis.healthy:
        lines.append(f"Would {diagnosis.remedy}")
    lines += diagnosis.notes
    return lines


def outcome_json(outcome: Outcome) -> dict[str, object]:
    if isinstance(outcome, Repaired):
        return outcome.receipt.as_json()
    if isinstance(outcome, Planned):
        return outcome.diagnosis.as_json()
    return {**outcome.diagnosis.as_json(), "error": outcome.error.message}


def numbered_lines(repo: Repository, diagnoses: list[Diagnosis]) -> list[str]:
    return [f"{number:>3}  {_headline(repo, diagnosis)}" for number, diagnosis in enumerate(diagnoses, 1)]


def _headline(repo: Repository, diagnosis: Diagnosis) -> str:
    return f"{repo.shown(diagnosis.path)}: {diagnosis.summary}"
