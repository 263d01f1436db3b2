"""Read an agent's own JSON settings."""

import re

from loopctl.agents.json_fields import parse, table
from loopctl.errors import BadFileError
from loopctl.system.text_files import read_text

_STRING_OR_COMMENT = re.compile(r'(?P<string>"(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def read_settings(path: str) -> dict[str, object]:
    """Read a file that may have comments. One that is absent or broken is empty: the agent itself will report it."""
    try:
        text = read_text(path).text
    except (FileNotFoundError, BadFileError):
        return {}
    without_comments = _STRING_OR_COMMENT.sub(r"\g<string>", text)
    return table(parse(without_comments))
