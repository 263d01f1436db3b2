"""Finding the plans in a folder."""

import glob
import os

from loopctl.loops.default_places import list_folder
from loopctl.loops.plans.syntax import SUFFIXES

_USUAL_STEMS = ("tasks", "plan", "prd", "feature_list", "implementation_plan", "fix_plan", "@fix_plan", "todo")
_USUAL_PLACES = (
    ".taskmaster/tasks/tasks.json",
    "tasks/tasks.json",
    ".beads/issues.jsonl",
    "issues.jsonl",
    ".ralph/fix_plan.md",
    "scripts/ralph/prd.json",
)
_DRAFTS = {"plan.md": "tasks.md", "prd.md": "prd.json"}
"""Tools make the second file from the first, and keep both."""


def plans_by_usual_name(folder: str) -> list[str]:
    """Return the files that are called as plans are. A prompt file counts only where there is no other plan."""
    names = [name for name in sorted(list_folder(folder)) if os.path.isfile(os.path.join(folder, name))]
    lower_names = {name.lower() for name in names}
    plans = [name for name in names if _is_usual(name) and _DRAFTS.get(name.lower()) not in lower_names]
    plans += [place for place in _USUAL_PLACES if os.path.isfile(os.path.join(folder, place))]
    plans = plans or [name for name in names if name.lower() == "prompt.md"]
    return [os.path.join(folder, name) for name in plans]


def plans_further_in(folder: str) -> list[str]:
    """Return the plans of a folder of specs, such as `.kiro`, or else of a folder that is itself called `plans`."""
    patterns = ["*/tasks.md", "specs/*/tasks.md", "changes/*/tasks.md"]
    if os.path.basename(os.path.abspath(folder)).lower() == "plans":
        patterns.append("*.md")
    names = [name for pattern in patterns for name in sorted(glob.glob(pattern, root_dir=folder))]
    return [os.path.join(folder, name) for name in names]


def _is_usual(name: str) -> bool:
    stem, suffix = os.path.splitext(name.lower())
    return stem in _USUAL_STEMS and suffix in SUFFIXES
