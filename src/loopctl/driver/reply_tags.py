"""Read the tags with which a reply signals that its step is complete, or that the agent is blocked."""

import re
from typing import NamedTuple

from loopctl.loops.untrusted_values import fold

_FENCE = re.compile(r"[ \t]*(?P<fence>`{3,}(?!.*`)|~{3,})(?P<info>.*)")
_CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`).{1,2000}?(?<!`)\1(?!`)")
_FENCE_LINE_CHARACTERS = 1000
_ECHO_CONTEXT = 30
_MAX_REASON = 1000


class _Tag(NamedTuple):
    number: int
    """Its place among the text's opening tags, from 0."""
    text: str
    words_before: str
    words_after: str


def holds_promise(reply: str, promise: str, prompt: str) -> bool:
    return bool(promise) and fold(promise) in _signals("promise", reply, prompt)


def blocked_reason(reply: str, prompt: str) -> str:
    """Return the last reason that the agent gave for being blocked, or "" if it isn't."""
    reasons = _signals("blocked", reply, prompt)
    if not reasons:
        return ""
    return reasons[-1][:_MAX_REASON] or "no reason given"


def without_tags(reply: str) -> str:
    return re.sub(r"<(promise|blocked)>[^<]*</\1>", "", reply).strip()


def _signals(name: str, reply: str, prompt: str) -> list[str]:
    """Return the text of each such tag that is neither quoted as code nor echoed from the prompt."""
    in_prompt = _closed_tags(name, prompt)
    quoted = _quoted_tags(name, reply)
    signals = []
    for tag in _closed_tags(name, reply):
        if tag.number not in quoted and not any(_echoes(tag, original) for original in in_prompt):
            signals.append(tag.text)
    return signals


def _echoes(tag: _Tag, original: _Tag) -> bool:
    """A tag is an echo when the words beside it were copied along with it."""
    if tag.text != original.text:
        return False
    if original.words_before:
        return tag.words_before.endswith(original.words_before)
    return tag.words_after.startswith(original.words_after)


def _closed_tags(name: str, text: str) -> list[_Tag]:
    pieces = text.split(f"<{name}>")
    tags = []
    for number, piece in enumerate(pieces[1:]):
        inside, closing, after = piece.partition(f"</{name}>")
        if closing:
            before = pieces[number]
            tags.append(_Tag(number, fold(inside), fold(before)[-_ECHO_CONTEXT:], fold(after)[:_ECHO_CONTEXT]))
    return tags


def _quoted_tags(name: str, text: str) -> set[int]:
    """Return the numbers of the opening tags that stand in a fenced block or a code span."""
    quoted = set()
    number = 0
    open_fence = ""
    for line in text.split("\n"):
        for is_in_span in _openings_in_spans(f"<{name}>", line):
            if open_fence or is_in_span:
                quoted.add(number)
            number += 1
        open_fence = _fence_after(line, open_fence)
    return quoted


def _openings_in_spans(opening: str, line: str) -> list[bool]:
    """Say for each opening tag in the line whether it stands in a code span."""
    if opening not in line:
        return []
    is_code = bytearray(len(line))
    for span in _CODE_SPAN.finditer(line):
        is_code[span.start() : span.end()] = b"\1" * len(span[0])
    return [bool(is_code[match.start()]) for match in re.finditer(opening, line)]


def _fence_after(line: str, open_fence: str) -> str:
    marker = _FENCE.match(line[:_FENCE_LINE_CHARACTERS])
    if not marker:
        return open_fence
    if not open_fence:
        return marker["fence"]
    closes = marker["fence"].startswith(open_fence) and not marker["info"].strip()
    return "" if closes else open_fence
