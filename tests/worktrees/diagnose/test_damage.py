import pytest

from loopctl.worktrees.diagnose.damage import Damage, Diagnosis


@pytest.mark.parametrize(
    ("damage", "healthy", "repairable"),
    [("none", True, True), ("deleted", False, True), ("foreign", False, False), ("lost", False, False)],
)
def test_a_diagnosis_as_json(damage, healthy, repairable):
    assert Diagnosis("/w", "b", Damage(damage), "what", "how", notes=("also",)).as_json() == {
        "damage": damage,
        "path": "/w",
        "branch": "b",
        "summary": "what",
        "remedy": "how",
        "healthy": healthy,
        "repairable": repairable,
        "notes": ("also",),
    }
