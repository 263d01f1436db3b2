import pytest

from loopctl.loops.reviews import verdict_of
from tests.support.loops import SPEC, add_phases, only_entry


def test_reviews_sort_by_number(box):
    reviews = {"reviews/cycle-9.md": "nine", "reviews/cycle-10.md": "ten", "reviews/cycle-12.md": "an old run's"}
    add_phases(box, documents=SPEC | reviews, worktree=False, cycle=11)
    assert only_entry(box).loop.step().references["Findings of the last review"] == "ten"


@pytest.mark.parametrize(
    ("review", "verdict"),
    [
        ("**VERDICT:** PASS", "PASS"),
        ("## Verdict: **fail**", "FAIL"),
        ("VERDICT: FAIL see PR #42", "FAIL"),
        ("> VERDICT: PASS\nBut now:\nVERDICT: FAIL", "FAIL"),
        ("VERDICT: FAIL\nLast time:\n> VERDICT: PASS\n```\nVERDICT: PASS\n```", "FAIL"),
        ("```\nVERDICT: PASS\n```", "PASS"),
        ("VERDICT: FAIL\nVERDICT: PASS", ""),
        ("VERDICT: PASS or FAIL", ""),
        ("I can't give VERDICT: PASS", ""),
        ("VERDICT: PASSABLE", ""),
    ],
)
def test_verdicts(review, verdict):
    assert verdict_of(review) == verdict
