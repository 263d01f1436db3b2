"""Make other people's text safe for a terminal: escapes are shown, never obeyed."""

import time

_DAY_SECONDS = 86400
_CONTROLS = [*range(0x20), *range(0x7F, 0xA0)]
_REORDERING = [0x2028, 0x2029, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES_IN_A_LINE = {code: ascii(chr(code)).strip("'") for code in _CONTROLS + _REORDERING}
_ESCAPES_IN_A_BLOCK = {code: escape for code, escape in _ESCAPES_IN_A_LINE.items() if chr(code) not in "\n\t"}


def line(text: str) -> str:
    """Escape every control character, so that the text stays on one line."""
    return encodable(text.translate(_ESCAPES_IN_A_LINE))


def block(text: str) -> str:
    """Escape every control character but line ends and tabs."""
    return encodable(text.replace("\r\n", "\n").translate(_ESCAPES_IN_A_BLOCK))


def encodable(text: str) -> str:
    """Escape lone surrogates, which no stream accepts. File names that are not UTF-8 hold them."""
    return text.encode("utf-8", "backslashreplace").decode()


def argument(text: str) -> str:
    """Quote a word, where it needs that, for a command that the user is told to type."""
    if text and all(character.isalnum() or character in "-_./:@+=," for character in text):
        return text
    return "'" + text.replace("'", "'\\''") + "'"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def time_text(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def moment_text(moment: float, clock: str = "%H:%M") -> str:
    """Give a time to come, with as much of its date as it takes to tell the day."""
    days_away = (moment - time.time()) / _DAY_SECONDS
    if days_away >= 6:
        clock = f"%a %d %b {clock}"
    elif days_away >= 1:
        clock = f"%a {clock}"
    return time.strftime(clock, time.localtime(moment))
