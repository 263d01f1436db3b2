"""`key: value` lines as plugins write them with sed and read them with grep: often not YAML, so edited line by line."""

import re

from loopctl.errors import UsageError
from loopctl.loops.formats import block_scalars

_KEY = r"[^\s:#\-\"'{\[][^\s:]*"
_PAIR = re.compile(rf"[ \t]*[\"']?(?P<name>{_KEY}?)[\"']?[ \t]*:(?P<value>.*)", re.DOTALL)
_NOT_IN_A_LINE = "[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029]"
_USUAL_INDENT = "  "


class _Key:
    """A key, its value as written, and the lines that it spans."""

    def __init__(self, name: str, value: str, index: int) -> None:
        self.name = name
        self.value = value
        self.index = index
        self.end = index + 1
        """The index after its last indented line, or after its block."""
        self.is_block = block_scalars.is_header(value)
        self.children: dict[str, _Key] = {}


class KeyLines:
    """The keys of a text, with one level of nesting.

    Of duplicate keys the first counts, and a top-level `parent.child` line is a later update of a nested one.
    The lines of a block scalar are its key's value, and never keys themselves.
    """

    def __init__(self, raw: str, newline: str) -> None:
        self._newline = newline
        self._lines = _split_keeping_ends(raw, newline)
        self._keys = _find_keys(self._lines)

    def raw(self) -> str:
        return "".join(self._lines)

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    def get(self, key: str) -> str:
        return self._value_of(self._keys[key]) if key in self._keys else ""

    def is_block(self, key: str) -> bool:
        return key in self._keys and self._keys[key].is_block

    def line_of(self, key: str) -> int | None:
        return self._keys[key].index + 1 if key in self._keys else None

    def lines_under(self, key: str) -> list[str]:
        """List the indented lines under a key, unless they are its value."""
        if key not in self._keys or self.is_block(key):
            return []
        found = self._keys[key]
        return [line.strip() for line in self._lines[found.index + 1 : found.end]]

    def mapping(self, key: str) -> dict[str, str]:
        """Return a key's children. Those in braces on its line override indented ones, and dotted keys both."""
        children = {}
        if key in self._keys:
            children = {name: self._value_of(child) for name, child in self._keys[key].children.items()}
        children.update(_inline_mapping(self.get(key)))
        prefix = f"{key}."
        for name in self._keys:
            if name.startswith(prefix):
                children[name.removeprefix(prefix)] = self.get(name)
        return children

    def set(self, key: str, value: str) -> None:
        """Set a value, touching only the lines that must change. A dotted key reaches one level down."""
        if not re.fullmatch(_KEY, key) or not key.isprintable() or "" in key.split("."):
            raise UsageError(f"`{key}` can't be a key", "Use a name without spaces or colons.")
        if not value.isprintable() and re.search(_NOT_IN_A_LINE, value):
            raise UsageError(f"The value of `{key}` must be one line of text", "Remove the line breaks and escapes.")
        parent, _, child = key.partition(".")
        if key in self._keys:
            self._replace_value(self._keys[key], value)
        elif child and not self.is_block(parent):
            self._set_nested(parent, child, value)
        else:
            self._insert_line(self._place_for_new_key(), f"{key}: {_written(value)}")

    def _value_of(self, key: _Key) -> str:
        if key.is_block:
            return block_scalars.text_of_block(key.value, self._lines[key.index], self._lines[key.index + 1 : key.end])
        return unquote(key.value)

    def _set_nested(self, parent: str, child: str, value: str) -> None:
        """Set a child on an indented line of its own, where children in braces move too."""
        if self.mapping(parent).get(child) == value:
            return
        if parent not in self._keys:
            self._insert_line(self._place_for_new_key(), f"{parent}:")
        found = self._keys[parent]
        inline = _inline_mapping(self.get(parent))
        if found.value and (inline or not found.children):
            self._replace_line(found.index, f"{parent}:")
        for name, text in (inline | {child: value}).items():
            self._set_child(self._keys[parent], name, text)

    def _set_child(self, parent: _Key, name: str, value: str) -> None:
        if name in parent.children:
            self._replace_value(parent.children[name], value)
        else:
            self._insert_line(parent.end, f"{self._indent_under(parent)}{name}: {_written(value)}")

    def _indent_under(self, parent: _Key) -> str:
        if not parent.children:
            return _USUAL_INDENT
        line = self._lines[parent.index + 1]
        if not line.strip():
            return _USUAL_INDENT
        return line.removesuffix(line.lstrip()) or _USUAL_INDENT

    def _place_for_new_key(self) -> int:
        """Return the index of the line that ends the front matter, or without any the end of the text."""
        fences = [index for index, line in enumerate(self._lines) if line.rstrip() == "---"]
        return fences[1] if len(fences) > 1 else len(self._lines)

    def _replace_value(self, key: _Key, value: str) -> None:
        if self._value_of(key) == value:
            return
        if key.is_block:
            del self._lines[key.index + 1 : key.end]
        indented_name, _, _ = self._lines[key.index].partition(":")
        self._replace_line(key.index, f"{indented_name}: {_written(value)}")

    def _replace_line(self, index: int, text: str) -> None:
        old = self._lines[index]
        line_end = old.removeprefix(old.rstrip("\r\n"))
        self._lines[index] = text + line_end
        self._keys = _find_keys(self._lines)

    def _insert_line(self, index: int, text: str) -> None:
        follows_unended_line = index > 0 and not self._lines[index - 1].endswith(("\n", "\r"))
        if follows_unended_line:
            # The text had no final line end, and stays without one.
            self._lines[index - 1] += self._newline
            self._lines.append(text)
        else:
            self._lines.insert(index, text + self._newline)
        self._keys = _find_keys(self._lines)


