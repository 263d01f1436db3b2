"""Make the commit that the base is to move to. It has the files of the branch's tip, and the base as first parent."""

from loopctl.loops.discovery import LoopEntry
from loopctl.loops.step_history import StepReport, step_reports
from loopctl.loops.untrusted_values import fold
from loopctl.operations.merge.bring_in import commit_tree
from loopctl.operations.merge.workbench import Workbench
from loopctl.repository import Repository
from loopctl.system.printable import line

_STEPS_LISTED = 100
_SUBJECT_CHARACTERS = 72


def merge_commit(bench: Workbench, entry: LoopEntry, base_tip: str, tip_before: str) -> str:
    """Return the branch's tip, after moving it to a merge commit unless the base can simply advance to it.

    `tip_before` is the tip before the base was brought in. The base's own line of first parents stays unbroken.
    """
    tip = bench.head
    first_parents = bench.git.text("rev-list", "--first-parent", "--parents", f"{base_tip}..{tip}").split("\n")
    if tip == base_tip or first_parents[-1].split()[1:2] == [base_tip]:
        return tip
    # The merge that brought the base in is replaced, where it is new and nothing followed it.
    _tip, *parents = first_parents[0].split()
    is_own_merge = len(parents) == 2 and parents[0] == tip_before
    subject = line(f"Merge branch '{bench.branch}'")
    message = f"{subject}\n\n{_completed_steps(bench.run.repo, entry)}".strip()
    landing = commit_tree(bench, tip, [base_tip, tip_before if is_own_merge else tip], message)
    _move_branch(bench, landing, expected=tip)
    return landing


def squash_commit(bench: Workbench, entry: LoopEntry, base_tip: str) -> str:
    message = f"{_subject(bench.run.repo, entry)}\n\n{_completed_steps(bench.run.repo, entry)}".strip()
    return commit_tree(bench, "HEAD", [base_tip], message)


def note_squash_on_branch(bench: Workbench, squashed: str) -> None:
    """Let a branch that goes on share history with its squash, so that its next merge holds only what is new."""
    tip = bench.head
    subject = line(f"Note that {bench.base} holds the work of {bench.branch} so far")
    _move_branch(bench, commit_tree(bench, tip, [tip, squashed], subject), expected=tip)


def _move_branch(bench: Workbench, commit: str, *, expected: str) -> None:
    bench.as_user().run("update-ref", "-m", "loopctl merge", f"refs/heads/{bench.branch}", commit, expected)


def _subject(repo: Repository, entry: LoopEntry) -> str:
    titles = [fold(step.title) for step in _work_done(repo, entry)]
    subject = entry.id
    if len(titles) == 1:
        subject = titles[0]
    elif titles:
        subject = f"{entry.id}: {titles[0]}, and {len(titles) - 1} more"
    if len(subject) > _SUBJECT_CHARACTERS:
        subject = subject[: _SUBJECT_CHARACTERS - len("...")] + "..."
    return line(subject)


def _completed_steps(repo: Repository, entry: LoopEntry) -> str:
    """Each text is on one indented line, where git takes nothing for a trailer or a comment."""
    steps = _work_done(repo, entry)
    lines = []
    for step in steps[:_STEPS_LISTED]:
        lines.append(f"- {line(fold(step.title))}")
        if step.summary:
            lines.append(f"  {line(fold(step.summary))}")
    if len(steps) > _STEPS_LISTED:
        lines.append(f"- and {len(steps) - _STEPS_LISTED} more")
    return "\n".join(lines)


def _work_done(repo: Repository, entry: LoopEntry) -> list[StepReport]:
    return [step for step in step_reports(repo, entry) if step.is_complete and not step.is_of_review]
