"""Make other people's text safe for a terminal: escapes are shown, never obeyed."""

_CONTROLS = [*range(0x20), *range(0x7F, 0xA0)]
_REORDERING = [0x2028, 0x2029, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_ON_ONE_LINE = {code: ascii(chr(code))[1:-1] for code in _CONTROLS + _REORDERING}
_IN_A_BLOCK = {code: shown for code, shown in _ON_ONE_LINE.items() if chr(code) not in "\n\t"}


def line(text: str) -> str:
    return encodable(text.translate(_ON_ONE_LINE))


def block(text: str) -> str:
    return encodable(text.replace("\r\n", "\n").translate(_IN_A_BLOCK))


def encodable(text: str) -> str:
    """File names that are not UTF-8 hold lone surrogates, which no stream accepts."""
    return text.encode("utf-8", "backslashreplace").decode()


def argument(text: str) -> str:
    """Quoted, where needed, for a command that the user is told to type."""
    if text and all(character.isalnum() or character in "-_./:@+=," for character in text):
        return text
    return "'" + text.replace("'", "'\\''") + "'"
