"""`key: value` lines as plugins write them with sed and read them with grep: often not YAML, so edited line by line."""

import re

from loopctl.errors import UsageError

_KEY = r"[^\s:#\-\"'{\[][^\s:]*"
_PAIR = re.compile(rf"([ \t]*)[\"']?({_KEY}?)[\"']?[ \t]*:(.*)", re.DOTALL)
_LINE_BREAKS = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029]")


class _Key:
    def __init__(self, index: int, value: str) -> None:
        self.index = index
        self.value = value
        self.end = index + 1
        """The index after its last indented line."""
        self.children: dict[str, _Key] = {}


class KeyLines:
    """Of duplicate keys the first counts, and a top-level `parent.child` line is a later update of a nested one."""

    def __init__(self, raw: str, newline: str) -> None:
        self._newline = newline
        self._lines = re.findall(r"[^\r]*\r|[^\r]+" if newline == "\r" else r"[^\n]*\n|[^\n]+", raw)
        self._index()

    def raw(self) -> str:
        return "".join(self._lines)

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    def get(self, key: str) -> str:
        return unquote(self._keys[key].value) if key in self._keys else ""

    def line_of(self, key: str) -> int | None:
        return self._keys[key].index + 1 if key in self._keys else None

    def lines_under(self, key: str) -> list[str]:
        found = self._keys.get(key)
        return [line.strip() for line in self._lines[found.index + 1 : found.end]] if found else []

    def mapping(self, key: str) -> dict[str, str]:
        found = self._keys.get(key)
        nested = {name: unquote(child.value) for name, child in found.children.items()} if found else {}
        dotted = {name[len(key) + 1 :]: self.get(name) for name in self._keys if name.startswith(f"{key}.")}
        return nested | _flow_mapping(self.get(key)) | dotted

    def set(self, key: str, value: str) -> None:
        """A dotted key reaches one level down."""
        if not re.fullmatch(_KEY, key) or not key.isprintable() or "" in key.split("."):
            raise UsageError(f"`{key}` can't be a key", "Use a name without spaces or colons.")
        if _LINE_BREAKS.search(value):
            raise UsageError(f"The value of `{key}` must be one line of text", "Remove the line breaks and escapes.")
        parent, _, child = key.partition(".")
        if key in self._keys:
            self._replace(self._keys[key], value)
        elif child:
            self._set_nested(parent, child, value)
        else:
            self._insert(self._end(), f"{key}: {_written(value)}")

    def _set_nested(self, parent: str, child: str, value: str) -> None:
        if self.mapping(parent).get(child) == value:
            return
        if parent not in self._keys:
            self._insert(self._end(), f"{parent}:")
        found, inline = self._keys[parent], _flow_mapping(self.get(parent))
        if found.value and (inline or not found.children):
            self._rewrite(found.index, f"{parent}:")
        for name, text in (inline | {child: value}).items():
            found = self._keys[parent]
            if name in found.children:
                self._replace(found.children[name], text)
            else:
                sibling = self._lines[found.index + 1] if found.children else "  ."
                self._insert(found.end, f"{sibling[: -len(sibling.lstrip())] or '  '}{name}: {_written(text)}")

    def _replace(self, key: _Key, value: str) -> None:
        if unquote(key.value) != value:
            self._rewrite(key.index, f"{self._lines[key.index].partition(':')[0]}: {_written(value)}")

    def _rewrite(self, index: int, text: str) -> None:
        old = self._lines[index]
        self._lines[index] = text + old[len(old.rstrip("\r\n")) :]
        self._index()

    def _insert(self, index: int, text: str) -> None:
        if index and not self._lines[index - 1].endswith(("\n", "\r")):
            self._lines[index - 1] += self._newline
            self._lines.append(text)
        else:
            self._lines.insert(index, text + self._newline)
        self._index()

    def _end(self) -> int:
        """Where a new key goes: inside the front matter if there is any."""
        fences = [index for index, line in enumerate(self._lines) if line.rstrip() == "---"]
        return fences[1] if len(fences) > 1 else len(self._lines)

    def _index(self) -> None:
        self._keys: dict[str, _Key] = {}
        parent = None
        for index, line in enumerate(self._lines):
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            pair = _PAIR.match(line)
            key = _Key(index, pair[3].strip()) if pair else None
            if line.startswith((" ", "\t", "- ")):
                if parent:
                    parent.end = index + 1
                    if pair and key:
                        parent.children.setdefault(pair[2], key)
            else:
                parent = key
                if pair and key:
                    self._keys.setdefault(pair[2], key)


def unquote(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value


def _written(value: str) -> str:
    """Unquoted, as grep expects, unless that would read back as something else."""
    return value if value and unquote(value.strip()) == value else f'"{value}"'


def _flow_mapping(value: str) -> dict[str, str]:
    if not (value.startswith("{") and value.endswith("}")):
        return {}
    pairs = (item.partition(":") for item in value[1:-1].split(","))
    return {unquote(name.strip()): unquote(text.strip()) for name, colon, text in pairs if colon}
