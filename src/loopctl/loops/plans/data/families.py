"""Telling the family of a file of keys and values from its content."""

from loopctl.loops.plans.data import beads, own_keys, stories, task_master
from loopctl.loops.plans.editing.edits import Assignment
from loopctl.loops.plans.reading import Reading
from loopctl.loops.plans.syntax import DataFile, Syntax


def read_data(file: DataFile, syntax: Syntax) -> Reading[Assignment]:
    """Other tools write only JSON, and what none of them wrote is taken to be in our own keys."""
    if syntax is Syntax.JSON_LINES or (syntax is Syntax.JSON and beads.recognises(file)):
        return beads.read(file)
    if syntax is not Syntax.JSON:
        return own_keys.read(file)
    return stories.read(file) or task_master.read(file) or own_keys.read(file)
