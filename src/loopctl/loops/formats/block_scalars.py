"""YAML's block scalars: a value of `|` or `>` stands for the text on the lines below its key."""

import re

_HEADER = r"[|>][+-]?(?P<indent>[1-9])?[+-]?(?:[ \t]+#.*)?"
_NEXT_KEY_OR_FENCE = r"[\"']?[a-z_][\w.-]*[\"']?[ \t]*:(?!//)|---\s*$"


def is_header(value: str) -> bool:
    return value.startswith(("|", ">")) and re.fullmatch(_HEADER, value) is not None


def end_of_block(lines: list[str], key_index: int) -> int:
    """Return the index after the last line of the block whose key is at `key_index`.

    A script that pastes a text under a key indents only its first line. So the block of a top-level key goes on through
    lines that are not indented, up to one that looks like a plugin's key or like the fence.
    """
    key_indent = _indent_of(lines[key_index])
    end = key_index + 1
    after_comment = False
    for index in range(key_index + 1, len(lines)):
        line = lines[index]
        if not line.strip():
            if not after_comment:
                end = index + 1
            continue
        is_outdented = _indent_of(line) <= key_indent
        if is_outdented and (key_indent or re.match(_NEXT_KEY_OR_FENCE, line)):
            break
        # Such a line is a heading if more of the text follows, and otherwise a comment.
        after_comment = line.startswith("#")
        if not after_comment:
            end = index + 1
    return end


def text_of_block(header: str, key_line: str, block_lines: list[str]) -> str:
    """Return a block's text with \\n line ends. Blank lines around it are dropped, whatever the header asks for."""
    lines = [line.rstrip("\r\n") for line in block_lines]
    indent = _indent_of_text(header, key_line, lines)
    lines = [line[min(indent, _indent_of(line)) :] for line in lines]
    text = _folded(lines) if header.startswith(">") else "\n".join(lines)
    return text.lstrip("\n").rstrip()


def _indent_of_text(header: str, key_line: str, lines: list[str]) -> int:
    parts = re.fullmatch(_HEADER, header)
    if parts and parts["indent"]:
        return _indent_of(key_line) + int(parts["indent"])
    return next((_indent_of(line) for line in lines if line.strip()), 0)


def _folded(lines: list[str]) -> str:
    """Join the lines of each paragraph. A line that is indented further keeps the line breaks around it."""
    pieces = []
    previous = ""
    blank_lines = 0
    for line in lines:
        if not line:
            blank_lines += 1
            continue
        if _indent_of(previous) or _indent_of(line):
            pieces.append("\n" * (blank_lines + 1))
        elif previous:
            pieces.append("\n" * blank_lines or " ")
        pieces.append(line)
        previous = line
        blank_lines = 0
    return "".join(pieces)


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))