def unquote(value: str) -> str:
    is_quoted = len(value) > 1 and value.startswith(('"', "'")) and value.endswith(value[0])
    return value[1:-1] if is_quoted else value


def _written(value: str) -> str:
    """Leave a value unquoted, as grep expects, unless it would then read back as something else."""
    if value and unquote(value.strip()) == value and not block_scalars.is_header(value):
        return value
    return f'"{value}"'


def _split_keeping_ends(raw: str, newline: str) -> list[str]:
    # str.splitlines also breaks at form feeds and the like, which grep does not.
    if newline == "\r":
        return re.findall(r"[^\r]*\r|[^\r]+", raw)
    return re.findall(r"[^\n]*\n|[^\n]+", raw)


def _find_keys(lines: list[str]) -> dict[str, _Key]:
    keys: dict[str, _Key] = {}
    parent = None
    end_of_block = 0
    for index, line in enumerate(lines):
        if index < end_of_block or not line.strip() or line.lstrip().startswith("#"):
            continue
        key = _parse_key(line, index)
        if key and key.is_block:
            end_of_block = block_scalars.end_of_block(lines, index)
            key.end = end_of_block
        is_nested = line.startswith((" ", "\t", "- "))
        if not is_nested:
            parent = key
            if key:
                keys.setdefault(key.name, key)
        elif parent:
            parent.end = max(index + 1, end_of_block)
            if key:
                parent.children.setdefault(key.name, key)
    return keys


def _parse_key(line: str, index: int) -> _Key | None:
    pair = _PAIR.match(line)
    return _Key(pair["name"], pair["value"].strip(), index) if pair else None


def _inline_mapping(value: str) -> dict[str, str]:
    """Read a value such as `{a: done, b: pending}`."""
    if not (value.startswith("{") and value.endswith("}")):
        return {}
    mapping = {}
    for item in value[1:-1].split(","):
        name, colon, text = item.partition(":")
        if colon:
            mapping[unquote(name.strip())] = unquote(text.strip())
    return mapping
