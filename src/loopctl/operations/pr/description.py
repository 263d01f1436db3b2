"""Write a pull request's title and body from a loop's steps, so that GitHub acts on nothing in them."""

import hashlib
import re
import textwrap

from loopctl.loops.step_history import StepReport
from loopctl.system import printable

MOST_BODY_BYTES = 65_000
"""GitHub takes 65,536 characters. Bytes are never fewer, however it counts."""
_TITLE_CHARACTERS = 100
_STEP_TITLE_CHARACTERS = 200
_SUMMARY_LENGTHS = (4000, 1000, 250, 0)
_LINE_WIDTH = 100
_BYTES_AROUND_STEPS = 300

_JOINER = "\N{WORD JOINER}"
"""It can't be seen, and keeps GitHub from recognising what it stands in."""
_LIVE_SPOTS = re.compile(
    r"""(?<![a-z0-9])@(?=\w)                                # A mention.
      | \#(?=\d) | \bGH(?=-\d)                              # A reference to an issue.
      | \b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?=[\s:]+<?https?://)
      | <(?=!--)                                            # A comment, which could pass for one of our marks.
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MARKDOWN = re.compile(r"[\\`*_\[\]<>&~$:]")

_BEGIN = "<!-- loopctl: `loopctl pr` rewrites this part, unless you edit it. {digest} -->"
_END = "<!-- loopctl: end -->"
_OUR_PART = re.compile(r"<!-- loopctl: [^\n]* (?P<digest>[0-9a-f]{12}) -->(?P<text>.*?)" + _END, re.DOTALL)


def title_from(loop_id: str, task_titles: list[str]) -> str:
    if len(task_titles) == 1:
        title = task_titles[0].strip() or loop_id
    elif task_titles:
        title = f"{loop_id}: {'; '.join(task_titles)}"
    else:
        title = loop_id
    return _inert(_one_line(title, _TITLE_CHARACTERS))


def body_from(steps: list[StepReport], present: str = "") -> str | None:
    """Return the `present` body with loopctl's part added or renewed.

    None means that it must stay as it is: a person has edited that part, or what they wrote leaves no room.
    """
    before, after = (f"{present}\n\n" if present.strip() else ""), ""
    if ours := _OUR_PART.search(present):
        if ours["digest"] != _digest(ours["text"]):
            return None
        before, after = present[: ours.start()], present[ours.end() :]
    room = MOST_BODY_BYTES - _size(before + after) - _BYTES_AROUND_STEPS
    if room < 0:
        return None
    text = _steps_text(steps, room)
    return f"{before}{_BEGIN.format(digest=_digest(text))}\n\n{text}\n\n{_END}{after}"


def _steps_text(steps: list[StepReport], room: int) -> str:
    """Shorten the summaries until all fits, and only then leave steps out."""
    for length in _SUMMARY_LENGTHS:
        items = [_item(step, length) for step in steps]
        if _size("\n".join(items)) <= room:
            return "\n".join(items)
    shown = []
    for item in items:
        room -= _size(item) + 1
        if room < 0:
            break
        shown.append(item)
    return "\n".join([*shown, f"- and {len(steps) - len(shown)} more"])


def _item(step: StepReport, summary_length: int) -> str:
    title = _MARKDOWN.sub(r"\\\g<0>", _inert(_one_line(step.title, _STEP_TITLE_CHARACTERS)))
    line = f"- [{'x' if step.is_complete else ' '}] {title}"
    if not summary_length or not step.summary.strip():
        return line
    summary = _inert(printable.block(_shortened(step.summary.strip(), summary_length)))
    # In a code block nothing is markup, and a fence longer than any inside can't be closed from there.
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", summary))])
    block = [f"{fence}text", *_wrapped(summary), fence]
    return "\n".join([line, *(f"  {text}" for text in block)])


def _wrapped(text: str) -> list[str]:
    """GitHub doesn't wrap the lines of a code block."""
    lines = []
    for line in text.split("\n"):
        lines += textwrap.wrap(line, _LINE_WIDTH, break_long_words=False, break_on_hyphens=False) or [""]
    return lines


def _inert(text: str) -> str:
    """Markup alone would not do: a squash merge makes the title and body a commit message, where markup is nothing."""
    return _LIVE_SPOTS.sub(rf"\g<0>{_JOINER}", text)


def _one_line(text: str, length: int) -> str:
    return _shortened(printable.line(" ".join(text.split())), length)


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _digest(text: str) -> str:
    """White space is left out, because GitHub's editor changes the line ends of the whole body."""
    return hashlib.sha256("".join(text.split()).encode(errors="replace")).hexdigest()[:12]


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
