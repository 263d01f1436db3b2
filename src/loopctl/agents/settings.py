"""Look into an agent's own settings."""

import re

from loopctl.agents.fields import parse, table
from loopctl.errors import BadFileError
from loopctl.textfile import read_text

_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def read_settings(path: str) -> dict[str, object]:
    """Comments are allowed. Empty for a file that is absent or broken, which the agent itself will report."""
    try:
        return table(parse(_STRING_OR_COMMENT.sub(r"\1", read_text(path).text)))
    except (FileNotFoundError, BadFileError):
        return {}
