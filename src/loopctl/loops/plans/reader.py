"""Reading a plan file: its suffix gives the syntax, and what was parsed gives the family."""

from loopctl.loops.plans.families import checklist, own_keys
from loopctl.loops.plans.model import Plan
from loopctl.loops.plans.syntax import DataFile, MarkdownFile, parse_plan_file


def read_plan(path: str) -> Plan:
    """Read a plan that has an open task, or raise BadFileError.

    These two families take any file of their syntax. One that is known by its content gets a case before them.
    """
    file = parse_plan_file(path)
    match file:
        case DataFile():
            return own_keys.read(file)
        case MarkdownFile():
            return checklist.read(file)
