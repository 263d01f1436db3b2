"""Asking a CommonMark parser which lines are headings, code and comments."""

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from loopctl.loops.plans.faults import too_large

if TYPE_CHECKING:
    from markdown_it.token import Token

IN_CODE = "in code"
IN_A_COMMENT = "in a comment"

_MAX_LIST_DEPTH = 20
_MAX_BULLETS = 100_000
_BULLETS = re.compile(r"(?:\s*+(?:[-*+]|\d{1,9}[.)])(?!\S))*+")
_FENCE = re.compile(r"\s*(?P<marker>`{3,}+|~{3,}+)\s*+(?P<language>[^`]*)")
_TAG = re.compile(r"^(\s*)<(?!!--|pre\b)")


class Heading(NamedTuple):
    line: int
    end: int
    level: int
    text: str


@dataclass
class Blocks:
    headings: list[Heading] = field(default_factory=list)
    hidden: dict[int, str] = field(default_factory=dict)
    """The lines that hold no task whatever they look like, each with the reason."""
    indented_code: list[range] = field(default_factory=list)
    """The blocks that are code only by their indent."""
    unclosed: int | None = None
    """The line of a fence or a comment that is never closed, and so hides the rest of the file."""


class _ShallowTokens(list["Token"]):
    """Stops the parser at our limit on depth. At its own it would drop the rest of the text in silence."""

    def __init__(self, path: str) -> None:
        self._path = path

    def append(self, token: "Token") -> None:
        if token.level > 2 * _MAX_LIST_DEPTH + 1:
            raise too_large(self._path, f"has lists that are nested more than {_MAX_LIST_DEPTH} levels deep")
        super().append(token)


def parse_blocks(path: str, lines: list[str]) -> Blocks:
    # `status` and hooks read no plan, and this import is slow.
    from markdown_it import MarkdownIt

    _check_bullet_count(path, lines)
    # Quotes and link definitions hold no tasks, and their rules take time with the square of a file's length.
    parser = MarkdownIt("commonmark", {"maxNesting": 4 * _MAX_LIST_DEPTH}).disable(["blockquote", "reference"])
    tokens = _ShallowTokens(path)
    parser.block.parse("\n".join(_as_meant(lines)) + "\n", parser, {}, tokens)
    blocks = Blocks()
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0:
            _add_heading(blocks, token, tokens[index + 1].content)
        elif token.type in ("fence", "code_block", "html_block"):
            _hide(blocks, token, lines)
    return blocks


def _check_bullet_count(path: str, lines: list[str]) -> None:
    """One line can open many lists, and each costs the parser as much as a line of its own."""
    beginnings = filter(None, map(_BULLETS.match, lines))
    if sum(len(beginning[0].split()) for beginning in beginnings) > _MAX_BULLETS:
        raise too_large(path, f"has more than the limit of {_MAX_BULLETS:,} list items")


def _add_heading(blocks: Blocks, token: "Token", text: str) -> None:
    assert token.map
    # A rule straight under a paragraph makes it a heading, which is meant only for a short line.
    is_underlined = not token.markup.startswith("#")
    if is_underlined and ("\n" in text or text.startswith(("*", ">", "|")) or text.endswith(".")):
        return
    blocks.headings.append(Heading(token.map[0], token.map[1], int(token.tag[1]), text))


def _hide(blocks: Blocks, token: "Token", lines: list[str]) -> None:
    assert token.map
    start, end = token.map
    is_comment = token.type == "html_block" and token.content.lstrip().startswith("<!--")
    if token.type == "code_block" and token.level > 0:
        return  # Under a list item, this is a detail that was indented further than it had to be.
    if token.type == "code_block":
        blocks.indented_code.append(range(start, end))
    blocks.hidden.update(dict.fromkeys(range(start, end), IN_A_COMMENT if is_comment else IN_CODE))
    is_open_fence = token.type == "fence" and token.content.count("\n") == end - start - 1
    is_open_comment = is_comment and "-->" not in token.content
    if (is_open_fence or is_open_comment) and end == len(lines):
        blocks.unclosed = start


def _as_meant(lines: list[str]) -> list[str]:
    """Mend for the parser what writers mean otherwise than CommonMark does, keeping every line in its place.

    A tag such as `<details>` doesn't turn off Markdown. A fence of Markdown may hold fences as long as its own.
    The code in a list item's fence needn't be indented. A no-break space, as pasting leaves, is a space.
    """
    mended = []
    fences: list[re.Match[str]] = []
    for line in lines:
        fence = _FENCE.fullmatch(line)
        was_in_code = bool(fences)
        if fence:
            _follow_fence(fences, fence)
        if was_in_code and fences:
            mended.append("")
        else:
            mended.append(_TAG.sub(r"\1&", line.replace("\N{NO-BREAK SPACE}", " ")))
    return mended


def _follow_fence(open_fences: list[re.Match[str]], fence: re.Match[str]) -> None:
    if not open_fences:
        open_fences.append(fence)
        return
    innermost = open_fences[-1]
    if not fence["marker"].startswith(innermost["marker"]):
        return
    if not fence["language"]:
        if fence.start("marker") < innermost.start("marker") + 4:
            open_fences.pop()
    elif innermost["language"] in ("markdown", "md"):
        open_fences.append(fence)
