"""Put what an agent says and does, and how it exits, into short lines that are safe to print."""

import signal

from loopctl.agents.json_fields import text
from loopctl.system import printable

_SUBJECT_KEYS = ("command", "file_path", "notebook_path", "url", "pattern", "query", "dir_path", "path", "description")
_MAX_SUBJECT = 2000
_ERROR_STARTS = ("error", "unknown argument", "invalid value")
_MAX_CAUSE = 450


def subject_of(tool_input: object) -> str:
    """Return what a tool call acts on, such as its command or its file."""
    for key in _SUBJECT_KEYS:
        if subject := text(tool_input, key):
            return subject
    return ""


def tool_line(tool: str, subject: str) -> str:
    return f"> {tool} {subject[:_MAX_SUBJECT]}"


def describe_exit(exit_code: int, stderr: str) -> str:
    how = _how_it_exited(exit_code)
    lines = [line for line in stderr.splitlines() if line.strip()]
    if not lines:
        return how
    return f"{how}: {shorten(_likeliest_cause(lines), _MAX_CAUSE)}"


def shorten(said: str, width: int = 200) -> str:
    # Only the start can show, so a reply of megabytes is not folded whole.
    start = said.lstrip()[: width * 10]
    folded = printable.line(" ".join(start.split()))
    if len(folded) <= width:
        return folded
    return f"{folded[: width - len('...')]}..."


def _how_it_exited(exit_code: int) -> str:
    if -exit_code in set(signal.Signals):
        return f"killed by {signal.Signals(-exit_code).name}"
    return f"exit code {exit_code}"


def _likeliest_cause(stderr_lines: list[str]) -> str:
    """Pick the last line that reads as an error, or else the end of the last few lines."""
    for line in reversed(stderr_lines):
        if line.lower().startswith(_ERROR_STARTS):
            return line
    return " ".join(stderr_lines[-3:])[-_MAX_CAUSE:]
