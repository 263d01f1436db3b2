"""Find and look into an agent's own files."""

import glob
import os
import re

from loopctl.agents.json_fields import parse, table
from loopctl.errors import BadFileError
from loopctl.system.text_files import read_text

_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def codex_home() -> str:
    return os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")


def gemini_home() -> str:
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")


def latest_match(folder: str, pattern: str) -> str:
    """Of files that are named for their time; empty if there is none."""
    return max(glob.glob(f"{glob.escape(folder)}/{pattern}"), key=os.path.basename, default="")


def read_settings(path: str) -> dict[str, object]:
    """Comments are allowed. Empty for a file that is absent or broken, which the agent itself will report."""
    try:
        return table(parse(_STRING_OR_COMMENT.sub(r"\1", read_text(path).text)))
    except (FileNotFoundError, BadFileError):
        return {}
