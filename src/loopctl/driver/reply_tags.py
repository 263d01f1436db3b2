"""What a reply signals: the promise, or that the agent is blocked."""

import re
from collections.abc import Iterator

from loopctl.loops.values import fold

_FENCE = re.compile(r"[ \t]*(`{3,}(?!.*`)|~{3,})(.*)")
_CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`).{1,2000}?(?<!`)\1(?!`)")
_ECHO_CONTEXT = 30
_MAX_REASON = 1000


def holds_promise(reply: str, promise: str, prompt: str) -> bool:
    return bool(promise) and fold(promise) in _signals("promise", reply, prompt)


def blocked_reason(reply: str, prompt: str) -> str:
    reasons = [reason or "no reason given" for reason in _signals("blocked", reply, prompt)]
    return reasons[-1][:_MAX_REASON] if reasons else ""


def without_signals(reply: str) -> str:
    return re.sub(r"<(promise|blocked)>[^<]*</\1>", "", reply).strip()


def _signals(tag: str, reply: str, prompt: str) -> Iterator[str]:
    """The text of each such tag that is neither quoted as code nor copied, with its surroundings, from the prompt."""
    echoes = set(_tags(tag, prompt))
    quoted = _quoted_tags(tag, reply)
    for number, (text, before, after) in _numbered_tags(tag, reply):
        if number not in quoted and not any(text == echo[0] and _repeats(before, after, *echo[1:]) for echo in echoes):
            yield text


def _repeats(before: str, after: str, echo_before: str, echo_after: str) -> bool:
    return before.endswith(echo_before) if echo_before else after.startswith(echo_after)


def _tags(tag: str, text: str) -> Iterator[tuple[str, str, str]]:
    return (found for _, found in _numbered_tags(tag, text))


def _numbered_tags(tag: str, text: str) -> Iterator[tuple[int, tuple[str, str, str]]]:
    """Each closed tag's text, and the words before and after it, numbered by opening tag."""
    pieces = text.split(f"<{tag}>")
    for number, piece in enumerate(pieces[1:]):
        inside, closed, rest = piece.partition(f"</{tag}>")
        if closed:
            yield number, (fold(inside), fold(pieces[number])[-_ECHO_CONTEXT:], fold(rest)[:_ECHO_CONTEXT])


def _quoted_tags(tag: str, text: str) -> set[int]:
    """The numbers of the opening tags that stand in a fenced block or a code span."""
    quoted, count, fence = set(), 0, ""
    for line in text.split("\n"):
        if f"<{tag}>" in line:
            code = bytearray(len(line))
            for span in _CODE_SPAN.finditer(line):
                code[span.start() : span.end()] = b"\1" * len(span[0])
            for opening in re.finditer(f"<{tag}>", line):
                if fence or code[opening.start()]:
                    quoted.add(count)
                count += 1
        if marker := _FENCE.match(line[:1000]):
            if not fence:
                fence = marker[1]
            elif marker[1].startswith(fence) and not marker[2].strip():
                fence = ""
    return quoted
