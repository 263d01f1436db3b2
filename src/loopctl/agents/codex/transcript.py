"""Read tokens and refused writes from Codex's transcripts."""

import re

from loopctl.agents.codex.config_options import codex_home
from loopctl.agents.json_fields import text, total, value
from loopctl.agents.shared.arguments import conversation_id
from loopctl.agents.shared.transcripts import Usage, last_entries, latest_transcript

_FAILED_COMMAND = re.compile(r"^Process exited with code [1-9]", re.MULTILINE)
# The sandbox's refusal reads in the first way on Linux, and in the second on macOS.
_REFUSED_WRITE = re.compile(
    r"(?<![\w.])(?P<path>/[^\n'\u2019:]{1,400})['\u2019]?: (?:Read-only file system|Operation not permitted)"
)
_HEADER_LENGTH = 300
_SEARCHED_TAIL_LENGTH = 4000


def find_transcript(conversation: str) -> str:
    return latest_transcript(codex_home(), f"sessions/*/*/*/rollout-*{conversation_id(conversation)}*.jsonl")


def usage_in(entry: object) -> Usage:
    if text(entry, "type") != "token_usage_record":
        return Usage("", 0)
    return Usage(text(entry, "payload", "response_id"), tokens_in(value(entry, "payload", "usage")))


def tokens_in(usage: object) -> int:
    return max(0, total(usage, "input_tokens", "output_tokens") - total(usage, "cached_input_tokens"))


class LastTurn:
    """What a transcript holds of its last turn."""

    def __init__(self, path: str) -> None:
        self.tokens = 0
        self.refused_writes: list[str] = []
        """The paths at which the sandbox stopped a command, newest first."""
        for entry in last_entries(path):
            payload = value(entry, "payload")
            if text(payload, "type") == "task_started":
                break
            if not self.tokens:  # The newest count covers the whole turn.
                self.tokens = tokens_in(value(payload, "turn_token_usage"))
            if refused := _refused_write_in(text(payload, "output")):
                self.refused_writes.append(refused)


def _refused_write_in(command_output: str) -> str | None:
    if not _FAILED_COMMAND.search(command_output[:_HEADER_LENGTH]):
        return None
    refusal = _REFUSED_WRITE.search(command_output[-_SEARCHED_TAIL_LENGTH:])
    return refusal["path"] if refusal else None
