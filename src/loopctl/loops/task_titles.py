"""A task's name as it is shown after its number."""

import re


def without_own_number(name: str, number: int) -> str:
    """Drop the `Task 1:` with which many plans begin a heading, so that it doesn't stand twice.

    Another number stays, since that is how the reader finds the task in the plan.
    """
    own_number = rf"task\s*#?0*{number}(?:\s*:\s*|[.)]\s+|\s+[-\u2013\u2014]\s+)(?=\S)"
    found = re.match(own_number, name, re.IGNORECASE)
    return name[found.end() :] if found else name
